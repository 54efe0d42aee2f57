"""The links that the sound shows: words in common propose a pair and an offset, and bits verify it."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ..music.piece import starts_of
from ..support.parallel import Workers
from ..support.progress import progress
from .audio_prints import SILENT, WORDS_PER_S, n_shared_words
from .contents import words_from
from .lake import Lake
from .links import COPY, EXCERPT, RELATIVE, Links, certain, merged
from .piece_ids import Places

NEW_WORDS_AT_ONCE = 8 << 20  # about 50 hours, which are compared with the whole lake in one pass
MOST_ALIKE = 64  # places tried for one word
MIN_VOTES, MOST_OFFSETS = 2, 4
MIN_SHARED_S, MIN_OVERLAP_S = 3, 15
MIN_COPIED_SHARE, MIN_INSIDE_SHARE, MIN_OVERLAP_SHARE = 0.9, 0.7, 0.25


class Prints(NamedTuple):
    rows: np.ndarray  # in the library
    words: np.ndarray
    starts: np.ndarray

    def of(self, i: int) -> np.ndarray:
        return self.words[self.starts[i] : self.starts[i + 1]]


def audio_links(
    lake: Lake, places: Places, recordings: np.ndarray, is_new: np.ndarray, pool: Workers
) -> Links:
    """Between the new recordings and all of them. `recordings` are rows of the library."""
    found, files = [certain(recordings[:0], recordings[:0], COPY)], places.by_file(recordings)
    with progress("Comparing recordings", int(is_new[recordings].sum()) * len(files)) as advance:
        for new in _batches(lake, places.by_file(recordings[is_new[recordings]])):
            order = np.argsort(new.words, kind="stable")
            for links in pool.map(partial(_links, lake, new, order, is_new), files):
                found.append(links)
                advance(len(new.rows))
    return merged(*found)


def _read(lake: Lake, task: tuple[str, np.ndarray, np.ndarray]) -> Prints:
    name, theirs, ours = task
    return Prints(ours, *words_from(lake.read("contents", name, ["audio_print"])[0].take(theirs)))


def _batches(lake: Lake, tasks: list[tuple[str, np.ndarray, np.ndarray]]) -> Iterator[Prints]:
    batch: list[Prints] = []
    for task in tasks:
        batch.append(_read(lake, task))
        if task is tasks[-1] or sum(len(part.words) for part in batch) >= NEW_WORDS_AT_ONCE:
            rows, words = (np.concatenate([part[i] for part in batch]) for i in (0, 1))
            yield Prints(rows, words, starts_of(np.concatenate([np.diff(p.starts) for p in batch])))
            batch = []


def _links(
    lake: Lake,
    new: Prints,
    order: np.ndarray,
    is_new: np.ndarray,
    task: tuple[str, np.ndarray, np.ndarray],
) -> Links:
    stored, rows = _read(lake, task), []
    for (i, j), offsets in _proposals(new, order, stored, is_new).items():
        a, b = new.of(i), stored.of(j)
        shared = max(n_shared_words(a, b, offset) for offset in offsets)
        (shorter, row_a), (longer, row_b) = sorted(
            [(np.count_nonzero(a), new.rows[i]), (np.count_nonzero(b), stored.rows[j])]
        )
        if shared >= MIN_COPIED_SHARE * longer:
            rows.append((row_a, row_b, COPY, shared / longer))
        elif shared >= max(MIN_INSIDE_SHARE * shorter, MIN_SHARED_S * WORDS_PER_S):
            rows.append((row_a, row_b, EXCERPT, shared / shorter))
        elif shared >= max(MIN_OVERLAP_SHARE * shorter, MIN_OVERLAP_S * WORDS_PER_S):
            rows.append((row_a, row_b, RELATIVE, shared / shorter))
    a, b, kind, score = np.array(rows).reshape(-1, 4).T
    return certain(a, b, kind.astype(np.int8))._replace(score=score.astype(np.float32))


def _proposals(
    new: Prints, order: np.ndarray, stored: Prints, is_new: np.ndarray
) -> dict[tuple[int, int], list[int]]:
    """For pairs of a new and a stored print, the offsets at which most words are equal."""
    heard = np.flatnonzero(stored.words != SILENT)
    heard = heard[np.argsort(stored.words[heard])]  # in order, the searches stay in the cache
    first, stop = (
        np.searchsorted(new.words, stored.words[heard], side, order) for side in ("left", "right")
    )
    counts = np.minimum(stop - first, MOST_ALIKE)
    theirs = np.repeat(heard, counts)
    ours = order[np.repeat(first - starts_of(counts)[:-1], counts) + np.arange(len(theirs))]
    i, j = (
        np.searchsorted(new.starts, ours, "right") - 1,
        np.searchsorted(stored.starts, theirs, "right") - 1,
    )
    hits = np.column_stack([i, j, (theirs - stored.starts[j]) - (ours - new.starts[i])])
    hits = hits[~is_new[stored.rows[j]] | (new.rows[i] < stored.rows[j])]  # each pair once
    # A trim that falls between two frames divides its votes between neighbouring offsets.
    hits, votes = np.unique(hits, axis=0, return_counts=True)
    is_next = np.append((np.diff(hits, axis=0) == [0, 0, 1]).all(axis=1), False)[: len(hits)]
    is_likely = votes + is_next * np.roll(votes, -1) >= MIN_VOTES
    proposals: dict[tuple[int, int], list[int]] = {}
    for i, j, offset in hits[is_likely][np.argsort(-votes[is_likely], kind="stable")].tolist():
        offsets = proposals.setdefault((i, j), [])
        offsets += [offset] * (len(offsets) < MOST_OFFSETS)
    return proposals
