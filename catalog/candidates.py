"""Which pairs of pieces are worth comparing, from their sketches alone.

Relatives may share a twentieth of their shingles, far too few for banded LSH. So each position of
the sketch is a band of its own, and a pair must meet in two. A bucket's size tells how common its
shingle is, which lets stock figures count for little. Work per piece is bounded.

A long piece has a sketch for each section, and here each counts as a piece.
"""

from typing import Any, NamedTuple

import numpy as np

from ..support.jit import Int, inlined, kernel, lean
from ..support.parallel import in_threads
from .fingerprint import EMPTY, N_VIEWS, PERMUTATIONS, SKETCH_SIZE

MAX_ROWS = 1 << 24
ROW_MASK = MAX_ROWS - 1
BUCKET_START, SAME_NEXT_VALUE = 1 << 24, 1 << 25  # flags on a member, beside its row
COLUMNS_PER_PASS = 16  # one cache line of each sketch
NEIGHBOURS = 12  # visited on each side within a bucket
RARE_BUCKET = 10  # a shingle counts in full up to this bucket size, and in proportion beyond it
# Stock figures never reach this similarity with so many shingles, nor the second with any number.
MANY_SHINGLES, SIMILAR_WITH_MANY, SIMILAR_WITH_ANY = 150, 0.15, 0.6
MIN_EVIDENCE = 1.5  # positions of the sketch in common, each counted by its rarity
PADDING_SHINGLES = 50  # a few chance matches between short pieces should not look like much
MIN_LIKENESS, MIN_CONTAINMENT = 0.04, 0.2  # as estimated; well below what makes a link
QUERIES_PER_TASK = 1024


class Index(NamedTuple):
    """The buckets in which the query pieces lie."""

    members: np.ndarray  # bucket by bucket
    places: np.ndarray  # [query, column]: where in `members`, or -1
    weights: np.ndarray  # [query, column]: how rare that shingle is, up to 255


class Candidates(NamedTuple):
    a: np.ndarray
    b: np.ndarray
    rarity: np.ndarray  # [pair, view]: of what they share, relative to all that `a` has; up to 1


def build_index(sketches: np.ndarray, queries: np.ndarray) -> Index:
    n = len(sketches)
    query_of = np.full(n, -1, np.int32)
    query_of[queries] = np.arange(len(queries))
    index = Index(
        np.empty(SKETCH_SIZE * n + 1, np.int32),  # only the part that is used costs memory
        np.full((len(queries), SKETCH_SIZE), -1, np.int64 if n >> 23 else np.int32),
        np.full((len(queries), SKETCH_SIZE), 255, np.uint8),
    )

    def fill(first: int) -> None:
        keys, counts = np.empty((COLUMNS_PER_PASS, n), np.int64), np.zeros(COLUMNS_PER_PASS, int)
        _gather_keys(sketches, queries, first, keys, counts)
        at = first * n
        for i, count in enumerate(counts):
            keys[i, :count].sort()
            at = _fill_buckets(keys[i, :count], first + i, query_of, index, at)

    in_threads(fill, range(0, SKETCH_SIZE, COLUMNS_PER_PASS))
    return index


def propose(
    sketches: np.ndarray,
    n_shingles: np.ndarray,
    index: Index,
    queries: np.ndarray,
    asked: np.ndarray,
    groups: np.ndarray,
    most: int,
) -> tuple[Candidates, np.ndarray]:
    """For `queries[asked]`, the `most` likeliest partners outside their own group.

    Also gives those of `asked` that had more partners than that.
    """
    partners = np.full((len(asked), most), -1, np.int32)
    rarity = np.empty((len(asked), most, N_VIEWS), np.float32)

    def search(first: int) -> None:
        rows = slice(first, first + QUERIES_PER_TASK)
        _search(
            sketches, n_shingles, index, queries, asked[rows], groups, partners[rows], rarity[rows]
        )

    in_threads(search, range(0, len(asked), QUERIES_PER_TASK))
    row, rank = np.nonzero(partners >= 0)
    found = Candidates(queries[asked[row]], partners[row, rank].astype(np.int64), rarity[row, rank])
    return found, asked[partners[:, -1] >= 0]


@inlined
def is_beyond_stock(shared: Any, similarity: Any) -> Any:
    """A much-played work makes all its shingles common, but shares more than stock figures do."""
    has_many = (shared >= MANY_SHINGLES) & (similarity >= SIMILAR_WITH_MANY)
    return has_many | (similarity >= SIMILAR_WITH_ANY)


@inlined
def _mix(value: Int, n_bits: int) -> Int:
    return (np.int64(value) * 0x9E3779B1 & 0xFFFFFFFF) >> 32 - n_bits


@kernel
def _gather_keys(
    sketches: np.ndarray, queries: np.ndarray, first: int, keys: np.ndarray, counts: np.ndarray
) -> None:
    """Sort keys of the pieces that may share a query's value: the value, the next one, the row.

    The next value orders a large bucket, so that neighbours in it tend to be alike.
    """
    filter_bits = 16
    wanted = np.zeros((COLUMNS_PER_PASS, 1 << filter_bits), np.bool_)
    for row in queries:
        for i in range(COLUMNS_PER_PASS):
            wanted[i, _mix(sketches[row, first + i], filter_bits)] = True
    for row in range(len(sketches)):
        for i in range(COLUMNS_PER_PASS):
            value = sketches[row, first + i]
            if wanted[i, _mix(value, filter_bits)] and value != EMPTY:
                after = sketches[row, first + (i + 1) % COLUMNS_PER_PASS]
                keys[i, counts[i]] = _mix(value, 27) << 36 | _mix(after, 12) << 24 | row
                counts[i] += 1


