"""One query against one index: look its figures up, vote, align the likeliest, weigh each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...support.jit import kernel
from .alignment import MISSING_COST, extend
from .evidence import evidence_of
from .figures import PITCH_BITS, PITCH_MASK, TICK_S, figure_ticks, figures_of, frozen
from .index_files import PLACE_BITS, Arrays, stretch

DOUBTS = 2  # further readings of each figure's rhythm
# The work of a query grows with its length, and not with the index.
HITS, HITS_PER_STRIKE, MOST_HITS_PER_FIGURE = 10_000, 2, 256
ALIGNMENTS, STRIKES_PER_ALIGNMENT = 60, 50
CELL_BITS, CELL_TICKS = 14, round(8 / TICK_S)
MOST_VERSIONS = 4  # of one passage, among which the nearest is chosen
MOST_PACE = 4.0  # how many times faster or slower than its source a quotation may be


@dataclass(frozen=True)
class Passage:
    """Strikes of the query, and those of one piece that they match."""

    piece: int
    ours: np.ndarray
    theirs: np.ndarray  # counted from the piece's first
    evidence: float
    is_tune_only: bool = False


def passages_in(
    index: Arrays, strikes: np.ndarray, enough: float, missing_cost: float = MISSING_COST
) -> list[Passage]:
    """Those with `enough` evidence, and the best of the rest."""
    found: list[Passage] = []
    partners, n_versions = np.zeros((2, len(strikes)), np.int64)
    followed: dict[int, list[tuple[int, np.ndarray]]] = defaultdict(list)
    bar, n_left = -1.0, ALIGNMENTS + len(strikes) // STRIKES_PER_ALIGNMENT
    for piece, i, place in _likeliest(index, strikes):
        if n_versions[i] >= MOST_VERSIONS:
            continue
        where = stretch(index.strike_ends, piece)
        source, j = index.strikes[where], place - where.start
        if any(0 <= i - at < len(path) and path[i - at] == j for at, path in followed[piece]):
            continue
        pace = figure_ticks(source, j) / figure_ticks(strikes, i)
        if not 1 / MOST_PACE <= pace <= MOST_PACE:
            continue
        start, before = extend(strikes, source, i, j, pace, -1, missing_cost, partners)
        end, after = extend(strikes, source, i, j, pace, 1, missing_cost, partners)
        if before + after > bar:  # the evidence is never above the score
            path = partners[start : end + 1].copy()
            followed[piece].append((start, path))
            ours, theirs = start + np.flatnonzero(path >= 0), path[path >= 0]
            evidence = evidence_of(strikes, ours, theirs, before + after)
            found.append(Passage(piece, ours, theirs, evidence))
            n_versions[ours] += evidence >= enough
            bar = min(max(bar, evidence), enough)
        if (n_left := n_left - 1) == 0:
            break
    return [passage for passage in found if passage.evidence >= bar]


def tunes_in(index: Arrays, strikes: np.ndarray, tune: np.ndarray, enough: float) -> list[Passage]:
    """Passages of the `tune`, a mask of the strikes, whatever goes with it on either side."""
    rows = np.flatnonzero(tune)
    found = passages_in(index, frozen(strikes[rows]), enough, missing_cost=0.0)
    return [replace(each, ours=rows[each.ours], is_tune_only=True) for each in found]


def _likeliest(index: Arrays, strikes: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Hits vote for a piece, a transposition and a stretch of each side. Gives each cell's rarest."""
    ours, places, weights = _hits(index, strikes)
    pieces = index.strike_ends.searchsorted(places, "right")
    asked, met = strikes[ours].astype(np.int64), index.strikes[places].astype(np.int64)
    cells = pieces << 8 | (asked & PITCH_MASK) - (met & PITCH_MASK) & 255
    for side in (asked, met):
        cells = cells << CELL_BITS | (side >> PITCH_BITS) // CELL_TICKS
    _, first, cell = np.unique(cells, return_index=True, return_inverse=True)
    best = first[np.argsort(-np.bincount(cell, weights), kind="stable")]
    return zip(pieces[best].tolist(), ours[best].tolist(), places[best].tolist(), strict=True)


def _hits(index: Arrays, strikes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Our strike, theirs and a weight, for the places where the rarest figures occur."""
    hashes, first = figures_of(strikes, DOUBTS)
    distinct, which = np.unique(hashes << PLACE_BITS, return_inverse=True)
    bounds = np.column_stack([distinct, distinct | (1 << PLACE_BITS) - 1])
    found = np.zeros(bounds.shape, np.int64)
    _search_together(index.postings, bounds.ravel(), found.ravel())
    low, high = found[which].T
    sizes = high - low
    order = np.argsort(sizes, kind="stable")
    taken = sizes[order].clip(max=MOST_HITS_PER_FIGURE)
    taken = taken[taken.cumsum() <= HITS + HITS_PER_STRIKE * len(strikes)]
    figure = np.repeat(order[: len(taken)], taken)
    at = low[figure] + np.arange(len(figure)) - np.repeat(taken.cumsum() - taken, taken)
    places = (index.postings[at] & (1 << PLACE_BITS) - 1).astype(np.int64)
    return first[figure], places, sizes[figure] ** -0.5


@kernel
def _search_together(ordered: np.ndarray, keys: np.ndarray, found: np.ndarray) -> None:
    """np.searchsorted, but halving for all keys in step, so that their waits for memory overlap."""
    n_left = len(ordered)
    while n_left:
        half = (n_left + 1) // 2
        for i in range(len(keys)):
            found[i] += half * (ordered[found[i] + half - 1] < keys[i])
        n_left -= half
