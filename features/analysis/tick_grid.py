"""Whether the notes keep to the file's own tempo map, and the beats that the file declares."""

from typing import NamedTuple

import numpy as np

from ...music.grid import Grid, declared_grid
from ...music.piece import US_PER_S, Piece

N_BINS = 96  # in a quarter note
DIVISIONS = np.array([2, 3, 4, 6, 8, 12])  # of a quarter note
TURNS = np.exp(2j * np.pi * np.outer(DIVISIONS, np.arange(N_BINS)) / N_BINS)
MOST_BARS = 200_000
MIN_LOCK, CHANCE_LOCK = 0.25, 2.6  # the latter over the root of the number of onsets
MOST_OFFSET_Q = 0.045  # players lead or drag by this much, on the file's own beats


class Lock(NamedTuple):
    """How the onsets lie on the finest even division of the quarter note that suits them."""

    grid: Grid
    onset_q: np.ndarray
    strength: float  # from 0 to 1
    offset_q: float  # from the file's ticks to that division

    @property
    def is_in_phase(self) -> bool:
        return abs(self.offset_q) < MOST_OFFSET_Q


def lock_of(piece: Piece, onset_s: np.ndarray) -> Lock | None:
    """None if the onsets keep to the file's tempo no better than by chance."""
    shortest_bar_q = (4 * piece.meters.numerator / piece.meters.denominator).min()
    lengths_us = np.diff(piece.tempos.time_us, append=piece.seconds * US_PER_S).clip(0)
    if (lengths_us / piece.tempos.us_per_quarter).sum() > MOST_BARS * shortest_bar_q:
        return None
    grid = declared_grid(piece)
    onset_q = grid.quarters(onset_s * US_PER_S)
    found = np.bincount(np.rint(onset_q * N_BINS).astype(int) % N_BINS, minlength=N_BINS)
    pulls = (TURNS * found).sum(axis=1) / len(onset_s)
    best = int(np.abs(pulls).argmax())
    strength = float(abs(pulls[best]))
    if strength < max(MIN_LOCK, min(CHANCE_LOCK / np.sqrt(len(onset_s)), 0.98)):
        return None
    return Lock(grid, onset_q, strength, np.angle(pulls[best]) / (2 * np.pi * DIVISIONS[best]))


def written_beats(grid: Grid) -> tuple[np.ndarray, np.ndarray, bool]:
    """In quarters; which are downbeats; whether most are compound. 2/2 and 6/8 have two beats."""
    meters = np.array(grid.timeline.meters)
    is_compound = (meters[:, 0] % 3 == 0) & (meters[:, 0] > 3) & (meters[:, 1] >= 4)
    counts = np.where(is_compound, meters[:, 0] // 3, meters[:, 0])
    bar = np.repeat(np.arange(len(meters)), counts)
    within = np.arange(len(bar)) - (np.cumsum(counts) - counts)[bar]
    starts_q = grid.timeline.bar_starts_q
    beats_q = starts_q[bar] + within * (np.diff(starts_q) / counts)[bar]
    return beats_q, within == 0, bool(is_compound.mean() > 0.5)


def seconds_of(grid: Grid, position_q: np.ndarray) -> np.ndarray:
    """On the clock of the file."""
    return grid.timeline.seconds(position_q) - grid.timeline.seconds(grid.origin_q)
