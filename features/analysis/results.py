"""What the analysis of a piece consists of. Times are seconds on the clock of its file.

A confidence is the chance, from 0 to 1, that the label is right. Annotations have 1.
"""

from typing import NamedTuple

import numpy as np

from ...music.chords import Chord
from ...music.keys import Key

ROLES = ("intro", "main", "contrast", "transition", "outro")
NEW, REPEAT, VARIATION = range(3)


class Beats(NamedTuple):
    time_s: np.ndarray  # rising
    is_downbeat: np.ndarray
    confidence: np.ndarray  # that a beat is there
    downbeat_confidence: np.ndarray  # that `is_downbeat` is right
    source: str  # annotation, score, grid or tracked
    is_compound: bool = False  # beats divide in three, as in 6/8


class Chords(NamedTuple):
    """In order, and none overlaps the next."""

    start_s: np.ndarray
    end_s: np.ndarray
    chord: list[Chord | None]
    confidence: np.ndarray
    source: str  # annotation, score or recognised


class Keys(NamedTuple):
    start_s: np.ndarray
    end_s: np.ndarray
    key: list[Key]
    confidence: np.ndarray
    source: str


class Phrases(NamedTuple):
    """As an annotator marks them: phrases of the same letter repeat each other."""

    start_s: np.ndarray
    end_s: np.ndarray
    letter: list[str]


class Form(NamedTuple):
    """A row for each bar."""

    starts_phrase: np.ndarray
    phrase_confidence: np.ndarray  # that `starts_phrase` is right
    role: np.ndarray  # of its section, as a place in ROLES
    role_confidence: np.ndarray
    motif: np.ndarray  # shared by bars that are alike, from 0 in order of first use; -1 if silent
    relation: np.ndarray  # NEW, REPEAT or VARIATION
    earlier_bar: np.ndarray  # the bar that it repeats or varies, or -1
    semitones: np.ndarray  # from that bar to this, from -6 to 5
    relation_confidence: np.ndarray  # of the last four
    source: str  # of the phrases: annotation or found


def in_beats(
    beats_s: np.ndarray, edge_periods_s: np.ndarray, end_s: float, *times_s: np.ndarray
) -> list[np.ndarray]:
    """Times as counts of beats, which rubato does not move. The pulse goes on past either end."""
    margin = end_s + 1
    before_s, after_s = beats_s[[0, -1]] + margin * edge_periods_s * (-1, 1)
    known_s = np.concatenate(([before_s], beats_s, [after_s]))
    counted = np.concatenate(([-margin], np.arange(len(beats_s)), [len(beats_s) - 1 + margin]))
    return [np.interp(each, known_s, counted) for each in times_s]


def bar_lines_s(beats: Beats, end_s: float) -> np.ndarray:
    """One more than there are bars. Whatever comes before the first downbeat is a bar of its own."""
    downbeats_s = beats.time_s[beats.is_downbeat]
    return np.concatenate(
        ([0.0], downbeats_s[(downbeats_s > 0.1) & (downbeats_s < end_s - 0.1)], [end_s])
    )
