"""Two small networks for solo singing: one hears syllables begin, and one finds beats in notes.

Like the listener, they are written so that one definition is fitted with torch and run without it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .network import DATA, Array, weights_in
from .spectra import N_BANDS

WEIGHTS_PATH = DATA / "vocal.safetensors"
COMPRESSION = 300.0  # magnitudes count logarithmically down to 50 dB below the loud passages
STEPS_PER_BEAT, BINS_PER_STEP = 4, 6  # 24 bins divide a beat into sixteenths and into triplets
BINS_PER_BEAT = STEPS_PER_BEAT * BINS_PER_STEP
KNOWN_BPM = (55, 200)  # what the rhythm network was fitted on
N_NOTE_FEATURES = 8


@dataclass(frozen=True)
class Network:
    """Dilated convolutions over time."""

    name: str
    n_inputs: int
    width: int
    dilations: tuple[int, ...]
    n_outputs: int

    @property
    def layer_shapes(self) -> dict[str, tuple[int, int]]:
        shapes = {"in": (self.n_inputs, self.width), "out": (self.width, self.n_outputs)}
        for i in range(len(self.dilations)):
            shapes |= {
                f"{i}.time": (3 * self.width, self.width),
                f"{i}.mix": (self.width, self.width),
            }
        return {f"{self.name}.{layer}": shape for layer, shape in shapes.items()}

    def __call__(self, x: Array, weights: Mapping[str, Array] | None = None, xp: Any = np) -> Array:
        """From (..., time, inputs) to logits. `xp` is the module that the arrays belong to."""
        known = weights or weights_in(WEIGHTS_PATH)
        relu = getattr(xp, "relu", lambda x: np.maximum(x, 0))

        def dense(layer: str, x: Array) -> Array:
            return x @ known[f"{self.name}.{layer}.weight"] + known[f"{self.name}.{layer}.bias"]

        x = dense("in", x)
        for i, dilation in enumerate(self.dilations):
            edge = xp.zeros_like(x[..., :dilation, :])
            before = xp.concat([edge, x[..., :-dilation, :]], axis=-2)
            after = xp.concat([x[..., dilation:, :], edge], axis=-2)
            heard = relu(dense(f"{i}.time", xp.concat([before, x, after], axis=-1)))
            x = x + dense(f"{i}.mix", heard)
        return dense("out", relu(x))


# For each frame, whether a syllable's vowel begins.
SYLLABLES = Network("syllables", 2 * N_BANDS, 40, (1, 2, 4, 8, 1, 2), 1)
# For each bin of a step: whether a beat falls there and the grid has the singer's tempo; if so,
# whether it is a downbeat; and whether its bar has three beats.
RHYTHM = Network(
    "rhythm", BINS_PER_STEP * N_NOTE_FEATURES + 1, 64, (1, 2, 4, 8, 16, 1, 4, 16), 3 * BINS_PER_STEP
)


def syllable_inputs(bands: np.ndarray) -> np.ndarray:
    """The compressed spectrum, and how it changes."""
    bands = np.log1p(COMPRESSION * bands)
    return np.concatenate([0.3 * bands - 0.6, 1.5 * np.gradient(bands, axis=-2)], axis=-1)


def rhythm_inputs(notes: np.ndarray, n_steps: int, period_s: float) -> np.ndarray:
    """From rows of start and end, counted in beats of some grid, pitch and clarity."""
    start, end, pitch, clarity = notes.T
    leap = np.diff(pitch, prepend=pitch[:1])
    traits = (
        np.ones(len(start)),
        2 * clarity - 1,
        np.log(2 * np.diff(start, append=np.inf).clip(0.1, 4)),
        np.log(2 * np.diff(start, prepend=-np.inf).clip(0.1, 4)),
        np.tanh(leap / 4),
        leap == 0,
        np.tanh((pitch - np.median(pitch)) / 6),
    )
    n_bins = n_steps * BINS_PER_STEP
    near = np.rint(start * BINS_PER_BEAT).astype(int)[:, None] + np.arange(-2, 3)
    shares = np.exp(-0.5 * (near - start[:, None] * BINS_PER_BEAT) ** 2)
    shares, near = shares * ((near >= 0) & (near < n_bins)), near.clip(0, n_bins - 1).ravel()
    columns = [np.bincount(near, (shares * trait[:, None]).ravel(), n_bins) for trait in traits]
    edges = np.column_stack([start, end]).ravel() * BINS_PER_BEAT
    is_sounding = np.searchsorted(edges, np.arange(n_bins)) % 2
    inputs = np.empty((n_steps, RHYTHM.n_inputs), np.float32)
    inputs[:, :-1] = np.column_stack([*columns, 0.5 * is_sounding]).reshape(n_steps, -1)
    inputs[:, -1] = 2 * np.log2(np.clip(60 / period_s, *KNOWN_BPM) / 110)
    return inputs
