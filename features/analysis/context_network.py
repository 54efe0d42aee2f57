"""The small network behind chords and form, in NumPy, and the file that holds their weights.

It runs along time, and treats each of some lanes alike: the twelve roots for chords, so that
what it knows of one key it knows of all, and a single lane for form.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from ...support.arrays import read_arrays

WEIGHTS_FILE = "harmony_and_form.npz"
DILATIONS = {"chords": (1, 2, 4), "form": (1, 2, 4, 8, 4, 1)}
STEPS_AT_ONCE = 512  # so that the work stays in the processor's cache

Weights = Mapping[str, np.ndarray]


@cache
def shipped_weights() -> Weights:
    return read_arrays(Path(__file__).parent / "data" / WEIGHTS_FILE)


def run_network(weights: Weights, name: str, features: np.ndarray) -> np.ndarray:
    """From steps by features to steps by lanes by outputs."""
    reach, parts = sum(DILATIONS[name]), []
    for first in range(0, len(features), STEPS_AT_ONCE):
        before = min(first, reach)
        outputs = _run(weights, name, features[first - before : first + STEPS_AT_ONCE + reach])
        parts.append(outputs[before : before + STEPS_AT_ONCE])
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _run(weights: Weights, name: str, features: np.ndarray) -> np.ndarray:
    n_steps, width = len(features), len(weights[f"{name}_out"])
    state = features @ weights[f"{name}_in"]
    state += weights[f"{name}_in_bias"]
    state = state.reshape(-1, width)
    zeros = np.zeros(state.shape, state.dtype)  # quicker to compare with than a scalar
    np.maximum(state, zeros, out=state)
    n_lanes = len(state) // n_steps
    for dilation, (earlier, own, later, shared), bias in zip(
        DILATIONS[name], weights[f"{name}_taps"], weights[f"{name}_bias"], strict=True
    ):
        rows, change = dilation * n_lanes, state @ own
        change[rows:] += state[:-rows] @ earlier
        change[:-rows] += state[rows:] @ later
        by_lane = np.ascontiguousarray(state.reshape(n_steps, n_lanes, width).swapaxes(0, 1))
        strongest = by_lane.max(axis=0)
        change.reshape(n_steps, n_lanes, width)[:] += (strongest @ shared + bias)[:, None]
        state += np.maximum(change, zeros, out=change)
    outputs = (state @ weights[f"{name}_out"]).reshape(n_steps, n_lanes, -1)
    outputs += weights[f"{name}_out_bias"]
    return outputs
