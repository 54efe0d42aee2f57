"""Rendering examples, and fitting the listener's weights to them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from torch.nn.functional import cross_entropy

from ...features.audio.network import Logits, forward, layer_shapes, network_inputs
from ...support.progress import progress
from .descent import descend, initial_weights
from .examples import N_STEPS, UNKNOWN, Example, example_of
from .scores import Score

BATCH_SIZE, LEARNING_RATE, LARGEST_GRADIENT = 6, 0.004, 2.0
# Cosines over the spectrum, in nepers: level, tilt (records are brighter than renders), and finer.
EQUALISER_MEANS, EQUALISER_SPREADS = (0, -0.2, 0, 0, 0, 0), (0.5, 0.4, 0.25, 0.2, 0.15, 0.15)
LOSS_WEIGHTS = {"beat": 6.0, "downbeat": 0.7, "chord": 0.5, "bass": 0.15, "key": 0.35, "notes": 0.7}


def render_examples(
    sources: Sequence[tuple[Sequence[Score], float]], count: int, soundfont: Path, seed: int
) -> Example:
    """Each source is its scores, and its share of the examples."""
    examples = []
    with progress("Rendering", count) as advance:
        for number in range(count):
            rng = np.random.default_rng([seed, number])
            scores = sources[rng.choice(len(sources), p=[share for _, share in sources])][0]
            examples.append(example_of(scores[int(rng.integers(len(scores)))], soundfont, rng))
            advance()
    return Example(*map(np.stack, zip(*examples, strict=True)))


def fit(examples: Example, steps: int, seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    weights = initial_weights(layer_shapes(), rng)

    def backward() -> dict[str, float]:
        chosen = rng.integers(len(examples.key), size=BATCH_SIZE)
        batch = Example(*(column[chosen] for column in examples))
        inputs = network_inputs(coloured(batch.bands, rng), coloured(batch.pitches, rng))
        losses = _losses(forward(weights, *map(torch.from_numpy, inputs), xp=torch), batch)
        torch.stack([LOSS_WEIGHTS[name] * losses[name] for name in losses]).sum().backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), LARGEST_GRADIENT)
        return {name: loss.item() for name, loss in losses.items()}

    return descend("Fitting", weights, backward, LEARNING_RATE, steps)


def coloured(spectra: np.ndarray, rng: Generator) -> np.ndarray:
    """End to end, each with its own gain and equaliser."""
    count, _, n_bins = spectra.shape
    waves = np.cos(np.pi * np.arange(6)[:, None] * np.linspace(0, 1, n_bins))
    gains = np.exp(rng.normal(EQUALISER_MEANS, EQUALISER_SPREADS, (count, 6)) @ waves)
    return (spectra * gains[:, None].astype(np.float32)).reshape(-1, n_bins)


def _losses(logits: Logits, batch: Example) -> dict[str, torch.Tensor]:
    beat, downbeat, chord, bass, key = (
        torch.from_numpy(column).flatten()
        for column in (batch.beat, batch.downbeat, batch.chord, batch.bass, batch.key)
    )
    is_downbeat = (downbeat > 0).float()
    return {
        "beat": binary_loss(logits.beat, beat),
        "downbeat": binary_loss(logits.downbeat, is_downbeat, beat) / (beat.mean() + 1e-6),
        "chord": _class_loss(logits.chord, chord),
        "bass": _class_loss(logits.bass, bass),
        "key": _class_loss(logits.key.reshape(-1, N_STEPS, 24).mean(1), key),
        "notes": binary_loss(logits.notes, torch.from_numpy(batch.notes).reshape(-1, 12).float()),
    }


def _class_loss(logits: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
    """Unknown labels count as no loss, so that a batch with few labels has little say."""
    return cross_entropy(logits, classes, ignore_index=UNKNOWN, reduction="sum") / len(classes)
