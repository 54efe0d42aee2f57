"""A figure that comes again tends to fall in the same way against the beat.

So what the network says of each time is averaged over all of them, and a passage that is plain once
settles the times when it is blurred. A figure is a few intervals of the lowest or the highest notes.
"""

import numpy as np

from ...support.jit import kernel
from .onsets import HIGHEST, LOWEST

N_INTERVALS = 4
SHARED_AT = (0, 2, 4)  # the onsets of a figure that take part
SHORTEST_RETURN, MOST_HASTY = 6, 0.25  # in onsets: scales and trills come back sooner, in any phase
WEIGHT, MOST_TIMES = 0.4, 12  # what each time counts for, against the onset's own word


def shared_by_repeats(logits: np.ndarray, cues: np.ndarray) -> np.ndarray:
    if len(logits) <= N_INTERVALS:
        return logits
    totals, weights = logits.copy(), np.ones(len(logits), np.float32)
    for voice in (LOWEST, HIGHEST):
        pitch = np.rint(12 * cues[:, voice]).astype(np.int64)
        keys = np.convolve(pitch[1:] - pitch[:-1], 256 ** np.arange(N_INTERVALS), "valid")
        _add_figures(keys, np.argsort(keys, kind="stable"), logits, totals, weights)
    totals /= weights[:, None]
    return totals


@kernel
def _add_figures(
    keys: np.ndarray, order: np.ndarray, logits: np.ndarray, totals: np.ndarray, weights: np.ndarray
) -> None:
    """`keys` name the figure that begins at each onset, and `order` brings its times together."""
    summed, stop = np.zeros(logits.shape[1], np.float32), 0
    while stop < len(order):
        first, n_hasty = stop, 0
        stop += 1
        while stop < len(order) and keys[order[stop]] == keys[order[first]]:
            n_hasty += order[stop] - order[stop - 1] < SHORTEST_RETURN
            stop += 1
        n_times = stop - first
        if n_times == 1 or n_hasty > MOST_HASTY * n_times:
            continue
        weight = np.float32(WEIGHT * min(n_times, MOST_TIMES))
        share = weight / np.float32(n_times)
        for place in SHARED_AT:
            summed[:] = 0
            for time in range(first, stop):
                i = order[time] + place
                for k in range(len(summed)):
                    summed[k] += share * logits[i, k]
            for time in range(first, stop):
                i = order[time] + place
                weights[i] += weight
                for k in range(len(summed)):
                    totals[i, k] += summed[k]
