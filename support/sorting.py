"""Compiled sorting for keys that are already in order, or nearly so."""

import numpy as np

from .jit import kernel


@kernel
def merge_runs(keys: np.ndarray, spare: np.ndarray) -> None:
    """Sort `keys` in place by merging its ascending runs. `spare` is at least as long."""
    n = len(keys)
    bounds = np.empty(n + 2, np.int64)
    bounds[0], n_runs = 0, 0
    for i in range(1, n + 1):
        if i == n or keys[i] < keys[i - 1]:
            n_runs += 1
            bounds[n_runs] = i
    while n_runs > 1:
        for run in range(0, n_runs - 1, 2):
            out, right, stop = bounds[run], bounds[run + 1], bounds[run + 2]
            left, n_left = 0, right - out
            for i in range(n_left):
                spare[i] = keys[out + i]
            while left < n_left and right < stop:
                a, b = spare[left], keys[right]
                keys[out] = min(a, b)
                left += a <= b
                right += a > b
                out += 1
            for i in range(left, n_left):
                keys[out + i - left] = spare[i]
            bounds[run // 2 + 1] = stop
        n_runs = (n_runs + 1) // 2
        bounds[n_runs] = n
