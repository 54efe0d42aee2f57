"""CADENCE's renderer: compound records in, a distribution for each of their fields out.

Fields go through a delay pipeline: step s holds field f of record s - delays[f], so the backbone
has seen a note's pitch when it chooses its velocity. Within a step the oldest record's fields come
first, and each small head also sees the values chosen before it. No two fields are assumed
independent, yet a record costs one pass through the backbone.
"""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .backbone import Backbone, BackboneSize, State

N_KEYS = 128


@dataclass(frozen=True)
class RendererConfig:
    size: BackboneSize
    field_sizes: tuple[int, ...]
    field_delays: tuple[int, ...]
    # Its values are none, 128 keys, then steps down from the key of the record before.
    pitch_field: int

    @property
    def field_order(self) -> list[int]:
        return sorted(range(len(self.field_sizes)), key=lambda field: -self.field_delays[field])


def config_from(stored: dict[str, Any]) -> RendererConfig:
    fields = (tuple(stored[name]) for name in ("field_sizes", "field_delays"))
    return RendererConfig(BackboneSize(**stored["size"]), *fields, stored["pitch_field"])  # type: ignore[arg-type]


class Renderer(nn.Module):
    """A step is its fields' values, then the key that its pitch stands for, as a pitch value."""

    first_rows: Tensor

    def __init__(self, config: RendererConfig) -> None:
        super().__init__()
        self.config, width = config, config.size.width
        first_rows = [0, *accumulate(config.field_sizes)]
        n_rows, first_rows[-1] = first_rows[-1], first_rows[config.pitch_field]
        self.register_buffer("first_rows", torch.tensor(first_rows), persistent=False)
        self.embedding = nn.EmbeddingBag(n_rows, width, mode="sum")
        self.backbone = Backbone(config.size)
        self.chosen = nn.Embedding(n_rows, width)
        self.blend = nn.Linear(width, width, bias=False)
        self.heads = nn.ModuleList(nn.Linear(width, size) for size in config.field_sizes)
        nn.init.normal_(self.embedding.weight, std=0.15)
        nn.init.normal_(self.chosen.weight, std=0.3)
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)

    def to_steps(self, records: Tensor) -> Tensor:
        """[batch, record, field] to [batch, step, field]. The keys may follow as a last field."""
        delays = (*self.config.field_delays, self.config.field_delays[self.config.pitch_field])
        columns = zip(records.unbind(-1), delays, strict=False)
        return torch.stack([functional.pad(c, (d, max(delays) - d)) for c, d in columns], -1)

    def read(self, steps: Tensor, states: list[State] | None = None) -> tuple[Tensor, list[State]]:
        """After each of these steps, what the heads need to choose the next."""
        embedded = self.embedding((steps + self.first_rows).flatten(0, 1))
        return self.backbone(embedded.unflatten(0, steps.shape[:2]), states)

    def logits(self, field: int, hidden: Tensor, context: Tensor, key_above: Tensor) -> Tensor:
        """`context` starts as `blend(hidden)` and takes in each field of the step through `after`."""
        logits = self.heads[field](hidden + functional.silu(context)).float()
        if field != self.config.pitch_field:
            return logits
        # A step down also scores as the key that it reaches, which is where harmony shows.
        reached = key_above[..., None] - torch.arange(1, N_KEYS, device=hidden.device)
        return logits + functional.pad(logits.gather(-1, reached.clamp(min=0)), (1 + N_KEYS, 0))

    def after(self, field: int, context: Tensor, step: Tensor) -> Tensor:
        columns = [field, -1] if field == self.config.pitch_field else [field]
        for column in columns:
            context = context + self.chosen(step[..., column] + self.first_rows[column])
        return context

    def forward(self, records: Tensor, targets: Tensor) -> Tensor:
        """The negative log-likelihood of each field, [batch, step, field]; 0 if it is no target."""
        steps, targets = self.to_steps(records), self.to_steps(targets)
        # The first step holds only what opens a sequence, which is never predicted.
        before, steps, targets = steps[:, :-1], steps[:, 1:], targets[:, 1:]
        hidden, _ = self.read(before)
        context, losses = self.blend(hidden), {}
        for field in self.config.field_order:
            logits = self.logits(field, hidden, context, before[..., -1])
            losses[field] = -logits.log_softmax(-1).gather(-1, steps[..., field, None])
            context = self.after(field, context, steps)
        return torch.cat([losses[field] for field in sorted(losses)], -1) * targets
