"""Matrices packed for decoding on a CPU, where the time goes into reading them. It needs no torch.

Weights are 16-bit integers with a scale for each output: half the bytes, and exact to 0.002%.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..support.jit import Int, lean
from ..support.lanes import N_LANES, load, spread, store

Layer = tuple[np.ndarray, np.ndarray | None]  # a matrix of outputs by inputs, and its bias
FIRST_WEIGHT, FIRST_OUTPUT, N_INPUTS, N_OUTPUTS = range(4)


class Packed(NamedTuple):
    weights: np.ndarray  # for each N_LANES outputs of each matrix, a row for each input
    scales: np.ndarray
    biases: np.ndarray
    table: np.ndarray  # a row for each matrix


def pack(layers: Sequence[Layer]) -> Packed:
    n_inputs = np.array([matrix.shape[1] for matrix, _ in layers])
    n_outputs = np.array([len(matrix) + -len(matrix) % N_LANES for matrix, _ in layers])
    weight_starts, starts = (
        np.cumsum([0, *n]) for n in (n_inputs * n_outputs // N_LANES, n_outputs)
    )
    packed = Packed(
        np.empty((weight_starts[-1], N_LANES), np.int16),
        *np.zeros((2, starts[-1]), np.float32),  # type: ignore[call-arg]
        np.column_stack([weight_starts[:-1], starts[:-1], n_inputs, n_outputs]),  # type: ignore[call-arg]
    )
    for i, (matrix, bias) in enumerate(layers):
        padded = np.zeros((n_outputs[i], n_inputs[i]), np.float32)
        padded[: len(matrix)] = matrix
        scales = np.maximum(np.abs(padded).max(1), 1e-20) / np.iinfo(np.int16).max
        whole = np.rint(padded / scales[:, None]).reshape(-1, N_LANES, n_inputs[i])
        packed.weights[weight_starts[i] : weight_starts[i + 1]] = whole.mT.reshape(-1, N_LANES)
        packed.scales[starts[i] : starts[i + 1]] = scales
        packed.biases[starts[i] : starts[i] + len(matrix)] = 0 if bias is None else bias
    return packed


@lean
def multiply(packed: Packed, matrix: Int, x: np.ndarray, out: np.ndarray) -> None:
    """Each row of `x` into the start of that row of `out`. Two rows share each reading of a weight."""
    weights, about = packed.weights, packed.table[matrix]
    for output in range(0, about[N_OUTPUTS], N_LANES):
        first = about[FIRST_WEIGHT] + output // N_LANES * about[N_INPUTS]
        at = (about[FIRST_OUTPUT] + output,)
        for row in range(0, len(x), 2):
            a, b, own, following = spread(0), spread(0), x[row], x[min(row + 1, len(x) - 1)]
            if row + 1 < len(x):
                for i in range(about[N_INPUTS]):
                    lanes = load(weights, (first + i, 0))
                    a, b = a + lanes * own[i], b + lanes * following[i]
                store(out, (row + 1, output), b * load(packed.scales, at) + load(packed.biases, at))
            else:
                for i in range(about[N_INPUTS]):
                    a = a + load(weights, (first + i, 0)) * own[i]
            store(out, (row, output), a * load(packed.scales, at) + load(packed.biases, at))
