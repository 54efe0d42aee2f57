"""The best sequence of states through frames of scores, and other small tools for such frames."""

import numpy as np

from ..support.jit import kernel


def best_path(scores: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Viterbi, for log scores of (frames, states) and of moves (from, to). A frame is a beat."""
    came_from, totals = np.zeros(scores.shape, np.int16), scores[0]
    for frame in range(1, len(scores)):
        ways = totals[:, None] + moves
        came_from[frame], totals = ways.argmax(0), ways.max(0) + scores[frame]
    path = [int(totals.argmax())]
    for frame in range(len(scores) - 1, 0, -1):
        path.append(came_from.item(frame, path[-1]))
    return np.array(path[::-1])


def steadiest_path(scores: np.ndarray, change_costs: np.ndarray) -> np.ndarray:
    """The same, in linear time, where any change of state into a frame has that frame's cost."""
    return _steadiest(np.ascontiguousarray(scores), np.asarray(change_costs, float))


@kernel
def _steadiest(scores: np.ndarray, change_costs: np.ndarray) -> np.ndarray:
    n, n_states = scores.shape
    totals, leaders = np.zeros(n_states), np.zeros(n, np.int64)
    has_changed, best = np.zeros((n, n_states), np.bool_), -np.inf
    for step in range(n):
        changed = best - change_costs[step]
        for state in range(n_states):
            has_changed[step, state] = totals[state] < changed
            totals[state] = max(totals[state], changed) + scores[step, state]
        best = totals[0]
        for state in range(n_states):
            if totals[state] > best:
                best, leaders[step] = totals[state], state
    path = leaders.copy()
    for step in range(n - 1, 0, -1):
        path[step - 1] = leaders[step - 1] if has_changed[step, path[step]] else path[step]
    return path


def runs(path: np.ndarray) -> list[tuple[int, int, int]]:
    """The start, end and state of each stretch in one state."""
    starts = [0, *(np.flatnonzero(np.diff(path)) + 1).tolist()]
    ends = [*starts[1:], len(path)]
    return [(start, end, int(path[start])) for start, end in zip(starts, ends, strict=True)]


def nearest(events_s: np.ndarray, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each time, the nearest of the rising events and how far away it is."""
    if not len(events_s):
        return np.zeros(len(times_s), int), np.full(len(times_s), np.inf)
    places = np.searchsorted((events_s[1:] + events_s[:-1]) / 2, times_s)
    return places, np.abs(events_s[places] - times_s)
