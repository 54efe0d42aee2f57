"""TeleMelody: `NAME.lyric` beside `NAME.melody`, a song on each line of both.

    han -dle it [sep]
    36 130 128 132 42 132 [align] 39 132 [align] [sep]

A note is a pitch (128 is a rest) and 128 plus its sixteenths. `[align]` ends a word, which in Chinese
is a character, and `[sep]` ends a line. Each song is stored as a MIDI file with lyrics,
under the path `NAME.melody/LINE.mid`.
"""

import re
from collections.abc import Iterator

import numpy as np

from ...music.midi_writer import midi_bytes
from ...music.song import MAX_SONG_S, Song, Syllable, one_voice
from ...music.song_midi import piece_of
from ...music.timeline import Timeline
from ...support.errors import NotelakeError
from ...support.text import decode
from ..listing import Facts, Layout, Listing

SUFFIXES = (".lyric", ".melody")
REST = 128
QUARTERS_PER_MINUTE = 80.0  # the corpus gives neither tempo nor bars
NOTE = r"\d{1,3}\s+\d{1,4}"
MELODY_LINE = re.compile(rf"(?:\s*(?:{NOTE}\b|\[align]|\[sep]))+\s*")


def songs(listing: Listing) -> Iterator[tuple[str, bytes | None, str | None]]:
    """Each song's path, and its MIDI file or the reason why it has none."""
    for _, path in list(listing.named(r"[^/]+\.melody")):
        words_path = f"{path.rpartition('.')[0]}.lyric"
        if words_path not in listing.others:
            continue
        melodies, lyrics = (
            decode(listing.read(p)).rstrip().splitlines() for p in (path, words_path)
        )
        if len(melodies) != len(lyrics):
            yield path, None, "its .lyric file has another number of lines"
            continue
        for number, (melody, words) in enumerate(zip(melodies, lyrics, strict=True), 1):
            try:
                if melody.strip():
                    yield f"{path}/{number}.mid", midi_bytes(piece_of(song_of(melody, words))), None
            except NotelakeError as error:
                yield f"{path}/{number}.mid", None, str(error)


def song_of(melody: str, lyrics: str) -> Song:
    if not MELODY_LINE.fullmatch(melody):
        raise NotelakeError("not pairs of pitch and length")
    words = [
        (line, re.split(r"\s+-", word))
        for line, text in enumerate(lyrics.split("[sep]"))
        for word in re.findall(r"\S+(?:\s+-\S+)*", text)
    ]
    *groups, _ = melody.replace("[sep]", " ").split("[align]")
    if len(groups) != len(words):
        raise NotelakeError("its words and its notes are not aligned")

    notes, syllables, at_q = [], [], 0.0
    for (line, parts), group in zip(words, groups, strict=True):
        first, numbers = len(notes), list(map(int, group.split()))
        for pitch, length in zip(numbers[::2], numbers[1::2], strict=True):
            length_q = max(length - REST, 0) / 4
            notes += [(at_q, at_q + length_q, pitch)] * (pitch < REST and length_q > 0)
            at_q += length_q
        # Only words are aligned, so their syllables take a note each, and the last takes the rest.
        n = min(len(parts), len(notes) - first)
        syllables += [Syllable(first + i, 1, parts[i], line, False) for i in range(n - 1)]
        if n:
            last = first + n - 1
            syllables.append(Syllable(last, len(notes) - last, "".join(parts[n - 1 :]), line))
    if not notes or at_q * 60 / QUARTERS_PER_MINUTE > MAX_SONG_S:
        raise NotelakeError(f"no notes, or over the limit of {MAX_SONG_S // 60} minutes")
    timeline = Timeline(((4, 4),) * (int(at_q / 4) + 1), ((0.0, QUARTERS_PER_MINUTE),))
    return Song(timeline, one_voice(*np.array(notes).T), (), tuple(syllables))


def describe(listing: Listing) -> dict[str, Facts]:
    return {path: {} for path, _ in listing.matching(r"[^/]+\.melody(/\d+\.mid)?")}


LAYOUT = Layout(
    "telemelody",
    {"license": "MIT", "rights": "uncleared", "credit": "TeleMelody, Ju et al. 2021"},
    describe,
)
