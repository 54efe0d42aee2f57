"""A song as its writer has it: a melody with words, chords and form, on one timeline.

Each stage of the song pipeline takes a Song and gives a fuller one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .chords import Chord
from .keys import C_MAJOR, Key
from .timeline import EPSILON_Q, Timeline

MAX_SONG_S = 30 * 60
SUNG_LABELS = ("verse", "pre-chorus", "chorus", "post-chorus", "bridge")
UNSUNG_LABELS = (
    "intro",
    "interlude",
    "solo",
    "break",
    "outro",
)  # usually: a writer may sing in them


class Melody(NamedTuple):
    """One voice, in order: no note overlaps the next."""

    start_q: np.ndarray
    end_q: np.ndarray
    pitch: np.ndarray


@dataclass(frozen=True)
class Syllable:
    """Sung on `n_notes` consecutive notes. A note that has no syllable is sung on a vowel."""

    first_note: int
    n_notes: int
    text: str  # with its punctuation, and without hyphens
    line: int  # of the lyrics, from 0
    ends_word: bool = True
    sound: str = ""  # IPA for English, pinyin with a tone number for Mandarin


@dataclass(frozen=True)
class ChordSpan:
    start_q: float
    end_q: float
    chord: Chord | None  # None is a chosen silence; where no span lies, the chord is still open


@dataclass(frozen=True)
class Section:
    label: str  # one of SUNG_LABELS or UNSUNG_LABELS
    first_bar: int
    n_bars: int
    tune: str = ""  # sections with the same letter have the same tune
    style: str = ""


@dataclass(frozen=True)
class Song:
    timeline: Timeline
    melody: Melody
    keys: tuple[tuple[float, Key], ...] = ()  # (start_q, key), the first at 0; none if not known
    syllables: tuple[Syllable, ...] = ()
    chords: tuple[ChordSpan, ...] = ()  # in order, and none overlaps another
    sections: tuple[Section, ...] = ()  # once planned, they cover every bar
    title: str = ""
    origin_q: float = 0.0  # where the clock of the score that it came from reads 0 s

    def key_at(self, position_q: float) -> Key:
        return [C_MAJOR, *(key for start_q, key in self.keys if start_q <= position_q + EPSILON_Q)][
            -1
        ]

    def span_q(self, section: Section) -> tuple[float, float]:
        starts_q = self.timeline.bar_starts_q
        return float(starts_q[section.first_bar]), float(
            starts_q[section.first_bar + section.n_bars]
        )
