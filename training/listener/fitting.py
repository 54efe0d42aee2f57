"""Rendering examples, and fitting the listener's weights to them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from torch.nn.functional import cross_entropy

from ...features.audio.network import Logits, forward, layer_shapes, network_inputs
from ...models.muon import muon_step
from ...support.progress import progress
from .examples import N_STEPS, UNKNOWN, Example, example_of
from .scores import Score

BATCH_SIZE = 6
MATRIX_RATE, OTHER_RATE, WEIGHT_DECAY = 0.004, 0.004, 0.05
WARM_UP_STEPS, COOLING_SHARE = 40, 0.6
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
    weights = _initial_weights(rng)
    hidden = [name for name in weights if name.endswith(".weight") and "_out" not in name]
    optimizers = (
        Muon([weights[name] for name in hidden]),
        torch.optim.Adam([weights[name] for name in weights if name not in hidden]),
    )
    recent = dict.fromkeys(LOSS_WEIGHTS, 0.0)
    with progress("Fitting", steps) as advance:
        for step in range(steps):
            chosen = rng.integers(len(examples.key), size=BATCH_SIZE)
            batch = Example(*(column[chosen] for column in examples))
            inputs = network_inputs(coloured(batch.bands, rng), coloured(batch.pitches, rng))
            losses = _losses(forward(weights, *map(torch.from_numpy, inputs), xp=torch), batch)
            torch.stack([LOSS_WEIGHTS[name] * losses[name] for name in losses]).sum().backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 2.0)
            share = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / COOLING_SHARE)
            for optimizer, rate in zip(optimizers, (MATRIX_RATE, OTHER_RATE), strict=True):
                optimizer.param_groups[0]["lr"] = rate * share
                optimizer.step()
                optimizer.zero_grad()
            for name, loss in losses.items():
                recent[name] += (loss.item() - recent[name]) / min(step + 1, 100)
            advance(note=", ".join(f"{name} {loss:.3f}" for name, loss in recent.items()))
    return {name: weight.detach().numpy() for name, weight in weights.items()}


class Muon(torch.optim.Optimizer):
    """So that a scheduler can set its rate beside Adam's."""

    def __init__(self, matrices: list[torch.Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})
        self.momenta = [torch.zeros_like(matrix) for matrix in matrices]

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate, matrices = self.param_groups[0]["lr"], self.param_groups[0]["params"]
        for matrix, momentum in zip(matrices, self.momenta, strict=True):
            muon_step(matrix, momentum, rate, WEIGHT_DECAY, len(matrix))


def _initial_weights(rng: Generator) -> dict[str, torch.Tensor]:
    weights = {}
    for name, (inputs, outputs) in layer_shapes().items():
        gain = 0.3 if name.endswith((".mix", "_out")) else 1.0
        weights[f"{name}.weight"] = rng.normal(0, gain / inputs**0.5, (inputs, outputs))
        weights[f"{name}.bias"] = np.zeros(outputs)
    return {
        name: torch.tensor(values, dtype=torch.float32, requires_grad=True)
        for name, values in weights.items()
    }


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
