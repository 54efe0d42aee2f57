"""The best sequence of states through frames of scores."""

import numpy as np

from ...support.jit import kernel


@kernel
def best_path(scores: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Viterbi, for log scores of (frames, states) and of moves (from, to)."""
    n_frames, n_states = scores.shape
    came_from = np.zeros((n_frames, n_states), np.int16)
    totals = scores[0].copy()
    for frame in range(1, n_frames):
        best = np.full(n_states, -np.inf)
        for before in range(n_states):
            for state in range(n_states):
                total = totals[before] + moves[before, state]
                if total > best[state]:
                    best[state], came_from[frame, state] = total, before
        totals = best + scores[frame]
    path = np.full(n_frames, totals.argmax())
    for frame in range(n_frames - 1, 0, -1):
        path[frame - 1] = came_from[frame, path[frame]]
    return path


@kernel
def steadiest_path(scores: np.ndarray, change_costs: np.ndarray) -> np.ndarray:
    """The same, in linear time, where any change of state into a frame has that frame's cost."""
    n_frames, n_states = scores.shape
    came_from = np.zeros((n_frames, n_states), np.int16)
    totals = scores[0].copy()
    for frame in range(1, n_frames):
        leader = totals.argmax()
        changed = totals[leader] - change_costs[frame]
        for state in range(n_states):
            came_from[frame, state] = state if totals[state] >= changed else leader
            totals[state] = max(totals[state], changed) + scores[frame, state]
    path = np.full(n_frames, totals.argmax())
    for frame in range(n_frames - 1, 0, -1):
        path[frame - 1] = came_from[frame, path[frame]]
    return path


def runs(path: np.ndarray) -> list[tuple[int, int, int]]:
    """The start, end and state of each stretch in one state."""
    starts = [0, *(np.flatnonzero(np.diff(path)) + 1).tolist()]
    ends = [*starts[1:], len(path)]
    return [(start, end, int(path[start])) for start, end in zip(starts, ends, strict=True)]
