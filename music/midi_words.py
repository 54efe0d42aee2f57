"""A MIDI file's text events into track names, a copyright notice and lyrics."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from ..support.text import decode
from .midi_events import COPYRIGHT, LYRIC, MARKER, TEXT, TRACK_NAME
from .piece import Cues, Words

MIN_KARAOKE_SYLLABLES = 16
MAX_SYLLABLE_BYTES = 16
SET_UP_US = 3_000_000  # files label their set-up messages with short texts too
CONTROL_BYTES = bytes(byte for byte in range(32) if byte not in b"\r\n") + b"\x7f"
NOTICE = re.compile(rb"copyright|\(c\) ?(19|20)\d\d|\xa9 ?(19|20)\d\d|all rights reserved", re.I)

# The MIDI Association's RP-026: {@LATIN} and {#Title=...} are tags, and a backslash escapes.
TAG = re.compile(rb"\{[@#](?:\\.|[^\\}])*(?:}|$)")
ESCAPE = re.compile(rb"(?<![\x80-\xff])\\([rnt])")  # in Shift JIS, the byte may end a character
ESCAPED = {b"r": b"\r", b"n": b"\n", b"t": b" "}

Text = tuple[int, bytes]  # time in microseconds, raw bytes


def words_of(data: bytes, marks: list[list[int]], track_chunks: list[int]) -> Words:
    """`marks` are the file's text events, as (time, type, chunk, start, length)."""
    sung, notices, names = _sorted_out(data, marks)
    fields = [
        b"".join(raw for _, raw in sung),
        b"\r".join(dict.fromkeys(notices)),
        *(names.get(chunk, b"") for chunk in track_chunks),
    ]
    return _words(_joined(fields))


def cues_of(data: bytes, marks: list[list[int]]) -> tuple[Cues, Cues]:
    """The lyrics and the markers, event by event."""
    sung = _sorted_out(data, marks)[0]
    marked = [(us, data[at : at + length]) for us, kind, _, at, length in marks if kind == MARKER]
    texts = _decoded(_joined(raw for _, raw in sung + marked))
    cues = [(time_us, text) for (time_us, _), text in zip(sung + marked, texts, strict=False)]
    return tuple(cues[: len(sung)]), tuple(sorted(cues[len(sung) :]))


def _sorted_out(
    data: bytes, marks: list[list[int]]
) -> tuple[list[Text], list[bytes], dict[int, bytes]]:
    """The lyrics, the copyright notices, and each chunk's name."""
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

    lyrics = {chunk: _without_tags(own) for chunk, own in lyrics.items()}
    # Lyrics are often repeated in several tracks, or both as lyric and as text events.
    is_karaoke = bool(texts) and b"@KMIDI" in data
    sung = [*lyrics.values(), *(t for t in texts.values() if is_karaoke or _is_sung(t))]
    return max(sung, key=len, default=[]), notices, names


def _without_tags(lyrics: list[Text]) -> list[Text]:
    """Only a file that opens with a tag has escapes. In others, a backslash starts a stanza."""
    if not any(raw.startswith((b"{@", b"{#")) for _, raw in lyrics[:2]):
        return lyrics
    plain = (
        (time_us, ESCAPE.sub(lambda found: ESCAPED[found[1]], TAG.sub(b"", raw)))
        for time_us, raw in lyrics
    )
    return [(time_us, raw) for time_us, raw in plain if raw]


def _is_sung(texts: list[Text]) -> bool:
    """Karaoke without a header: many short texts, spread over the song."""
    times = {time_us for time_us, raw in texts if len(raw) <= MAX_SYLLABLE_BYTES}
    is_many = len(times) >= max(MIN_KARAOKE_SYLLABLES, len(texts) // 2)
    return is_many and sorted(times)[len(times) // 2] >= SET_UP_US


def _clean(raw: bytes) -> bytes:
    """Drop padding, and free the line feed to separate the fields."""
    return raw.translate(None, CONTROL_BYTES).replace(b"\r\n", b"\r").replace(b"\n", b"\r")


def _joined(fields: Iterable[bytes]) -> bytes:
    return b"".join(b"\n" + _clean(field) for field in fields)


def _decoded(fields: bytes) -> list[str]:
    """One guess at the encoding for the whole file: its parts are too short to judge alone."""
    text = fields.decode() if fields.isascii() else decode(fields)
    return [field.replace("\r", "\n") for field in text.split("\n")[1:]]


@lru_cache(256)
def _words(fields: bytes) -> Words:
    lyrics, notice, *names = _decoded(fields)
    lyrics = lyrics.replace("\\", "\n\n").replace("/", "\n").replace("<", "\n")
    lyrics = re.sub(r"\n{3,}", "\n\n", "\n".join(line.strip() for line in lyrics.split("\n")))
    return Words(tuple(map(str.strip, names)), notice.strip() or None, lyrics.strip() or None)
