"""Fitting the networks that hear solo singing."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss

from ..features.audio.vocal_network import Network
from ..support.progress import progress
from .listener.fitting import COOLING_SHARE, WARM_UP_STEPS, Muon

RATE = 0.005
Batch = tuple[
    np.ndarray, np.ndarray, np.ndarray
]  # inputs, targets, and how much each target counts


def fit(
    network: Network, batch_of: Callable[[Generator], Batch], steps: int, seed: int
) -> dict[str, np.ndarray]:
    rng, weights = np.random.default_rng(seed), {}
    for name, (inputs, outputs) in network.layer_shapes.items():
        gain = 0.3 if name.endswith((".mix", ".out")) else 1.0
        initial = {
            f"{name}.weight": rng.normal(0, gain / inputs**0.5, (inputs, outputs)),
            f"{name}.bias": np.full(outputs, -2.0 * name.endswith(".out")),
        }
        weights |= {key: torch.tensor(x).float().requires_grad_() for key, x in initial.items()}
    hidden = [name for name in weights if name.endswith(".weight") and ".out" not in name]
    optimizers = (
        Muon([weights[name] for name in hidden]),
        torch.optim.Adam([weights[name] for name in weights if name not in hidden]),
    )
    recent = 0.0
    with progress(f"Fitting {network.name}", steps) as advance:
        for step in range(steps):
            inputs, targets, counts = (torch.from_numpy(each).float() for each in batch_of(rng))
            loss = binary_loss(network(inputs, weights, torch), targets, counts)
            loss.backward()
            share = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / COOLING_SHARE)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = RATE * share
                optimizer.step()
                optimizer.zero_grad()
            recent += (loss.item() - recent) / min(step + 1, 200)
            advance(note=f"loss {recent:.4f}")
    return {name: weight.detach().numpy() for name, weight in weights.items()}
