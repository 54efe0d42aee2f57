"""The composer's Transformer in NumPy, a note at a time, for several candidates at once.

models/melody.py is the same network in torch, for training.
"""

from typing import Any

import numpy as np

from ...models.melody_sizes import NORM_FLOOR, MelodySize, slopes
from ..activations import softmax
from ..harmony.network import Weights, linear


class Stepper:
    """All candidates share one past, until `keep` says whose notes have become part of it."""

    def __init__(self, weights: Weights, size: MelodySize, n_rows: int, most_steps: int) -> None:
        self.weights, self.size, self.n_past, self.n_steps = weights, size, 0, 0
        shape = (n_rows, size.n_heads, size.window + most_steps, size.width // size.n_heads)
        self.memory = np.zeros((size.n_layers, 2, *shape), np.float32)  # keys and values
        back = np.arange(size.window, dtype=np.float32)[::-1]
        self.bias = -np.array(slopes(size), np.float32)[:, None, None] * back

    def condition(self, conditions: np.ndarray) -> None:
        """Those of the line that follows."""
        summed = self._embedded("conditions", conditions)
        self.added = linear(self.weights, "in_attention", summed).reshape(self.size.n_layers, -1)

    def advance(self, steps: np.ndarray) -> None:
        weights, size, x = self.weights, self.size, self._embedded("steps", steps)
        stop = self.n_past + self.n_steps + 1
        first = max(stop - size.window, 0)
        for layer, (keys, values) in enumerate(self.memory):
            x = x + self.added[layer]
            mixed = linear(weights, f"blocks.{layer}.mix", _normed(x))
            query, key, value = mixed.reshape(len(x), 3, size.n_heads, -1).swapaxes(0, 1)
            keys[:, :, stop - 1], values[:, :, stop - 1] = key, value
            scores = query[:, :, None] @ keys[:, :, first:stop].mT * query.shape[-1] ** -0.5
            read = softmax(scores + self.bias[..., first - stop :]) @ values[:, :, first:stop]
            x = x + linear(weights, f"blocks.{layer}.out", read.reshape(x.shape))
            inner = np.maximum(linear(weights, f"blocks.{layer}.up", _normed(x)), 0)
            x = x + linear(weights, f"blocks.{layer}.down", inner * inner)
        self.n_steps += 1
        self.hidden = linear(weights, "heads", _normed(x)).reshape(len(x), -1, size.width)

    def log_chances(
        self, field: int, cells: np.ndarray, given: np.ndarray | None = None
    ) -> np.ndarray:
        """[row, choice], for the note at which `advance` has arrived."""
        hidden = self.hidden[:, field]
        if given is not None:
            hidden = hidden + self._embedded(f"given.{field - 1}", given)
        outputs = linear(self.weights, f"outputs.{field}", np.maximum(hidden, 0))
        logits = outputs[np.arange(len(cells))[:, None, None], cells].sum(1)
        logits -= logits.max(1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(1, keepdims=True))

    def keep(self, row: int, n_steps: int) -> None:
        stop = self.n_past + n_steps
        self.n_past, self.n_steps = min(stop, self.size.window), 0
        kept = self.memory[:, :, row : row + 1, :, stop - self.n_past : stop].copy()
        self.memory[..., : self.n_past, :] = kept

    def forget(self) -> None:
        self.n_past = 0

    def _embedded(self, table: str, rows: np.ndarray) -> np.ndarray:
        return self.weights[f"{table}.weight"][rows].sum(-2) * rows.shape[-1] ** -0.5


def _normed(x: np.ndarray) -> Any:
    return x / np.sqrt(np.einsum("ij,ij->i", x, x) / x.shape[1] + NORM_FLOOR)[:, None]
