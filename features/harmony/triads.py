"""The chords that the harmoniser chooses from, and what theory alone says about them.

A triad is a number, 12 * kind + root. Each comes in three colours: plain, and two with a fourth note.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ...music.chords import QUALITIES, Chord, parse_chord
from ...music.song import ChordSpan
from .grid import Grid

MAJOR, MINOR, DIMINISHED = range(3)
COLOURS = (("maj", "7", "maj7"), ("min", "min7", "min6"), ("dim", "hdim7", "dim7"))
N_TRIADS, N_COLOURS = 36, 3
NO_TRIAD = -1
TONICS = (0, 12 * MINOR + 9)  # C and A minor
# Rough shares of a song's time, from common practice and from no corpus.
USUAL_CHORDS = (
    {"C": 30, "G": 20, "F": 16, "Am": 11, "Dm": 9, "Em": 6, "D": 2, "E": 1.5, "A": 1.5, "Bb": 1.2}
    | {"Fm": 0.8, "Bdim": 0.5, "Ab": 0.4, "Gm": 0.4},
    {"Am": 32, "F": 14, "G": 13, "Dm": 12, "C": 10, "E": 8, "Em": 7, "D": 1.5, "Bdim": 1.5}
    | {"A": 0.8, "Bm": 0.5, "B": 0.5, "Bb": 0.4, "G#dim": 0.4},
)
RARE_CHORD = 0.15
SEMITONE_ABOVE_FIT = -0.6  # the note that jars most; a chord note is 1, and any other 0


def chord_of(triad: int, colour: int = 0) -> Chord:
    return Chord(triad % 12, QUALITIES[COLOURS[triad // 12][colour]])


@cache
def readings(chord: Chord | None) -> np.ndarray:
    """[triad, colour]: what the chord may stand for. One without a third is major or minor."""
    found = np.zeros((3, 12, N_COLOURS), bool)
    if chord:
        has = chord.degrees.__contains__
        if has("3"):
            found[MAJOR, chord.root, 1 if has("b7") else 2 if has("7") else 0] = True
        elif has("b3") and has("b5"):
            found[DIMINISHED, chord.root, 1 if has("b7") else 2 if has("bb7") else 0] = True
        elif has("b3"):
            found[MINOR, chord.root, 1 if has("b7") else 2 if has("6") else 0] = True
        else:
            found[[MAJOR, MINOR], chord.root, int(has("b7"))] = True
    return found.reshape(N_TRIADS, N_COLOURS)


def readings_by_beat(spans: Sequence[ChordSpan], grid: Grid, tonics: np.ndarray) -> np.ndarray:
    """[beat, triad, colour] of the chord in the middle of each beat, moved down by `tonics`."""
    middles_q = (grid.edges_q[:-1] + grid.edges_q[1:]) / 2
    found = np.zeros((grid.n_beats, N_TRIADS, N_COLOURS), bool)
    for span in spans:
        first, stop = np.searchsorted(middles_q, (span.start_q, span.end_q))
        found[first:stop] = readings(span.chord)
    return found[np.arange(grid.n_beats)[:, None], TRANSPOSED[tonics]]


def likeliest_triads(by_beat: np.ndarray, is_minor: np.ndarray) -> np.ndarray:
    """One triad for each beat of `readings_by_beat`, or NO_TRIAD."""
    shares = by_beat.any(axis=2) * SHARES[is_minor]
    return np.where(shares.any(axis=1), shares.argmax(axis=1), NO_TRIAD)


def note_fit(grid: Grid) -> np.ndarray:
    """[beat, triad]: up to 1, when the melody keeps to the triad's notes."""
    return grid.classes.mean(axis=1) @ FIT.T


def _shares(usual: dict[str, float]) -> np.ndarray:
    shares = np.full(N_TRIADS, RARE_CHORD, np.float32)
    for name, share in usual.items():
        shares[readings(parse_chord(name)).any(axis=1)] = share
    return shares / shares.sum()


# [semitones, triad]: the triad so much higher
TRANSPOSED = np.array([[t - t % 12 + (t + up) % 12 for t in range(N_TRIADS)] for up in range(12)])
SHARES = np.array([_shares(usual) for usual in USUAL_CHORDS])  # [is_minor, triad]
NOTES = np.array(
    [[note in chord_of(t).pitch_classes for note in range(12)] for t in range(N_TRIADS)], np.float32
)
# [triad, colour - 1]: the pitch class that the colour adds
ADDED_NOTES = np.array(
    [[(t + chord_of(t, colour).intervals[-1]) % 12 for colour in (1, 2)] for t in range(N_TRIADS)]
)
FIT = NOTES + np.float32(SEMITONE_ABOVE_FIT) * np.roll(NOTES, 1, axis=1)
