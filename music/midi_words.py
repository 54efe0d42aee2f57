"""A MIDI file's text events into track names, a copyright notice and lyrics."""

import re
from collections import defaultdict
from functools import lru_cache

from ..support.text import decode
from .midi_events import COPYRIGHT, LYRIC, TEXT, TRACK_NAME
from .piece import Words

MIN_KARAOKE_SYLLABLES = 16
MAX_SYLLABLE_BYTES = 16
SET_UP_US = 3_000_000  # files label their set-up messages with short texts too
CONTROL_BYTES = bytes(byte for byte in range(32) if byte not in b"\r\n") + b"\x7f"
NOTICE = re.compile(rb"copyright|\(c\) ?(19|20)\d\d|\xa9 ?(19|20)\d\d|all rights reserved", re.I)

Text = tuple[int, bytes]  # time in microseconds, raw bytes


def words_of(data: bytes, marks: list[list[int]], track_chunks: list[int]) -> Words:
    """`marks` are the file's text events, as (time, type, chunk, start, length)."""
    names: dict[int, bytes] = {}
    notices: list[bytes] = []
    lyrics: dict[int, list[Text]] = defaultdict(list)
    texts: dict[int, list[Text]] = defaultdict(list)
    for time_us, kind, chunk, start, length in marks:
        raw = data[start : start + length]
        if kind == LYRIC:
            if not raw.startswith(b"%"):  # a chord symbol
                lyrics[chunk].append((time_us, raw))
        elif kind == COPYRIGHT or (length > 7 and NOTICE.search(raw)):
            notices.append(raw.removeprefix(b"@T").removeprefix(b"@I").strip())
        elif kind == TEXT and not raw.startswith((b"@", b"%")):  # those are karaoke headers
            texts[chunk].append((time_us, raw))
        if kind == TRACK_NAME:
            names.setdefault(chunk, raw)

    # Lyrics are often repeated in several tracks, or both as lyric and as text events.
    is_karaoke = bool(texts) and b"@KMIDI" in data
    sung = [*lyrics.values(), *(t for t in texts.values() if is_karaoke or _is_sung(t))]
    fields = [
        b"".join(raw for _, raw in max(sung, key=len, default=[])),
        b"\r".join(dict.fromkeys(notices)),
        *(names.get(chunk, b"") for chunk in track_chunks),
    ]
    return _decoded(b"".join(b"\n" + _clean(field) for field in fields))


def _is_sung(texts: list[Text]) -> bool:
    """Karaoke without a header: many short texts, spread over the song."""
    times = {time_us for time_us, raw in texts if len(raw) <= MAX_SYLLABLE_BYTES}
    is_many = len(times) >= max(MIN_KARAOKE_SYLLABLES, len(texts) // 2)
    return is_many and sorted(times)[len(times) // 2] >= SET_UP_US


def _clean(raw: bytes) -> bytes:
    """Drop padding, and free the line feed to separate the fields."""
    return raw.translate(None, CONTROL_BYTES).replace(b"\r\n", b"\r").replace(b"\n", b"\r")


@lru_cache(256)
def _decoded(fields: bytes) -> Words:
    """One guess at the encoding for the whole file: its parts are too short to judge alone."""
    text = fields.decode() if fields.isascii() else decode(fields)
    _, lyrics, notice, *names = (field.replace("\r", "\n") for field in text.split("\n"))
    lyrics = lyrics.replace("\\", "\n\n").replace("/", "\n").replace("<", "\n")
    lyrics = re.sub(r"\n{3,}", "\n\n", "\n".join(line.strip() for line in lyrics.split("\n")))
    return Words(tuple(map(str.strip, names)), notice.strip() or None, lyrics.strip() or None)
