"""The listener: a small network that hears beats, downbeats, chords and keys.

It is written with the operations that NumPy and torch share, so that one definition is fitted with
torch and run without it. Time wraps around: callers leave CONTEXT_STEPS of silence at the ends.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file

from .spectra import FRAMES_PER_STEP, N_BANDS, N_OCTAVES

Array = Any  # of NumPy or of torch

DATA = Path(__file__).parent / "data"
CHORD_QUALITIES = (
    *("maj", "min", "7", "maj7", "min7", "sus2", "sus4"),
    *("dim", "aug", "dim7", "hdim7", "maj6", "min6"),
)
NO_CHORD = 12 * len(CHORD_QUALITIES)
HARMONY_WIDTH, RHYTHM_WIDTH = 16, 48
HARMONY_DILATIONS = (1, 2, 4, 8, 16)  # in steps
RHYTHM_DILATIONS = (1, 2, 4, 8, 16, 32, 64, 11, 23, 47)  # in frames
CONTEXT_STEPS = sum(HARMONY_DILATIONS) + 2 + sum(RHYTHM_DILATIONS) // FRAMES_PER_STEP + 2
COMPRESSION = 100.0  # magnitudes count logarithmically down to 40 dB below the loud passages


class Logits(NamedTuple):
    beat: Array  # (frames,)
    downbeat: Array  # (frames,), given that the frame has a beat
    chord: Array  # (steps, NO_CHORD + 1): twelve roots for each quality in turn
    bass: Array  # (steps, 12)
    key: Array  # (steps, 24): major, then minor
    notes: Array  # (steps, 12), the pitch classes that sound


@cache
def weights_in(path: Path) -> dict[str, np.ndarray]:
    return {name: weight.astype(np.float32) for name, weight in load_file(path).items()}


def layer_shapes() -> dict[str, tuple[int, int]]:
    """Inputs and outputs. Each layer has a `.weight` of this shape, and a `.bias`."""
    harmony, rhythm = HARMONY_WIDTH, RHYTHM_WIDTH
    shapes = {
        "pitches": (12 * 2 * N_OCTAVES, harmony),
        "harmony_out": (harmony, len(CHORD_QUALITIES) + 3),
        "key_hidden": (12 * harmony, harmony),
        "key_out": (harmony, 2),
        "bands": (2 * N_BANDS, rhythm),
        "changes": (2 * harmony, rhythm),
        "rhythm_out": (rhythm, 2),
    }
    for i in range(len(HARMONY_DILATIONS)):
        shapes |= {f"harmony{i}.time": (3 * harmony, harmony)}
        shapes |= {f"harmony{i}.mix": (12 * harmony, harmony)}
    for i in range(len(RHYTHM_DILATIONS)):
        shapes |= {f"rhythm{i}.time": (3 * rhythm, rhythm), f"rhythm{i}.mix": (rhythm, rhythm)}
    return shapes


def network_inputs(bands: np.ndarray, pitches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each compressed spectrum, beside what stands out in it: rises in time, and peaks in pitch."""
    bands, pitches = np.log1p(COMPRESSION * bands), np.log1p(COMPRESSION * pitches)
    rises = np.maximum(bands - np.roll(bands, 1, 0), 0)
    wide = np.pad(pitches, ((0, 0), (2, 2)), "edge")
    peaks = np.maximum(
        pitches - (wide[:, :-4] + wide[:, 1:-3] + wide[:, 3:-1] + wide[:, 4:]) / 4, 0
    )
    by_octave = np.hstack([0.5 * pitches - 0.5, 1.5 * peaks]).reshape(len(pitches), -1, 12)
    return np.hstack([0.3 * bands - 0.4, 3 * rises]), by_octave.swapaxes(1, 2).copy()


def forward(weights: Mapping[str, Array], bands: Array, pitches: Array, xp: Any = np) -> Logits:
    """From `network_inputs`. `xp` is the module, numpy or torch, that the arrays belong to."""
    relu = getattr(xp, "relu", lambda x: np.maximum(x, 0))

    def dense(name: str, x: Array) -> Array:
        flat = x.reshape(-1, x.shape[-1]) @ weights[f"{name}.weight"] + weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:-1], -1)

    def over_time(name: str, x: Array, dilation: int) -> Array:
        return dense(
            name, xp.concat([xp.roll(x, dilation, 0), x, xp.roll(x, -dilation, 0)], axis=-1)
        )

    def over_intervals(name: str, x: Array) -> Array:
        """A weight belongs to an interval, so what is learned in one key holds in all twelve."""
        by_interval = weights[f"{name}.weight"].reshape(12, x.shape[2], -1)
        matrix = xp.concat([xp.roll(by_interval, root, 0) for root in range(12)], axis=-1)
        mixed = x.reshape(len(x), -1) @ matrix.reshape(12 * x.shape[2], -1)
        return mixed.reshape(len(x), 12, -1) + weights[f"{name}.bias"]

    harmony = over_intervals("pitches", pitches)  # (steps, pitch classes, width)
    for i, dilation in enumerate(HARMONY_DILATIONS):
        heard = relu(over_time(f"harmony{i}.time", harmony, dilation))
        harmony = harmony + over_intervals(f"harmony{i}.mix", heard)
    by_root = dense("harmony_out", relu(harmony)).swapaxes(1, 2)
    key = dense("key_out", relu(over_intervals("key_hidden", harmony))).swapaxes(1, 2)
    chord = xp.concat(
        [by_root[:, 3:].reshape(len(key), -1), by_root[:, 2].mean(1)[:, None]], axis=-1
    )

    # Chords tend to change on beats, and most of all on downbeats.
    change = xp.abs(xp.roll(harmony, -2, 0) - xp.roll(harmony, 1, 0)).mean(1)
    changes = dense("changes", xp.concat([change, relu(harmony).mean(1)], axis=-1))
    rhythm = dense("bands", bands).reshape(len(changes), FRAMES_PER_STEP, -1) + changes[:, None]
    rhythm = rhythm.reshape(len(bands), -1)
    for i, dilation in enumerate(RHYTHM_DILATIONS):
        rhythm = rhythm + dense(
            f"rhythm{i}.mix", relu(over_time(f"rhythm{i}.time", rhythm, dilation))
        )
    pulse = dense("rhythm_out", relu(rhythm))
    return Logits(
        pulse[:, 0], pulse[:, 1], chord, by_root[:, 0], key.reshape(len(key), -1), by_root[:, 1]
    )
