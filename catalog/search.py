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
from .links import (
    EXCERPT,
    MIN_COPIED_SHARE,
    RELATIVE,
    SAME_NOTES,
    Links,
    certain,
    judge,
    merged,
    only,
)

FIRST_PARTNERS, MOST_PARTNERS = 4, 256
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


class Search:
    """Rounds of search from some rows of a library. No pair is compared twice."""

    def __init__(self, library: Library, rows: np.ndarray, workers: Workers) -> None:
        self.library, self.workers = library, workers
        n_sections = np.diff(library.section_starts)
        self.owners = np.repeat(np.arange(len(library)), n_sections)
        self.sizes = (library.n_shingles // n_sections[:, None])[self.owners]
        self.queries = np.flatnonzero(np.isin(self.owners, rows))
        self.index = build_index(library.sketches, self.queries)
        self.tried = np.zeros(0, np.int64)

    def round(
        self, groups: np.ndarray, most: int, asked: np.ndarray | None = None
    ) -> tuple[Links, np.ndarray]:
        """Links from the `asked` queries to rows outside their group, and those that had more to try."""
        library, owners = self.library, self.owners
        asked = np.arange(len(self.queries)) if asked is None else asked
        pairs, crowded = propose(
            library.sketches, self.sizes, self.index, self.queries, asked, groups[owners], most
        )
        pairs = pairs._replace(a=owners[pairs.a], b=owners[pairs.b])
        pairs, self.tried = _untried(pairs, self.tried, len(library))
        if len(pairs.a) == 0:
            return certain(pairs.a, pairs.b, SAME_NOTES), crowded
        library.fetch_traces(np.append(pairs.a, pairs.b), self.workers)
        parts = []
        with progress("Comparing pieces", len(pairs.a)) as advance:
            for part in self.workers.map(_compare, _tasks(library, pairs, self.workers.n_slots)):
                parts.append(part)
                advance(len(part.semitones))
        overlaps = Overlaps(*(np.concatenate(column) for column in zip(*parts, strict=True)))
        _estimate_purged(library, pairs, overlaps)
        return judge(pairs, overlaps, library.n_shingles, library.trace_at[:, 1]), crowded

    def among(self, asked: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return asked[np.isin(self.owners[self.queries[asked]], rows)]


def add_links(library: Library, rows: np.ndarray, links: Links, workers: Workers) -> Links:
    """The `links`, with those of the new `rows`.

    The first round finds each piece's nearest. So that a crowd of those hides nothing, a piece then
    looks past what it is already linked to, for as long as it finds more: first for further
    excerpts of itself, which must all share its tier, then for relatives outside its family.
    """
    if len(rows) == 0:
        return links
    search, n = Search(library, rows, workers), len(library)
    found, crowded = search.round(
        group(n, only(links, links.kind == SAME_NOTES))[0], FIRST_PARTNERS
    )
    links = merged(links, found)
    with_excerpts = search.among(crowded, found.b[found.kind == EXCERPT])
    for loosest, asked in ((EXCERPT, with_excerpts), (RELATIVE, crowded)):
        most = FIRST_PARTNERS
        while len(asked):
            groups = group(n, only(links, links.kind <= loosest))[0]
            found, asked = search.round(groups, most, asked)
            links, gained = merged(links, found), only(found, found.kind <= loosest)
            asked, most = (
                search.among(asked, np.append(gained.a, gained.b)),
                min(2 * most, MOST_PARTNERS),
            )
    return links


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
