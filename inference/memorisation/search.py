"""One query against one index: look its figures up, vote, align the likeliest, weigh each."""

from dataclasses import dataclass

import numpy as np

from .alignment import extend
from .figures import (
    N_STEPS,
    PITCH_BITS,
    PITCH_MASK,
    TICK_S,
    TOGETHER,
    figures_of,
    seconds_of,
    successors,
)
from .index_files import PLACE_BITS, Arrays, stretch

MOST_HITS_PER_FIGURE = 256
MOST_HITS = 20_000
MOST_ALIGNMENTS = 200
CELL_TICKS = round(8 / TICK_S)
MIN_SCORE = 4.0


@dataclass(frozen=True)
class Passage:
    """Strikes of the query, and those of one piece that they match."""

    piece: int
    ours: np.ndarray
    theirs: np.ndarray  # counted from the piece's first
    evidence: float


def passages_in(index: Arrays, strikes: np.ndarray) -> list[Passage]:
    following = successors(strikes)
    ours, places, weights = _hits(index, strikes, following)
    pieces = index.strike_ends.searchsorted(places, "right")
    theirs = index.strikes[places].astype(np.int64)
    query = strikes.astype(np.int64)
    shifts = (query[ours] & PITCH_MASK) - (theirs & PITCH_MASK)
    cells = pieces << 8 | shifts & 255
    cells = (cells << 14 | (query[ours] >> PITCH_BITS) // CELL_TICKS) << 14
    cells |= (theirs >> PITCH_BITS) // CELL_TICKS
    _, first, cell = np.unique(cells, return_index=True, return_inverse=True)
    votes = np.bincount(cell, weights)
    found, partners = [], np.empty(len(query), np.int64)
    for hit in first[np.argsort(-votes, kind="stable")[:MOST_ALIGNMENTS]].tolist():
        piece, i = int(pieces[hit]), int(ours[hit])
        where = stretch(index.strike_ends, piece)
        source, j = index.strikes[where], int(places[hit]) - where.start
        ends = []
        for notes, at in ((strikes, i), (source, j)):
            part = notes[at : at + 96 * N_STEPS]
            onward, k = successors(part), 0
            for _ in range(N_STEPS):
                k = onward[k]
            ends.append(seconds_of(part[min(k, len(part) - 1)]) - seconds_of(part[0]))
        pace = ends[1] / ends[0]
        start, before = extend(query, source, i, j, pace, -1, partners)
        end, after = extend(query, source, i, j, pace, 1, partners)
        if before + after >= MIN_SCORE:
            matched = start + np.flatnonzero(partners[start : end + 1] >= 0)
            found.append(Passage(piece, matched, partners[matched], (before + after) / 3))
    return found


def _hits(
    index: Arrays, strikes: np.ndarray, following: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    hashes, first = figures_of(strikes, following)
    low = index.postings.searchsorted(hashes << PLACE_BITS)
    sizes = index.postings.searchsorted(hashes << PLACE_BITS | (1 << PLACE_BITS) - 1) - low
    order = np.argsort(sizes, kind="stable")
    taken = sizes[order].clip(max=MOST_HITS_PER_FIGURE)
    taken = taken[taken.cumsum() <= MOST_HITS]
    figure = np.repeat(order[: len(taken)], taken)
    at = low[figure] + np.arange(len(figure)) - np.repeat(taken.cumsum() - taken, taken)
    places = (index.postings[at] & (1 << PLACE_BITS) - 1).astype(np.int64)
    return first[figure], places, sizes[figure] ** -0.5
