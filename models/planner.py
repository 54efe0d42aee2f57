"""CADENCE's planner: a step for each bar, through the same blocks as the renderer.

A bar's fields are chosen in turn. Each value also scores by its distance from a few references,
such as the bar before and the bar that is repeated, so that what is learnt holds in every key.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .attention import routes_from
from .backbone import Backbone
from .devices import hold_tables
from .sizes import N_EVENTS, TILE, BackboneSize, PlanVocabulary


class Outline(NamedTuple):
    """A batch of runs of bars, whose length is a multiple of TILE."""

    earlier: Tensor  # [batch, bar, field]: the bar before each
    values: Tensor
    references: Tensor  # [batch, bar, field, reference]
    cues: Tensor  # [batch, bar, 2]


class Planner(nn.Module):
    first_rows: Tensor
    cue_rows: Tensor

    def __init__(self, size: BackboneSize, vocabulary: PlanVocabulary, dropout: float) -> None:
        super().__init__()
        self.vocabulary, width = vocabulary, size.width
        self.embedding = nn.Embedding(sum(vocabulary.field_sizes), width)
        self.cue_embedding = nn.Embedding(2 * vocabulary.cue_size, width)
        self.backbone = Backbone(size, dropout)
        self.blend, self.recall = (nn.Linear(width, width, bias=False) for _ in range(2))
        n_scores = vocabulary.n_references * vocabulary.n_distances
        self.heads = nn.ModuleList(nn.Linear(width, n + n_scores) for n in vocabulary.field_sizes)
        hold_tables(self, first_rows=vocabulary.first_rows, cue_rows=[0, vocabulary.cue_size])
        for head, distances in zip(self.heads, vocabulary.distances, strict=True):
            hold_tables(head, distances=distances)
        for table in (self.embedding, self.cue_embedding):
            nn.init.normal_(table.weight, std=0.2)
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)

    def forward(self, outline: Outline) -> Tensor:
        """Each value's negative log-likelihood, [batch, bar, field]."""
        vocabulary, values = self.vocabulary, outline.values.long()
        references, first_rows, device = outline.references.long(), self.first_rows, values.device
        x = self.embedding(outline.earlier.long() + first_rows).sum(2)
        x = x + self.cue_embedding(outline.cues + self.cue_rows).sum(2)

        bars = torch.arange(x.shape[1], device=device).repeat(len(x))
        firsts = torch.arange(0, len(bars), TILE, device=device)
        back = torch.arange(TILE - N_EVENTS, TILE, device=device)
        events = torch.where(bars[firsts, None] + back >= 0, firsts[:, None] + back, -1)
        no_planned = events[:, :0]
        no_spans = torch.stack([no_planned, no_planned], -1)
        positions = torch.stack([bars, bars, bars * 0, bars * 0], -1).double()
        routes = routes_from(firsts, events, no_spans, no_planned, positions, x[0, :0])
        hidden = self.backbone(x, routes)

        chosen = self.embedding(values + first_rows).unbind(2)
        context, surprises = self.blend(hidden), {}
        for place, field in enumerate(vocabulary.field_order):
            if place == vocabulary.n_form_fields:
                pointed = self.embedding(references[..., vocabulary.pointed] + first_rows).sum(2)
                context = context + self.recall(pointed)
            outputs = self.heads[field](hidden + functional.silu(context)).float()
            logits, scores = outputs.tensor_split([vocabulary.field_sizes[field]], -1)
            distances = self.heads[field].get_buffer("distances")
            scores = scores.unflatten(-1, (vocabulary.n_references, -1))
            logits = logits + scores.gather(-1, distances[references[:, :, field]]).sum(2)
            surprises[field] = -logits.log_softmax(-1).gather(-1, values[..., field, None])
            context = context + chosen[field]
        return torch.cat([surprises[field] for field in sorted(surprises)], -1)
