"""The order in which a song's frames are made, a window at a time (the paper's section 3.4)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....features.sag.conditions import N_FRAMES

# Of a window: what is given before the new frames, and after them if that exists already.
LEAST_LEAD, LEAST_TAIL = 1 / 4, 1 / 8


class Pass(NamedTuple):
    section: int
    first: int  # the window's first frame
    made: range  # the frames that are kept of it


def passes(
    spans: Sequence[range], labels: Sequence[str], due: Sequence[bool], n: int
) -> list[Pass]:
    """The first verse, then backwards to the start, then onwards. A window has `n` frames."""
    total = spans[-1].stop
    known = np.repeat(np.logical_not(due), [len(span) for span in spans])
    opening = min(range(len(spans)), key=lambda i: (labels[i] != "verse", labels[i] == "intro"))
    # A model of whole windows has seen them run past the end. One of crops has not.
    last_first = total if n == N_FRAMES else max(total - n, 0)
    found = []
    for i in filter(due.__getitem__, [*range(opening, -1, -1), *range(opening + 1, len(spans))]):
        span = spans[i]
        if i >= opening:
            steps = list(_onwards(span, spans[max(i - 1, 0)].start, known, n))
        else:
            mirrored = _onwards(_mirrored(span, total), total - spans[i + 1].stop, known[::-1], n)
            steps = [(total - first - n, _mirrored(made, total)) for first, made in mirrored]
        found += [Pass(i, min(max(first, 0), last_first), made) for first, made in steps]
        known[span.start : span.stop] = True
    return found


def _onwards(span: range, anchor: int, known: np.ndarray, n: int) -> Iterator[tuple[int, range]]:
    """A window starts with the section before, at `anchor`, or as near to that as leaves room."""
    tail = int(n * LEAST_TAIL) * bool(known[span.stop : span.stop + 1].any())
    at = span.start
    while at < span.stop:
        first = at
        if at > span.start or known[max(at - 1, 0) : at].any():
            first = max(min(max(anchor, span.stop + tail - n), at - int(n * LEAST_LEAD)), 0)
        stop = min(span.stop, first + n - tail)
        yield first, range(at, stop)
        at = stop


def _mirrored(span: range, total: int) -> range:
    return range(total - span.stop, total - span.start)
