"""The beat tracker's two networks, run without torch: a layer, bidirectional LSTMs, and outputs.

The network "onsets" reads a row of cues for each onset, and "bars" reads one for each beat.
"""

from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ...support.arrays import read_arrays
from ...support.errors import NotelakeError
from ...support.jit import inlined, kernel

Weights = dict[str, np.ndarray]

WEIGHTS_FILE = "beats.npz"
FORMAT = 1
N_LAYERS = 2
N_PHASES = 12  # within a beat
N_PERIODS, SHORTEST_PERIOD_S, PERIODS_PER_OCTAVE = 24, 0.15, 5
# Which beat of what bar: two classes for bars of 2, then 3, then 4, and two for all other bars.
FIRST_PLACE = {2: 0, 3: 2, 4: 5}
OTHER_DOWNBEAT, OTHER_BEAT, N_PLACES = 9, 10, 11
# The outputs of "onsets". "bars" has only the first two kinds.
PLACE, IS_DOWNBEAT, IS_BEAT, IS_STEADY = slice(0, N_PLACES), 11, 12, 13
PHASE = slice(14, 14 + N_PHASES)
PERIOD = slice(PHASE.stop, PHASE.stop + N_PERIODS)
BLOCK, MARGIN = 4096, 96  # rows run at once, which bounds memory, and their context on each side


@cache
def shipped_weights() -> Weights:
    return load_weights(Path(__file__).parent / "data" / WEIGHTS_FILE)


def load_weights(path: str | Path) -> Weights:
    try:
        weights = {
            name: np.ascontiguousarray(a, np.float32) for name, a in read_arrays(path).items()
        }
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise NotelakeError(f"{path} cannot be read as a beat tracker: {error}") from error
    if "format" not in weights or weights["format"] != FORMAT:
        raise NotelakeError(f"{path} is not a beat tracker of format {FORMAT}. Fit it again.")
    return weights


def run(weights: Weights, network: str, cues: np.ndarray) -> np.ndarray:
    """A row of logits for each row of cues."""
    blocks = []
    for first in range(0, len(cues), BLOCK):
        margin = min(first, MARGIN)
        logits = _run_block(weights, network, cues[first - margin : first + BLOCK + MARGIN])
        blocks.append(logits[margin : margin + BLOCK])
    return np.concatenate(blocks)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    # The logits are too small to overflow, and a product sums short rows much faster than `sum`.
    totals = np.exp(logits) @ np.ones(logits.shape[1], np.float32)
    return logits - np.log(totals)[:, None]


def _run_block(weights: Weights, network: str, cues: np.ndarray) -> np.ndarray:
    rows = np.maximum(cues @ weights[f"{network}.in"] + weights[f"{network}.in_bias"], 0)
    for layer in range(N_LAYERS):
        name = f"{network}.{layer}"
        rows = _lstm(rows @ weights[f"{name}.in"], weights[f"{name}.bias"], weights[f"{name}.loop"])
    return rows @ weights[f"{network}.out"] + weights[f"{network}.out_bias"]


@inlined
def _tanh(x: np.float32) -> np.float32:
    """Within 0.0001. Unlike the C library's, it compiles to vector instructions."""
    x = min(max(x, np.float32(-4.97)), np.float32(4.97))
    s = x * x
    above = np.float32(135135) + s * (np.float32(17325) + s * (np.float32(378) + s))
    below = np.float32(135135) + s * (
        np.float32(62370) + s * (np.float32(3150) + np.float32(28) * s)
    )
    return x * above / below


@inlined
def _gate(x: np.float32) -> np.float32:
    return np.float32(0.5) + np.float32(0.5) * _tanh(np.float32(0.5) * x)


@kernel
def _lstm(inputs: np.ndarray, bias: np.ndarray, loop: np.ndarray) -> np.ndarray:
    """Forwards and backwards, side by side. The gates are in torch's order."""
    n, width = len(inputs), loop.shape[1]
    out, gates = np.empty((n, 2 * width), np.float32), np.empty(4 * width, np.float32)
    for side in range(2):
        hidden, cell = np.zeros(width, np.float32), np.zeros(width, np.float32)
        for step in range(n):
            i = n - 1 - step if side else step
            given, state = inputs[i, 4 * width * side :], out[i, width * side :]
            for g in range(4 * width):
                gates[g] = given[g] + bias[side, g]
            for j in range(0, width, 4):  # four rows at once spare loads and stores of the gates
                a, b, c, d = hidden[j], hidden[j + 1], hidden[j + 2], hidden[j + 3]
                wa, wb = loop[side, j], loop[side, j + 1]
                wc, wd = loop[side, j + 2], loop[side, j + 3]
                for g in range(4 * width):
                    gates[g] += (a * wa[g] + b * wb[g]) + (c * wc[g] + d * wd[g])
            forget, news, show = gates[width:], gates[2 * width :], gates[3 * width :]
            for j in range(width):
                cell[j] = _gate(forget[j]) * cell[j] + _gate(gates[j]) * _tanh(news[j])
            for j in range(width):
                hidden[j] = _gate(show[j]) * _tanh(cell[j])
            for j in range(width):
                state[j] = hidden[j]
    return out
