"""Finding the links that the notes show: propose, compare, judge, and look again further out."""

from collections.abc import Iterator

import numpy as np

from ..support.parallel import Workers
from ..support.progress import progress
from .candidates import Candidates, build_index, propose
from .compare import Overlaps, compare
from .fingerprint import N_VIEWS, PERMUTATIONS
from .grouping import group
from .library import Library
from .links import MIN_COPIED_SHARE, SAME_NOTES, Links, certain, judge, merged, only

# The first round finds each piece's nearest. The later ones look only outside its family so far,
# so that a crowd of close copies cannot hide a more distant relative.
PARTNERS_BY_ROUND = (4, 4, 4)
MIN_PAIRS_PER_TASK, MAX_PAIRS_PER_TASK = 500, 4000


def sharing(rows: np.ndarray, keys: np.ndarray, kind: int) -> Links:
    """Link each row to the least row with the same key."""
    order = np.lexsort((rows, keys))
    rows, keys = rows[order], keys[order]
    first = rows[np.searchsorted(keys, keys)]
    pairs = np.unique(np.column_stack([rows, first])[rows != first], axis=0)
    return certain(pairs[:, 0], pairs[:, 1], kind)


def same_notes(library: Library) -> Links:
    return sharing(np.arange(len(library)), library.notes_hash, SAME_NOTES)


def find_links(
    library: Library,
    queries: np.ndarray,
    groups: np.ndarray,
    known: Links,
    workers: Workers,
    rounds: tuple[int, ...] = PARTNERS_BY_ROUND,
) -> Links:
    """Links, besides the `known` ones, from the `queries` to rows outside their own `groups`."""
    n = len(library)
    found = only(known, np.zeros(len(known.a), bool))
    if len(queries) == 0:
        return found
    n_sections = np.diff(library.section_starts)
    owners = np.repeat(np.arange(n), n_sections)
    sizes = (library.n_shingles // n_sections[:, None])[owners]
    queries = np.flatnonzero(np.isin(owners, queries))
    asked, tried = np.arange(len(queries)), np.zeros(0, np.int64)
    with progress("Finding relatives") as advance:
        index = build_index(library.sketches, queries)
        for most in rounds:
            pairs, asked = propose(
                library.sketches, sizes, index, queries, asked, groups[owners], most
            )
            pairs, tried = _untried(pairs._replace(a=owners[pairs.a], b=owners[pairs.b]), tried, n)
            if len(pairs.a) == 0:
                break
            library.fetch_traces(np.append(pairs.a, pairs.b), workers)
            parts = []
            for part in workers.map(_compare, _tasks(library, pairs, workers.n_slots)):
                parts.append(part)
                advance(len(part.semitones), "pairs compared")
            overlaps = Overlaps(*(np.concatenate(column) for column in zip(*parts, strict=True)))
            _estimate_purged(library, pairs, overlaps)
            found = merged(found, judge(pairs, overlaps, library.n_shingles))
            groups = group(n, merged(known, found))[0]
    return found


def _estimate_purged(library: Library, pairs: Candidates, overlaps: Overlaps) -> None:
    """A purged piece has only its sketch left. What is very like it is taken for a copy."""
    lengths = library.trace_at[:, 1]
    which = np.flatnonzero((lengths[pairs.a] == 0) | (lengths[pairs.b] == 0))
    a, b = pairs.a[which], pairs.b[which]
    agree = np.array(
        [
            library.sections(x).min(0) == library.sections(y).min(0)
            for x, y in zip(a, b, strict=True)
        ]
    )
    jaccard = agree.reshape(len(which), N_VIEWS, PERMUTATIONS).mean(axis=2)
    n_a, n_b = library.n_shingles[a], library.n_shingles[b]
    shared = np.minimum((n_a + n_b) * jaccard / (1 + jaccard), np.minimum(n_a, n_b))
    overlaps.shared[which], overlaps.spread[which] = shared, 0
    overlaps.copied[which] = shared * (shared >= MIN_COPIED_SHARE * np.minimum(n_a, n_b))


def _untried(pairs: Candidates, tried: np.ndarray, n: int) -> tuple[Candidates, np.ndarray]:
    """Each pair once, although both of its pieces may have proposed it."""
    keys = np.minimum(pairs.a, pairs.b) * n + np.maximum(pairs.a, pairs.b)
    all_tried, first = np.unique(np.append(tried, keys), return_index=True)
    fresh = np.sort(first[first >= len(tried)]) - len(tried)
    return Candidates(*(column[fresh] for column in pairs)), all_tried


def _tasks(library: Library, pairs: Candidates, n_slots: int) -> Iterator[tuple[np.ndarray, ...]]:
    size = np.clip(len(pairs.a) // (8 * n_slots), MIN_PAIRS_PER_TASK, MAX_PAIRS_PER_TASK)
    for first in range(0, len(pairs.a), size):
        ends = np.append(pairs.a[first : first + size], pairs.b[first : first + size])
        rows, ends = np.unique(ends, return_inverse=True)
        yield *library.traces(rows), library.n_shingles[rows], *np.split(ends, 2)


def _compare(task: tuple[np.ndarray, ...]) -> Overlaps:
    return compare(*task)
