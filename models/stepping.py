"""The backbone a step at a time, with what it remembers cached. It runs on a CPU without torch."""

import math
from typing import NamedTuple

import numpy as np

from ..support.jit import lean
from ..support.lanes import N_LANES, load, sigmoid, spread, store, total
from .delta_kernels import N_EARLIER, N_KEPT, remember
from .packed import N_INPUTS, N_OUTPUTS, Layer, Packed, multiply, pack
from .sizes import (
    CONVOLUTION_WIDTH,
    HEAD_SIZE,
    N_EVENTS,
    N_PLANNED,
    N_SPANS,
    N_TURNING,
    NORM_FLOOR,
    PERIODS,
    PLANNED,
    STARTS,
    STOPS,
    BackboneSize,
)

N_SLOTS = N_EVENTS + N_SPANS + N_PLANNED
MIXER_IN, MIXER_OUT, FEED_IN, FEED_OUT, PER_BLOCK = range(5)
SPEEDS = math.tau / np.array(PERIODS)
assert HEAD_SIZE == 2 * N_LANES == 4 * N_TURNING


class Stack(NamedTuple):
    layers: Packed
    attention_of: np.ndarray  # each block's number among those with attention, or -1
    taps: np.ndarray
    rates: np.ndarray
    slots: np.ndarray


class Cache(NamedTuple):
    """The first five have a row for each sequence. The rest is room to work in."""

    recent: np.ndarray
    memories: np.ndarray
    events: np.ndarray  # keys and values
    sums: np.ndarray  # of the events before each
    bars: np.ndarray
    gates: np.ndarray
    kept: np.ndarray
    listed: np.ndarray
    scores: np.ndarray


def stack_of(weights: dict[str, np.ndarray], size: BackboneSize) -> Stack:
    """`weights` are named as a Backbone's."""
    n_heads, layers, slots = size.width // N_LANES, [], []
    taps = np.zeros((size.n_blocks, CONVOLUTION_WIDTH, 3 * size.width), np.float32)
    rates = np.zeros((size.n_blocks, n_heads), np.float32)
    for i in range(size.n_blocks):
        own = within(weights, f"blocks.{i}")
        if size.has_attention(i):
            slots.append(own["mixer.slots.weight"])
        else:
            taps[i].flat, rates[i] = own["mixer.taps"], np.exp(own["mixer.log_rate"])
        mixer = ("query", "key_value") if size.has_attention(i) else ("project", "gates")
        for names in ([f"mixer.{name}" for name in mixer], ["mixer.out"], ["gate", "up"], ["down"]):
            layers.append(layer_of(own, *names))
    is_attention = np.array([*map(size.has_attention, range(size.n_blocks))])
    attention_of = np.where(is_attention, is_attention.cumsum() - 1, -1)
    return Stack(pack(layers), attention_of, taps, rates, np.array(slots, np.float32))


def within(weights: dict[str, np.ndarray], module: str) -> dict[str, np.ndarray]:
    named = (name for name in weights if name.startswith(f"{module}."))
    return {name[len(module) + 1 :]: weights[name].astype(np.float32, copy=False) for name in named}


def layer_of(weights: dict[str, np.ndarray], *names: str) -> Layer:
    """Linear layers of the same input, as one."""
    matrices = [weights[f"{name}.weight"] for name in names]
    biases = [
        weights.get(f"{name}.bias", np.zeros(len(weights[f"{name}.weight"]))) for name in names
    ]
    return np.concatenate(matrices), np.concatenate(biases)


