"""The inside of a Gated DeltaNet layer as one pass on a CPU, and its gradient. It needs no torch.

`projected` has a row for each step: q, k, v and the output's gate, each of the model's width.
`gates` has a row too: each head's decay, then its writing strength.
"""

import math

import numpy as np

from ..support.jit import Int, inlined, lean
from ..support.lanes import N_LANES, Lanes, load, sigmoid, spread, store, total
from .sizes import CONVOLUTION_WIDTH, MEMORY_SIZE, NORM_FLOOR

assert MEMORY_SIZE == N_LANES
N_EARLIER = CONVOLUTION_WIDTH - 1
# What the forward pass keeps of a head's step, and the room that the backward pass works in.
Q, K, V, SURPRISE, READ = range(5)
D_READ, D_K, D_V = range(3)
N_KEPT, N_GRADIENTS = 5, 3


@inlined
def _convolved(projected: np.ndarray, taps: np.ndarray, step: int, column: int) -> Lanes:
    x = spread(0)
    for age in range(min(CONVOLUTION_WIDTH, step + 1)):
        x = x + load(taps, (N_EARLIER - age, column)) * load(projected, (step - age, column))
    return x


@lean
def remember(
    projected: np.ndarray,
    gates: np.ndarray,
    taps: np.ndarray,
    first: Int,
    memory: np.ndarray,
    kept: np.ndarray,
    out: np.ndarray,
) -> None:
    """The steps from `first` on; the rows of `projected` before it only feed the convolution."""
    n_heads, width = len(memory), out.shape[1]
    for head in range(n_heads):
        column = head * N_LANES
        for t in range(len(projected) - first):
            for part in range(3):
                x = _convolved(projected, taps, first + t, part * width + column)
                x = x * sigmoid(x)
                scale = 1 if part == V else 1 / math.sqrt(total(x * x) + NORM_FLOOR)
                store(kept, (head, t, part, 0), x * scale)
            decay, recalled = gates[t, head], spread(0)
            for i in range(N_LANES):
                recalled = recalled + load(memory, (head, i, 0)) * kept[head, t, K, i]
            surprise = load(kept, (head, t, V, 0)) - recalled * decay
            store(kept, (head, t, SURPRISE, 0), surprise)
            written, read = surprise * gates[t, n_heads + head], spread(0)
            for i in range(N_LANES):
                row = load(memory, (head, i, 0)) * decay + written * kept[head, t, K, i]
                store(memory, (head, i, 0), row)
                read = read + row * kept[head, t, Q, i]
            store(kept, (head, t, READ, 0), read)
            gate = load(projected, (first + t, 3 * width + column))
            scale = 1 / math.sqrt(total(read * read) / N_LANES + NORM_FLOOR)
            store(out, (t, column), read * scale * gate * sigmoid(gate))


@inlined
def _silu_slope(x: Lanes, opening: Lanes) -> Lanes:
    return opening * (1 + x * (1 - opening))


@lean
def gradients(
    projected: np.ndarray,
    gates: np.ndarray,
    taps: np.ndarray,
    kept: np.ndarray,
    d_out: np.ndarray,
    room: np.ndarray,
    memory: np.ndarray,
    d_projected: np.ndarray,
    d_gates: np.ndarray,
    d_taps: np.ndarray,
) -> None:
    """Of a sequence that began with an empty memory. No past memory is stored: a pass backwards
    carries its gradient, and a pass forwards builds it again. Decays get their logarithm's gradient."""
    n_heads, width = len(kept), d_out.shape[1]
    for head in range(n_heads):
        column, d_log_decay = head * N_LANES, 0.0
        memory[:] = 0
        for t in range(len(d_out) - 1, -1, -1):
            gate, read = load(projected, (t, 3 * width + column)), load(kept, (head, t, READ, 0))
            opening, d = sigmoid(gate), load(d_out, (t, column))
            scale = 1 / math.sqrt(total(read * read) / N_LANES + NORM_FLOOR)
            normed = read * scale
            store(d_projected, (t, 3 * width + column), d * normed * _silu_slope(gate, opening))
            d = d * gate * opening
            d_read = (d - normed * (total(d * normed) / N_LANES)) * scale
            store(room, (t, D_READ, 0), d_read)

            decay, strength, d_written = gates[t, head], gates[t, n_heads + head], spread(0)
            for i in range(N_LANES):
                row = load(memory, (i, 0)) + d_read * kept[head, t, Q, i]
                store(memory, (i, 0), row)
                d_written = d_written + row * kept[head, t, K, i]
            surprise, d_v = load(kept, (head, t, SURPRISE, 0)), d_written * strength
            written = surprise * strength
            store(room, (t, D_V, 0), d_v)
            for i in range(N_LANES):
                row = load(memory, (i, 0))
                room[t, D_K, i] = total(row * written)
                store(memory, (i, 0), (row - d_v * kept[head, t, K, i]) * decay)
            d_log_decay += total(read * d_read - d_v * load(kept, (head, t, V, 0)))
            d_gates[t, head], d_gates[t, n_heads + head] = d_log_decay, total(d_written * surprise)

        memory[:] = 0
        for t in range(len(d_out)):
            d_read, d_v = load(room, (t, D_READ, 0)), load(room, (t, D_V, 0))
            written = load(kept, (head, t, SURPRISE, 0)) * gates[t, n_heads + head]
            for i in range(N_LANES):
                row = load(memory, (i, 0)) * gates[t, head]
                room[t, D_K, i] -= total(row * d_v)
                row = row + written * kept[head, t, K, i]
                store(memory, (i, 0), row)
                room[t, Q, i] = total(row * d_read)  # in the place of D_READ, which is done with
            for part in range(3):
                at, d = part * width + column, load(room, (t, part, 0))
                x = _convolved(projected, taps, t, at)
                opening = sigmoid(x)
                if part != V:
                    unit = load(kept, (head, t, part, 0))
                    length = math.sqrt(total(x * opening * x * opening) + NORM_FLOOR)
                    d = (d - unit * total(d * unit)) * (1 / length)
                d = d * _silu_slope(x, opening)
                store(d_projected, (t, at), 0)
                for age in range(min(CONVOLUTION_WIDTH, t + 1)):
                    tap, row_at = (N_EARLIER - age, at), (t - age, at)
                    store(d_projected, row_at, load(d_projected, row_at) + d * load(taps, tap))
                    store(d_taps, tap, load(d_taps, tap) + d * load(projected, row_at))
