"""CADENCE's renderer: a plan and compound records in, a distribution for each of their fields out.

Fields go through a delay pipeline, so the backbone has seen a note's pitch when it chooses its
velocity. Within a step the oldest record's fields come first, and each small head also sees the
values chosen before it. No two fields are assumed independent, yet a record costs one pass.
"""

from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .attention import routes_from
from .backbone import Backbone, normed
from .devices import hold_tables
from .sizes import BackboneSize, Vocabulary

POINTER_SIZE = 64


class Passage(NamedTuple):
    """A batch of crops. Each step but the last is read, and each but the first predicted."""

    steps: Tensor  # [batch, step, column]
    places: Tensor  # [batch, step, 3]: its bar, its clock, and the key above its pitch
    positions: Tensor  # [batch, step, 4]
    anchors: Tensor  # [batch, step, anchor]
    marks: Tensor  # [batch, step, key, byte]
    bins: Tensor  # [tick], with the crops end to end, as are their bars
    bars: Tensor  # [bar, field]
    firsts: Tensor
    events: Tensor
    spans: Tensor
    planned: Tensor


class Rendered(NamedTuple):
    surprises: Tensor  # [batch, step, field]: each value's negative log-likelihood
    heard_plan: Tensor  # [bar, plan row]: logits of the plan, from what each bar played
    retrieval: Tensor  # [bar, bar]: logits of the bar that each repeats


class Renderer(nn.Module):
    first_rows: Tensor
    plan_rows: Tensor
    anchor_scores: Tensor

    def __init__(self, size: BackboneSize, vocabulary: Vocabulary, dropout: float) -> None:
        super().__init__()
        self.vocabulary, width, n_plan_rows = vocabulary, size.width, sum(vocabulary.plan_sizes)
        self.embedding = nn.EmbeddingBag(vocabulary.first_rows[-1], width, mode="sum")
        self.plan_embedding = nn.EmbeddingBag(n_plan_rows, width, mode="sum")
        self.backbone = Backbone(size, dropout)
        self.blend = nn.Linear(width, width, bias=False)
        self.heads = nn.ModuleList(
            nn.Linear(width, vocabulary.n_outputs(field))
            for field in range(len(vocabulary.field_sizes))
        )
        self.describe = nn.Linear(width, n_plan_rows)
        self.point = nn.Linear(width, 2 * POINTER_SIZE, bias=False)
        hold_tables(
            self,
            first_rows=vocabulary.first_rows[:-1],
            plan_rows=[0, *accumulate(vocabulary.plan_sizes[:-1])],
            anchor_scores=vocabulary.anchor_scores,
        )
        nn.init.normal_(self.embedding.weight, std=0.2)
        nn.init.normal_(self.plan_embedding.weight, std=0.1)
        for parameter in (*self.heads.parameters(), *self.describe.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, passage: Passage) -> Rendered:
        vocabulary, steps = self.vocabulary, passage.steps.long()
        parts = self._embedded(steps)
        bars = self.plan_embedding(passage.bars.long() + self.plan_rows)
        bar_of_step = passage.places[..., 0]
        lists = passage.firsts, passage.events, passage.spans, passage.planned
        routes = routes_from(*lists, passage.positions.flatten(0, 1), bars)
        x = sum(parts, functional.embedding(bar_of_step, bars))
        hidden = self.backbone(x, routes)

        # Shifting these two once is cheaper than shifting every part the other way.
        before = hidden.roll(1, 1)
        context, surprises = self.blend(before), {}
        for field, part in zip(vocabulary.field_order, parts, strict=True):
            logits = self._logits(field, before + functional.silu(context), passage)
            value = steps[..., vocabulary.field_columns[field]].flatten()
            surprises[field] = functional.cross_entropy(logits, value, reduction="none")
            context = context + part
        in_order = [surprises[field].view(steps.shape[:2]) for field in sorted(surprises)]

        played = hidden.new_zeros(len(bars), hidden.shape[-1])
        played = normed(played.index_add(0, bar_of_step.flatten(), hidden.flatten(0, 1)))
        query, key = self.point(played).float().chunk(2, -1)
        return Rendered(
            torch.stack(in_order, -1),
            self.describe(played).float(),
            query @ key.T / POINTER_SIZE**0.5,
        )

    def _embedded(self, steps: Tensor) -> list[Tensor]:
        """Each field with its cues, in the order of choosing."""
        rows = (steps + self.first_rows).flatten(0, 1)
        groups = rows.tensor_split(sorted(self.vocabulary.field_columns)[1:], -1)
        return [self.embedding(group).unflatten(0, steps.shape[:2]) for group in groups]

    def _logits(self, field: int, hidden: Tensor, passage: Passage) -> Tensor:
        vocabulary = self.vocabulary
        outputs = self.heads[field](hidden).flatten(0, 1).float()
        if field != vocabulary.pitch_field and field not in vocabulary.time_fields:
            return outputs
        logits, scores = outputs.tensor_split([vocabulary.field_sizes[field]], -1)
        if field == vocabulary.pitch_field:
            return self._pitch_logits(logits, scores, passage)
        # A time also scores as the place in the beat that it reaches.
        clock, (coarse, fine) = passage.places[..., 1], vocabulary.time_fields
        n_digits = vocabulary.field_sizes[coarse] - 1
        if field == fine:
            digit = passage.steps[..., vocabulary.field_columns[coarse]].long()
            clock = (clock + (digit - 1).clamp(min=0) * vocabulary.radix).roll(1, 1)
            reached = passage.bins.long().unfold(0, vocabulary.radix, 1)[clock.flatten()]
            return logits + functional.pad(scores.gather(-1, reached), (1, 0))
        reached = passage.bins.long().unfold(0, n_digits * vocabulary.radix, 1)[clock.flatten()]
        odds = scores.clamp(-20, 20).exp().gather(-1, reached).unflatten(-1, (n_digits, -1))
        return logits + functional.pad(odds.mean(-1).log(), (1, 0))

    def _pitch_logits(self, logits: Tensor, scores: Tensor, passage: Passage) -> Tensor:
        """A key also scores by its marks and anchors, and a step down as the key that it reaches."""
        device, n_keys = logits.device, passage.marks.shape[2]
        none, keys, steps_down = logits.split([1, n_keys, n_keys - 1], -1)
        by_mark, by_anchor = scores.tensor_split([self.vocabulary.n_marks], -1)
        bits = (torch.arange(256, device=device) >> torch.arange(8, device=device)[:, None]) & 1
        with torch.autocast(device.type, enabled=False):
            by_byte = by_mark.unflatten(-1, (-1, 8)) @ bits.float()
        keys = keys + by_byte.gather(-1, passage.marks.flatten(0, 1).mT.long()).sum(1)
        anchors = passage.anchors.flatten(0, 1).long().T
        for table, anchor in zip(self.anchor_scores, anchors, strict=True):
            keys = keys + by_anchor.gather(-1, table.index_select(0, anchor))
        keys = torch.cat([none, keys], -1)
        reached = passage.places[..., 2].reshape(-1, 1) - torch.arange(1, n_keys, device=device)
        return torch.cat([keys, steps_down + keys.gather(-1, reached.clamp(min=0))], -1)
