"""The small loop that fits the audio analysers, whose networks are functions of a dict of weights."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator

from ...models.muon import muon_step
from ...support.progress import progress

WARM_UP_STEPS, COOLING_SHARE, WEIGHT_DECAY = 40, 0.6, 0.05
QUIET_START = 0.3  # the scale of the layers that write to the residual stream, and of the outputs
N_RECENT_STEPS = 100  # over which the losses that are shown are averaged

Weights = dict[str, torch.Tensor]


def initial_weights(shapes: dict[str, tuple[int, int]], rng: Generator) -> Weights:
    arrays = {}
    for layer, (n_inputs, n_outputs) in shapes.items():
        gain = QUIET_START if layer.endswith(("mix", "out")) else 1.0
        arrays[f"{layer}.weight"] = rng.normal(0, gain / n_inputs**0.5, (n_inputs, n_outputs))
        arrays[f"{layer}.bias"] = np.zeros(n_outputs)
    return {name: torch.tensor(array).float().requires_grad_() for name, array in arrays.items()}


def descend(
    label: str,
    weights: Weights,
    backward: Callable[[], dict[str, float]],
    rate: float,
    steps: int,
) -> dict[str, np.ndarray]:
    """By Muon for the hidden matrices, and Adam for the rest.

    `backward` leaves the gradients of a new batch, and gives the losses to show.
    """
    momenta = {
        name: torch.zeros_like(weight)
        for name, weight in weights.items()
        if name.endswith(".weight") and not name.endswith("out.weight")
    }
    adam = torch.optim.Adam([weight for name, weight in weights.items() if name not in momenta])
    recent: dict[str, float] = {}
    with progress(label, steps) as advance:
        for step in range(steps):
            for name, loss in backward().items():
                before = recent.get(name, 0.0)
                recent[name] = before + (loss - before) / min(step + 1, N_RECENT_STEPS)
            share = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / COOLING_SHARE)
            adam.param_groups[0]["lr"] = rate * share
            adam.step()
            for name, momentum in momenta.items():
                muon_step(weights[name], momentum, rate * share, WEIGHT_DECAY, len(momentum))
            for weight in weights.values():
                weight.grad = None
            advance(note=", ".join(f"{name} {loss:.3f}" for name, loss in recent.items()))
    return {name: weight.detach().numpy() for name, weight in weights.items()}
