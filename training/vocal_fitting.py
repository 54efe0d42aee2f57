"""Fitting the networks that hear solo singing."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss

from ..features.audio.vocal_network import Network
from .listener.descent import descend, initial_weights

LEARNING_RATE = 0.005
INITIAL_LOGIT = -2.0  # most frames have no event

# Inputs, targets, and how much each target counts.
Batch = tuple[np.ndarray, np.ndarray, np.ndarray]


def fit(
    network: Network, batch_of: Callable[[Generator], Batch], steps: int, seed: int
) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    weights = initial_weights(network.layer_shapes, rng)
    weights[f"{network.name}.out.bias"].data.fill_(INITIAL_LOGIT)

    def backward() -> dict[str, float]:
        inputs, targets, counts = (torch.from_numpy(each).float() for each in batch_of(rng))
        loss = binary_loss(network(inputs, weights, torch), targets, counts)
        loss.backward()
        return {"loss": loss.item()}

    return descend(f"Fitting {network.name}", weights, backward, LEARNING_RATE, steps)
