"""What kind of material a piece is: played or sequenced, and piano or not.

Each answer comes with the chance that it is right. The weights are chosen, not fitted, as log odds.
"""

import numpy as np

from ...music.piece import DRUM_CHANNEL, US_PER_S, Piece
from ...support.jit import kernel
from ..activations import sigmoid
from .onsets import WIDEST_GAP_S, first_notes
from .tick_grid import lock_of

LAST_PIANO_PROGRAM = 5  # the electric pianos, but not harpsichord and clavinet
LOWEST_KEY, HIGHEST_KEY = 21, 108
HAND_SEMITONES, FINGERS = 16, 10
ENOUGH_NOTES = 24  # with this many, the evidence counts for half


def is_performed(piece: Piece) -> tuple[bool, float]:
    """Played by a person and left as played, rather than entered or quantised."""
    notes = piece.notes
    start_s = notes.onset_us / US_PER_S
    if len(start_s) < 2:
        return False, 0.5
    onset_s, gaps_us = start_s[first_notes(start_s)[:-1]], np.diff(notes.onset_us)
    in_chords = gaps_us[gaps_us < WIDEST_GAP_S * US_PER_S]
    together = (np.count_nonzero(in_chords == 0) + 2) / (len(in_chords) + 5)
    by_track = notes.velocity[np.argsort(notes.track, kind="stable")]
    same_touch = np.mean(by_track[1:] == by_track[:-1])
    # A sequence repeats its gaps to the millisecond, whatever tempo the file declares.
    gaps_s = np.diff(onset_s)
    same_gap = (np.count_nonzero(np.abs(np.diff(gaps_s)) < 0.0012) + 0.2) / (len(gaps_s) + 1)
    lock = lock_of(piece, onset_s)
    odds = (
        np.interp(together, (0.25, 0.8), (2, -2))
        + np.interp(same_touch, (0.15, 0.7), (1, -2.5))
        + np.interp(same_gap, (0.1, 0.4), (1, -2.5))
        + np.interp(lock.strength if lock else 0, (0.25, 0.7), (1, -3.5))
        + np.interp(len(piece.tracks.program), (2, 6), (0, -2))  # bands are built track by track
    )
    return _answer(odds, len(start_s))


def is_piano(piece: Piece) -> tuple[bool, float]:
    """For one player at a piano. Programs alone cannot tell: many band files leave them all at 0."""
    notes, tracks = piece.notes, piece.tracks
    if not len(notes.pitch):
        return False, 0.5
    shares = np.bincount(notes.track, minlength=len(tracks.program)) / len(notes.pitch)
    other = shares[(tracks.program > LAST_PIANO_PROGRAM) | (tracks.channel == DRUM_CHANNEL)].sum()
    if other > 0.02:
        return False, float(np.interp(other, (0.02, 0.2), (0.6, 0.99)))
    firsts = first_notes(notes.onset_us / US_PER_S)
    beyond_hands, doubled = _strain(notes.pitch, firsts)
    beyond_keys = np.mean((notes.pitch < LOWEST_KEY) | (notes.pitch > HIGHEST_KEY))
    odds = (
        3.5
        + len(piece.pedals.time_us[:1])
        - np.interp(np.count_nonzero(shares > 0.02), (2, 3, 4, 7), (0, 0.7, 2.5, 6))
        - np.interp(beyond_hands, (0.03, 0.25), (0, 5))
        - np.interp(doubled, (0.08, 0.4), (0, 3))
        - np.interp(beyond_keys, (0, 0.02), (0, 3))
        - np.interp((len(firsts) - 1) / len(notes.pitch), (0.97, 1), (0, 2.5))  # a bare tune
    )
    return _answer(odds, len(notes.pitch))


def _answer(odds: float, n_notes: int) -> tuple[bool, float]:
    return bool(odds > 0), float(sigmoid(abs(odds) * n_notes / (n_notes + ENOUGH_NOTES)))


@kernel
def _strain(pitch: np.ndarray, firsts: np.ndarray) -> tuple[float, float]:
    """The shares of onsets that two hands cannot strike, and that strike one key twice."""
    struck_at, n_beyond, n_doubled = np.full(128, -1), 0, 0
    for i in range(len(firsts) - 1):
        low, high, n_keys, is_between = 127, 0, 0, False
        for k in range(firsts[i], firsts[i + 1]):
            low, high = min(low, pitch[k]), max(high, pitch[k])
            n_keys += struck_at[pitch[k]] != i
            struck_at[pitch[k]] = i
        for k in range(firsts[i], firsts[i + 1]):
            is_between |= low + HAND_SEMITONES < pitch[k] < high - HAND_SEMITONES
        n_beyond += is_between or n_keys > FINGERS
        n_doubled += n_keys < firsts[i + 1] - firsts[i]
    return n_beyond / (len(firsts) - 1), n_doubled / (len(firsts) - 1)
