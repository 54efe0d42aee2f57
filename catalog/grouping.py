"""Links into groups, by union-find, with a guard against chains of weak links."""

import numpy as np

from ..support.jit import kernel
from .links import MIN_RELATIVE_SCORE, RELATIVE, Links

# Large groups give chance more pairs to work on, so the bar for joining them rises with the
# number of pairs, up to a score that unrelated pieces do not reach.
FREE_PAIRS = 400
SAFE_SCORE = 0.2
NO_PAIRS = np.zeros((0, 2), np.int64)


def group(n: int, links: Links, apart: np.ndarray = NO_PAIRS) -> tuple[np.ndarray, np.ndarray]:
    """Each item's group, named by its least member, and which of the links lie within a group.

    The surest links go first, and none may bring together a pair of rows in `apart`.
    """
    sureness = np.where(links.kind == RELATIVE, links.score, 1 + links.score)
    order = np.lexsort((links.b, links.a, -sureness))
    groups = np.arange(n)
    _unite(groups, links.a[order], links.b[order], sureness[order], apart)
    return groups, groups[links.a] == groups[links.b]


@kernel
def _root(parents: np.ndarray, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _unite(
    parents: np.ndarray, a: np.ndarray, b: np.ndarray, sureness: np.ndarray, apart: np.ndarray
) -> None:
    sizes = np.ones(len(parents), np.int64)
    for link in range(len(a)):
        x, y = _root(parents, a[link]), _root(parents, b[link])
        low, high = min(x, y), max(x, y)
        crowding = sizes[low] * sizes[high] / FREE_PAIRS
        allowed = low != high and (
            crowding <= 1 or sureness[link] >= min(SAFE_SCORE, MIN_RELATIVE_SCORE * crowding**0.25)
        )
        for pair in range(len(apart) if allowed else 0):
            x, y = _root(parents, apart[pair, 0]), _root(parents, apart[pair, 1])
            allowed &= min(x, y) != low or max(x, y) != high
        if allowed:
            parents[high] = low
            sizes[low] += sizes[high]
    for item in range(len(parents)):
        parents[item] = parents[parents[item]]
