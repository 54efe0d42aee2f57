"""Whether dedup could link a melody to a piece of which only the prints are known.

Dedup's own judge is asked, and whatever the prints do not tell is taken to speak for a link. So a
melody that passes is linked to none of the pieces, in any key and at any tempo.
"""

from typing import NamedTuple

import numpy as np

from ...catalog import fingerprint
from ...catalog.candidates import Candidates
from ...catalog.compare import Overlaps
from ...catalog.links import judge
from ...catalog.same_playing import RHYTHM_SLACK
from .lead import WIDEST_SPAN
from .prints import HASH_SHIFT, HEAD_WORDS, PITCH_SHIFT, WORD

# The rhythm's outline is the share of a run's time in its last two moves, and in its last five.
# Bins are wider than dedup's slack, so rhythms that agree lie in the same bins or in neighbours.
OUTLINE_MOVES, N_OUTLINE_BINS = (2, 5), min(int(0.95 / RHYTHM_SLACK), 15)


class _Runs(NamedTuple):
    """The shingles of a trace that a composed melody could hold, with a row for each occurrence."""

    hashes: np.ndarray
    prints: np.ndarray
    ends: np.ndarray  # the place in the trace
    is_melody: np.ndarray  # of that view, and not the texture
    n_shingles: list[int]  # of each view, with those that were left out


def record_of(trace: np.ndarray) -> np.ndarray:
    runs = _runs(trace)
    prints = np.unique(runs.prints)
    return np.concatenate([[len(prints), *runs.n_shingles], prints]).astype(WORD)


class KnownPieces:
    def __init__(self, records: list[np.ndarray]) -> None:
        heads = np.array([record[:HEAD_WORDS] for record in records], int).reshape(-1, HEAD_WORDS)
        prints = np.concatenate([np.zeros(0, WORD), *(record[HEAD_WORDS:] for record in records)])
        self.prints, self.hashes = prints, prints >> HASH_SHIFT
        self.ends, self.n_shingles = np.cumsum(heads[:, 0]), heads[:, 1:]

    def shared_notes(self, start_s: np.ndarray, pitch: np.ndarray) -> np.ndarray:
        """The last notes of the runs that could link this melody to a piece. Mostly there are none."""
        trace, note_at = _trace_of(start_s, pitch)
        runs = _runs(trace)
        found = np.flatnonzero(np.isin(self.hashes, runs.prints >> HASH_SHIFT, kind="table"))
        run, found = _equal_pairs(runs.prints >> HASH_SHIFT, self.hashes[found], found)
        ours, theirs = runs.prints[run].astype(int), self.prints[found].astype(int)
        piece = np.searchsorted(self.ends, found, "right")

        def apart(shift: int) -> np.ndarray:
            return (theirs >> shift & 15) - (ours >> shift & 15)

        # A shingle's rhythm counts in every transposition, if it agrees at any occurrence.
        shingle = piece << 32 | runs.hashes[run]
        agrees = runs.is_melody[run] & (np.abs(apart(0)) <= 1) & (np.abs(apart(4)) <= 1)
        is_in_rhythm = np.isin(shingle, shingle[agrees])
        # A reading is a piece in one transposition.
        readings, reading = np.unique(piece * 12 + apart(PITCH_SHIFT) % 12, return_inverse=True)
        distinct = np.unique(reading << 32 | runs.hashes[run], return_index=True)[1]
        in_texture, in_melody, in_rhythm = (
            np.bincount(reading[distinct], counts[distinct], len(readings))
            for counts in (~runs.is_melody[run], runs.is_melody[run], is_in_rhythm)
        )
        n_shingles = np.vstack([self.n_shingles[readings // 12], runs.n_shingles])
        linked = _linked(np.column_stack([in_texture, in_melody]), in_rhythm, n_shingles)
        return note_at[runs.ends[np.unique(run[np.isin(reading, linked)])]]


def _linked(shared: np.ndarray, in_rhythm: np.ndarray, n_shingles: np.ndarray) -> np.ndarray:
    """Which rows could be linked. The last row of `n_shingles` is the melody's."""
    n = len(shared)
    rare = Candidates(np.arange(n), np.full(n, n), rarity=np.ones(shared.shape))
    worst = Overlaps(shared, np.zeros(n, int), np.zeros((n, 2), int), in_rhythm, copied=shared)
    return judge(rare, worst, n_shingles, lengths=np.ones(n + 1)).a


def _equal_pairs(
    wanted: np.ndarray, values: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of equal entries, the place in `wanted` and the label of the value."""
    order = np.argsort(values)
    firsts, stops = (np.searchsorted(values[order], wanted, side) for side in ("left", "right"))
    places = np.repeat(np.arange(len(wanted)), stops - firsts)
    rank = np.arange(len(places)) - np.searchsorted(places, places)
    return places, labels[order[firsts[places] + rank]]


def _trace_of(start_s: np.ndarray, pitch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As dedup traces one voice: every note, then those that move. Also each entry's note."""
    times_ms = (start_s * 1000).astype(int) & fingerprint.TIME_MASK
    entries = times_ms << fingerprint.TIME_SHIFT | pitch
    entries[0] |= fingerprint.LINE_START
    notes = np.append(np.arange(len(pitch)), np.flatnonzero(np.diff(pitch, prepend=-1)))
    return entries[notes].astype(np.uint32), notes


def _runs(trace: np.ndarray) -> _Runs:
    hashes, ends = np.empty(len(trace), np.uint32), np.empty(len(trace), np.int32)
    n_texture, n_all = fingerprint.shingle(np.array(trace), hashes, ends)
    hashes, ends, is_melody = hashes[:n_all], ends[:n_all], np.arange(n_all) >= n_texture
    n_shingles = [len(np.unique(view)) for view in np.split(hashes, [n_texture])]

    n_moves = np.where(is_melody, fingerprint.MELODY_INTERVALS, fingerprint.INTERVALS)
    backs = np.minimum(np.arange(fingerprint.MELODY_INTERVALS + 1), n_moves[:, None])
    entries = trace[ends[:, None] - backs].astype(int)  # from each run's last note backwards
    pitch, times_ms = entries & 127, entries >> fingerprint.TIME_SHIFT
    spans_ms = times_ms[:, :1] - times_ms & fingerprint.TIME_MASK
    outline = N_OUTLINE_BINS * spans_ms[:, OUTLINE_MOVES] // spans_ms[:, -1:].clip(1)
    rhythm = outline.clip(max=15) @ [16, 1] * is_melody
    prints = hashes >> HASH_SHIFT << HASH_SHIFT | pitch[:, 0] % 12 << PITCH_SHIFT | rhythm
    kept = np.ptp(pitch, axis=1) <= WIDEST_SPAN
    return _Runs(hashes[kept], prints[kept], ends[kept], is_melody[kept], n_shingles)