@kernel
def _fill_buckets(
    keys: np.ndarray, column: int, query_of: np.ndarray, index: Index, at: int
) -> int:
    members, places, weights = index
    start = 0
    for stop in range(1, len(keys) + 1):
        if stop < len(keys) and keys[stop] >> 36 == keys[start] >> 36:
            continue
        if stop - start > 1:
            weight = max(1, min(255, 255 * RARE_BUCKET // (stop - start)))
            for i in range(start, stop):
                row, flag = keys[i] & ROW_MASK, BUCKET_START
                if i > start:
                    flag = SAME_NEXT_VALUE if keys[i] >> 24 == keys[i - 1] >> 24 else 0
                members[at] = row | flag
                if query_of[row] >= 0:
                    places[query_of[row], column], weights[query_of[row], column] = at, weight
                at += 1
            members[at] = BUCKET_START  # ends this bucket, until another is written there
        start = stop
    return at


@kernel
def _meet(index: Index, query: int, votes: np.ndarray, met: np.ndarray) -> int:
    """List the query's neighbours in all its buckets, and count how often each was met."""
    members, n_met = index.members, 0
    for column in range(SKETCH_SIZE):
        place = index.places[query, column]
        if place < 0:
            continue
        for step in (-1, 1):
            at, vote = np.int64(place), 2
            for _ in range(NEIGHBOURS):
                between = members[at + (step > 0)]
                if between & BUCKET_START:
                    break
                if not between & SAME_NEXT_VALUE:
                    vote = 1
                at += step
                other = members[at] & ROW_MASK
                met[n_met] = other
                n_met += votes[other] == 0
                votes[other] = min(2, votes[other] + vote)
    return n_met


@kernel
def _agreement(mine: np.ndarray, theirs: np.ndarray, weights: np.ndarray) -> tuple[Int, Int]:
    both = np.uint32(0)  # the count in the high half and the weight in the low: one vector loop
    for k in range(PERMUTATIONS):
        both = np.uint32(both + (np.uint32(weights[k] + 65536) if mine[k] == theirs[k] else 0))
    return both >> 16, both & 65535


@lean
def _merit(
    views: np.ndarray,
    n_shingles: np.ndarray,
    a: Int,
    b: Int,
    weights: np.ndarray,
    usual: np.ndarray,
    rare: np.ndarray,
) -> float:
    """0 if the pair is not worth comparing. By view, `weights` are a's and `usual` their means,
    and `rare` gets the rarity of what the two share."""
    likeness, common, smaller, evidence = 0.0, 0.0, 0.0, 0.0
    for view in range(N_VIEWS):
        n_a, n_b, rare[view] = float(n_shingles[a, view]), float(n_shingles[b, view]), 0
        if n_a == 0 or n_b == 0:
            continue
        smaller += min(n_a, n_b)
        mine, theirs = views[N_VIEWS * a + view], views[N_VIEWS * b + view]
        count, weight = _agreement(mine, theirs, weights[view])
        if count == 0:
            continue
        rare[view] = min(1.0, weight / count / usual[view])
        shared = (n_a + n_b) * count / (PERMUTATIONS + count)
        trust = 1.0 if is_beyond_stock(shared, shared / np.sqrt(n_a * n_b)) else rare[view]
        likeness += trust * shared / np.sqrt((n_a + PADDING_SHINGLES) * (n_b + PADDING_SHINGLES))
        common += trust * min(shared, n_a, n_b)
        evidence += trust * count
    containment = common / smaller
    is_promising = likeness >= MIN_LIKENESS or containment >= MIN_CONTAINMENT
    return likeness + 2 * containment if is_promising and evidence >= MIN_EVIDENCE else 0.0


@kernel
def _search(
    sketches: np.ndarray,
    n_shingles: np.ndarray,
    index: Index,
    queries: np.ndarray,
    asked: np.ndarray,
    groups: np.ndarray,
    partners: np.ndarray,
    rarity: np.ndarray,
) -> None:
    votes = np.zeros(len(sketches), np.uint8)
    met = np.empty(2 * NEIGHBOURS * SKETCH_SIZE + 1, np.int64)
    most = partners.shape[1]
    merits, usual, rare = np.empty(most), np.empty(N_VIEWS), np.empty(N_VIEWS)
    views, weights = sketches.reshape(-1, PERMUTATIONS), index.weights.reshape(-1, PERMUTATIONS)
    for i in range(len(asked)):
        query, a = asked[i], queries[asked[i]]
        mine = weights[N_VIEWS * query :]
        merits[:], usual[:] = 0, 0
        for column in range(SKETCH_SIZE):
            usual[column // PERMUTATIONS] += index.weights[query, column] / PERMUTATIONS
        for b in met[: _meet(index, query, votes, met)]:
            enough, votes[b] = votes[b] == 2, 0
            if not enough or groups[a] == groups[b]:
                continue
            merit = _merit(views, n_shingles, a, b, mine, usual, rare)
            if merit > merits[-1]:
                at = most - 1
                while at > 0 and merits[at - 1] < merit:
                    merits[at], partners[i, at] = merits[at - 1], partners[i, at - 1]
                    for view in range(N_VIEWS):
                        rarity[i, at, view] = rarity[i, at - 1, view]
                    at -= 1
                merits[at], partners[i, at] = merit, b
                for view in range(N_VIEWS):
                    rarity[i, at, view] = rare[view]
