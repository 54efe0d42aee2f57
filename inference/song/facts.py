"""The sides of a song that a file can depend on, as plain values under the names that users see."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...music.chords import harte
from ...music.song import Song

CLOCK = ("bars", "tempo", "transposition")  # an edited file no longer lines up when these change


def _rounded(values: Any) -> list[Any]:
    return (np.round(np.asarray(values, float), 4) + 0.0).tolist()


FACTS: dict[str, Callable[[Song], Any]] = {
    "title": lambda song: song.title,
    "bars": lambda song: [song.timeline.meters, round(song.origin_q, 3)],
    "tempo": lambda song: _rounded(song.timeline.tempos),
    "transposition": lambda song: song.transposition,
    "key": lambda song: [(round(q, 3), str(key)) for q, key in song.keys],
    "melody": lambda song: _rounded(song.melody),
    "number of notes": lambda song: len(song.melody.pitch),
    "words": lambda song: [
        (s.first_note, s.n_notes, s.text, s.line, s.ends_word) for s in song.syllables
    ],
    "sounds": lambda song: [s.sound for s in song.syllables],
    "chords": lambda song: [(*_rounded([s.start_q, s.end_q]), harte(s.chord)) for s in song.chords],
    "sections": lambda song: [(s.label, s.first_bar, s.n_bars) for s in song.sections],
    "style": lambda song: [s.style for s in song.sections],
}


def of(song: Song, *names: str) -> dict[str, Any]:
    return {name: FACTS[name](song) for name in names}