def new_cache(stack: Stack, size: BackboneSize, n_steps: int, bars: list[np.ndarray]) -> Cache:
    """For as many sequences as there are arrays of embedded `bars`."""
    n, n_heads, shared = len(bars), size.width // N_LANES, 2 * size.n_groups * HEAD_SIZE
    shapes = (
        (n, size.n_blocks, CONVOLUTION_WIDTH, 4 * size.width),
        (n, size.n_blocks, n_heads, N_LANES, N_LANES),
        (n, len(stack.slots), n_steps, shared),
        (n, len(stack.slots), n_steps + 1, shared),
        (n, len(stack.slots), max(map(len, bars)), shared),
        (1, 2 * n_heads),
        (n_heads, 1, N_KEPT, N_LANES),
        (N_SLOTS, 2 * HEAD_SIZE),
        (N_SLOTS,),
    )
    cache = Cache(*(np.zeros(shape, np.float32) for shape in shapes))
    for sequence, embedded in enumerate(bars):
        out = np.empty((len(embedded), size.width + shared), np.float32)
        for number, block in enumerate(np.flatnonzero(stack.attention_of >= 0)):
            multiply(stack.layers, block * PER_BLOCK + MIXER_IN, embedded, out)
            keys = out[:, size.width :].reshape(len(out), size.n_groups, 2, HEAD_SIZE)[:, :, 0]
            keys /= np.sqrt((keys * keys).mean(-1, keepdims=True) + NORM_FLOOR)
            keys[..., : 2 * N_TURNING] = 0
            cache.bars[sequence, number, : len(out)] = out[:, size.width :]
    return cache


def advance(
    stack: Stack,
    cache: Cache,
    x: np.ndarray,
    sequences: np.ndarray,
    positions: np.ndarray,
    routes: np.ndarray,
) -> np.ndarray:
    """The hidden state after each row of `x`, which is used up. A sequence's rows come in order."""
    hidden = np.empty_like(x)
    wide = np.empty((len(x), stack.layers.table[:, N_OUTPUTS].max()), np.float32)
    _advance(stack, cache, x, sequences, positions, routes, hidden, wide)
    return hidden


@lean
def _advance(
    stack: Stack,
    cache: Cache,
    x: np.ndarray,
    sequences: np.ndarray,
    positions: np.ndarray,
    routes: np.ndarray,
    narrow: np.ndarray,
    wide: np.ndarray,
) -> None:
    _norm(x, narrow)
    for block in range(len(stack.attention_of)):
        first = block * PER_BLOCK
        multiply(stack.layers, first + MIXER_IN, narrow, wide)
        for row in range(len(x)):
            if stack.attention_of[block] < 0:
                _recur(stack, cache, sequences[row], block, wide[row], narrow[row : row + 1])
            else:
                where = sequences[row], stack.attention_of[block]
                _attend(stack, cache, where, wide[row], positions[row], routes[row], narrow[row])
        multiply(stack.layers, first + MIXER_OUT, narrow, wide)
        _add(x, wide)
        _norm(x, narrow)
        multiply(stack.layers, first + FEED_IN, narrow, wide)
        n_hidden = stack.layers.table[first + FEED_OUT, N_INPUTS]
        for row in range(len(x)):
            for i in range(0, n_hidden, N_LANES):
                gate = load(wide, (row, i))
                store(wide, (row, i), gate * sigmoid(gate) * load(wide, (row, n_hidden + i)))
        multiply(stack.layers, first + FEED_OUT, wide, narrow)
        _add(x, narrow)
        _norm(x, narrow)


@lean
def _add(x: np.ndarray, more: np.ndarray) -> None:
    for row in range(len(x)):
        for i in range(0, x.shape[1], N_LANES):
            store(x, (row, i), load(x, (row, i)) + load(more, (row, i)))


@lean
def _norm(x: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(x)):
        squares = spread(0)
        for i in range(0, x.shape[1], N_LANES):
            squares = squares + load(x, (row, i)) * load(x, (row, i))
        scale = 1 / math.sqrt(total(squares) / x.shape[1] + NORM_FLOOR)
        for i in range(0, x.shape[1], N_LANES):
            store(out, (row, i), load(x, (row, i)) * scale)


