"""What the chord network hears of a melody, and the network itself in NumPy.

models/harmony.py is the same network in torch, for fitting.
"""

from typing import NamedTuple

import numpy as np

from ..activations import softmax
from .grid import REST, SLOTS, Grid
from .triads import N_COLOURS, N_TRIADS, NOTES, SHARES, note_fit

Weights = dict[str, np.ndarray]

N_MELODY, N_BARS, N_GIVEN = 24 + SLOTS + 3, 25, 24
N_INPUTS = N_MELODY + N_BARS + N_GIVEN
NOTES_HEARD, MODE = slice(N_MELODY - 2), N_MELODY - 1
BARS, GIVEN = slice(N_MELODY, N_MELODY + N_BARS), slice(N_MELODY + N_BARS, N_INPUTS)
N_CHORDS = N_TRIADS * N_COLOURS
CHANGE, DOWNBEAT, N_OUTPUTS = N_CHORDS, N_CHORDS + 1, N_CHORDS + 2
ENDING_BEATS = 8
# The network corrects what theory says, so that a few songs are enough to fit it.
THEORY_FIT = 1.5
THEORY_COLOURS = np.log(np.array([0.8, 0.15, 0.05], np.float32))
THEORY_CHANGES = (-3.0, 4.0, 2.0)  # logits: on any beat, and more on a downbeat or in mid-bar


class Heard(NamedTuple):
    chords: np.ndarray  # [beat, triad, colour]: probabilities
    change: np.ndarray  # [beat]: the logit that another triad begins
    downbeat: np.ndarray  # [beat]: the logit that a bar begins


def inputs_of(
    grid: Grid, phrases: np.ndarray, is_minor: np.ndarray, given: np.ndarray
) -> np.ndarray:
    """[beat, N_INPUTS]. The grid is in C major or A minor, as is `given`, of `readings_by_beat`."""
    sounds = grid.pitch != REST
    height = ((grid.pitch - grid.pitch[sounds].mean()) * sounds).mean(axis=1) / 6
    to_end = np.flatnonzero(grid.is_onset.any(axis=1))[-1] - np.arange(grid.n_beats)
    ending = np.clip(1 - to_end / ENDING_BEATS, 0, 1)

    bar, beat = grid.bar_of_beat, grid.beat_in_bar
    length = np.diff(grid.bar_starts)[bar]
    phrase = np.searchsorted(phrases, bar, "right") - 1
    is_strong = (beat == (length + 1) // 2) & (length > 3)
    triads = given.any(axis=2).astype(np.float32)
    triads /= np.maximum(triads.sum(axis=1, keepdims=True), 1)
    columns = [
        *(grid.classes[:, 0], 2 * grid.classes.mean(axis=1), grid.is_onset, height),
        *(ending, is_minor),
        *(beat == 0, is_strong, beat == length - 1, beat % 2 == 1),
        *(length == 2, length % 3 == 0, length > 3),
        (bar - phrases[phrase])[:, None] % 4 == np.arange(4),
        *(bar == phrases[phrase + 1] - 1, np.ones(grid.n_beats)),
        grid.by_bar(grid.classes.mean(axis=1))[bar] / length[:, None],
        *(triads.reshape(-1, 3, 12).sum(axis=1), triads @ NOTES),
    ]
    return np.column_stack(columns).astype(np.float32)


def theory_of(grid: Grid) -> np.ndarray:
    """[beat, triad]: logits from the notes of the beat and of its bar."""
    fit = note_fit(grid)
    of_bar = (grid.by_bar(fit) / np.diff(grid.bar_starts)[:, None])[grid.bar_of_beat]
    return (THEORY_FIT * (fit + of_bar) / 2 + np.log(SHARES.mean(axis=0))).astype(np.float32)


def offsets_of(inputs: np.ndarray, theory: np.ndarray) -> np.ndarray:
    """[..., N_OUTPUTS]: what is added to the network's outputs."""
    chords = (theory[..., None] + THEORY_COLOURS).reshape(*theory.shape[:-1], N_CHORDS)
    change = by_place_in_bar(inputs, THEORY_CHANGES)
    return np.concatenate([chords, change[..., None], np.zeros_like(change)[..., None]], axis=-1)


def by_place_in_bar(inputs: np.ndarray, values: tuple[float, float, float]) -> np.ndarray:
    """The first value for every beat, plus the second on a downbeat or the third in mid-bar."""
    return values[0] + inputs[..., BARS][..., :2] @ np.array(values[1:], np.float32)


def hear(weights: Weights, inputs: np.ndarray, theory: np.ndarray) -> Heard:
    outputs = forward(weights, inputs) + offsets_of(inputs, theory)
    chords = softmax(outputs[:, :N_CHORDS]).reshape(-1, N_TRIADS, N_COLOURS)
    return Heard(chords, outputs[:, CHANGE], outputs[:, DOWNBEAT])


def forward(weights: Weights, inputs: np.ndarray) -> np.ndarray:
    padded = np.pad(inputs, ((1, 1), (0, 0)))
    around = np.hstack([padded[:-2], inputs, padded[2:]])
    near = np.maximum(linear(weights, "near", around), 0)
    return linear(weights, "out", np.hstack([near, _lstm(weights, near)]))


def linear(weights: Weights, name: str, inputs: np.ndarray) -> np.ndarray:
    return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def _lstm(weights: Weights, inputs: np.ndarray) -> np.ndarray:
    """Torch's bidirectional LSTM, with both directions in one loop."""
    from_inputs, from_state, *biases = (
        np.stack([weights[f"far.{name}_l0{way}"].T for way in ("", "_reverse")])
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    n = from_state.shape[1]
    # sigmoid(x) = (1 + tanh(x / 2)) / 2, so that one call serves all four gates.
    scale = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), n)
    driven = (np.stack([inputs, inputs[::-1]]) @ from_inputs + np.add(*biases)[:, None]) * scale
    from_state, shift = from_state * scale, 1 - scale
    state, cell = np.zeros((2, 2, 1, n), np.float32)
    states = np.empty((2, len(inputs), n), np.float32)
    for step in range(len(inputs)):
        gates = np.tanh(driven[:, step : step + 1] + state @ from_state) * scale + shift
        cell = gates[..., n : 2 * n] * cell + gates[..., :n] * gates[..., 2 * n : 3 * n]
        state = states[:, step : step + 1] = gates[..., 3 * n :] * np.tanh(cell)
    return np.hstack([states[0], states[1, ::-1]])
