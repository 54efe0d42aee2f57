"""CADENCE's renderer as a task for the training loop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ..features.epc import contract as epc
from ..features.shard_format import Shards
from ..models.presets import RENDERERS
from ..models.renderer import Renderer, RendererConfig
from ..support.errors import NotelakeError
from .baselines import bits_per_note
from .crops import EVEN_WEIGHTS, QUALITY_WEIGHTS, crops_of
from .loop import Batch

JOIN_SHARE = 0.5
VALIDATION_SEED = 0  # every run on the same shards is scored on the same crops
N_FINAL_CROPS, N_INTERIM_CROPS, CROPS_PER_VALIDATION_BATCH = 128, 16, 4
MAX_BASELINE_STEPS = 20_000_000


def new_renderer(name: str) -> Renderer:
    return Renderer(RendererConfig(RENDERERS[name], epc.FIELD_SIZES, epc.FIELD_DELAYS, epc.PITCH))


def records_of(tokens: np.ndarray) -> Tensor:
    """What the renderer reads: the fields, then the key."""
    return torch.from_numpy(np.column_stack([tokens, epc.keys_of(tokens)]))


def collate(crops: Sequence[np.ndarray]) -> Batch:
    targets = [torch.from_numpy(epc.targets_of(tokens)) for tokens in crops]
    return {
        "records": pad_sequence([records_of(tokens) for tokens in crops], batch_first=True),
        "targets": pad_sequence(targets, batch_first=True),
        "n_notes": torch.tensor(sum(epc.is_note(tokens).sum() for tokens in crops)),
    }


class RendererTask:
    unit = "bits per note"

    def __init__(self, shards: Shards, name: str, batch_size: int, context: int, seed: int) -> None:
        if len(shards.rows_of("train")) == 0:
            raise NotelakeError(f"{shards.store.location} has no train part.")
        torch.manual_seed(seed)
        renderer = new_renderer(name)
        self.model: nn.Module = renderer
        self.description: dict[str, Any] = {
            "name": name,
            "config": asdict(renderer.config),
            "tokenizer_version": epc.VERSION,
            "context": context,
        }
        self.shards, self.batch_size, self.seed = shards, batch_size, seed
        # The delay pipeline adds steps; this leaves the model exactly `context` of them.
        n_records = context + 1 - max(epc.FIELD_DELAYS)
        self.train = crops_of(shards, "train", n_records, QUALITY_WEIGHTS, JOIN_SHARE)
        held_out = crops_of(shards, "validation", n_records, EVEN_WEIGHTS, 0)
        n_crops = N_FINAL_CROPS if len(held_out.rows) else 0
        self.held_out = [held_out.draw(VALIDATION_SEED, number) for number in range(n_crops)]

    def batch(self, step: int) -> Batch:
        numbers = range(step * self.batch_size, (step + 1) * self.batch_size)
        return collate([self.train.draw(self.seed, number) for number in numbers])

    def validation_batches(self, is_final: bool) -> Iterator[Batch]:
        crops = self.held_out if is_final else self.held_out[:N_INTERIM_CROPS]
        for first in range(0, len(crops), CROPS_PER_VALIDATION_BATCH):
            yield collate(crops[first : first + CROPS_PER_VALIDATION_BATCH])

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.model(batch["records"], batch["targets"]).sum() / math.log(2), batch["n_notes"]

    def baselines(self) -> dict[str, float]:
        n_steps = self.shards.index["n_steps"].to_numpy()[self.train.rows]
        rows = self.train.rows[np.cumsum(n_steps) - n_steps < MAX_BASELINE_STEPS]
        return bits_per_note(map(self.shards.tokens, rows), self.held_out)