@lean
def _recur(
    stack: Stack, cache: Cache, sequence: int, block: int, projected: np.ndarray, out: np.ndarray
) -> None:
    recent, gates, n_heads = cache.recent[sequence, block], cache.gates, stack.rates.shape[1]
    for i in range(0, recent.shape[1], N_LANES):
        for age in range(N_EARLIER):
            store(recent, (age, i), load(recent, (age + 1, i)))
        store(recent, (N_EARLIER, i), load(projected, (i,)))
    for head in range(n_heads):
        at = recent.shape[1] + head
        decay, strength = projected[at], projected[at + n_heads]
        softplus = max(decay, 0) + math.log1p(math.exp(-abs(decay)))
        gates[0, head] = math.exp(max(-stack.rates[block, head] * softplus, -25))
        gates[0, n_heads + head] = 1 / (1 + math.exp(-strength))
    memory = cache.memories[sequence, block]
    remember(recent, gates, stack.taps[block], np.int64(N_EARLIER), memory, cache.kept, out)


@lean
def _turn(values: np.ndarray, at: int, position: np.ndarray) -> None:
    """Norm and turn the head that starts there."""
    low, high = load(values, (at,)), load(values, (at + N_LANES,))
    scale = 1 / math.sqrt(total(low * low + high * high) / HEAD_SIZE + NORM_FLOOR)
    store(values, (at,), low * scale)
    store(values, (at + N_LANES,), high * scale)
    for i in range(N_TURNING):
        axis, period = divmod(i, SPEEDS.shape[1])
        angle = position[axis] * SPEEDS[axis, period]
        cos, sin = math.cos(angle), math.sin(angle)
        a, b = values[at + i], values[at + N_TURNING + i]
        values[at + i], values[at + N_TURNING + i] = a * cos - b * sin, a * sin + b * cos


@lean
def _attend(
    stack: Stack,
    cache: Cache,
    where: tuple[int, int],
    projected: np.ndarray,
    position: np.ndarray,
    route: np.ndarray,
    out: np.ndarray,
) -> None:
    events, sums, bars = cache.events[where], cache.sums[where], cache.bars[where]
    listed, scores, slots = cache.listed, cache.scores, stack.slots[where[1]]
    step, width, n_groups = int(position[0]), len(out), events.shape[1] // (2 * HEAD_SIZE)
    for group in range(n_groups):
        own, n = 2 * HEAD_SIZE * group, 0
        _turn(projected, width + own, position)
        for i in range(own, own + 2 * HEAD_SIZE, N_LANES):
            store(events, (step, i), load(projected, (width + i,)))
            store(sums, (step + 1, i), load(sums, (step, i)) + load(events, (step, i)))

        for slot in range(N_SLOTS):
            first = route[slot if slot < STOPS else PLANNED + slot - STOPS]
            stop = route[slot + N_SPANS] if STARTS <= slot < STOPS else first + 1
            if first < 0 or stop <= first or (slot < STARTS and first > step):
                continue
            for i in range(0, 2 * HEAD_SIZE, N_LANES):
                if slot < STARTS:
                    lanes = load(events, (first, own + i))
                elif slot < STOPS:
                    lanes = load(sums, (stop, own + i)) - load(sums, (first, own + i))
                    lanes = lanes / (stop - first)
                else:
                    lanes = load(bars, (first, own + i))
                store(listed, (n, i), lanes + load(slots, (slot, i)) if i < HEAD_SIZE else lanes)
            n += 1

        for at in range(group * width // n_groups, (group + 1) * width // n_groups, HEAD_SIZE):
            _turn(projected, at, position)
            low, high, best = load(projected, (at,)), load(projected, (at + N_LANES,)), -np.inf
            for i in range(n):
                product = low * load(listed, (i, 0)) + high * load(listed, (i, N_LANES))
                scores[i] = total(product) / math.sqrt(HEAD_SIZE)
                best = max(best, scores[i])
            low, high, summed = spread(0), spread(0), 0.0
            for i in range(n):
                weight = math.exp(np.float32(scores[i] - best))
                low = low + load(listed, (i, HEAD_SIZE)) * weight
                high = high + load(listed, (i, HEAD_SIZE + N_LANES)) * weight
                summed += weight
            store(out, (at,), low / summed)
            store(out, (at + N_LANES,), high / summed)
