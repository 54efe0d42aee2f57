"""Sparse attention: a tile of steps reads listed steps, the means of listed spans, and listed bars.

Part of each query and key turns with the step's four positions, so that their product depends on
event distance, musical time, bar phase and pitch interval.
"""

import math
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .sizes import HEAD_SIZE, N_EVENTS, N_PLANNED, N_SPANS, N_TURNING, NORM_FLOOR, PERIODS, TILE


class Routes(NamedTuple):
    """Steps are numbered through the batch, and so are bars."""

    queries: Tensor  # [tile, TILE]
    in_tiles: Tensor  # [step]: where among the queries it is
    events: Tensor  # [tile, up to N_EVENTS]
    spans: Tensor  # [tile, up to N_SPANS, 2]: first and last step
    planned: Tensor  # [tile, up to N_PLANNED]
    is_seen: Tensor  # [tile, TILE, all of those]
    turns: Tensor  # [2, step, 1, N_TURNING]
    bars: Tensor  # [bar, width]


def routes_from(
    firsts: Tensor, events: Tensor, spans: Tensor, planned: Tensor, positions: Tensor, bars: Tensor
) -> Routes:
    """`firsts` are the tiles' first steps. Steps and bars below 0, and empty spans, are not seen."""
    steps = torch.arange(len(positions), device=firsts.device)
    tiles = torch.bucketize(steps, firsts, right=True) - 1
    queries = firsts[:, None] + torch.arange(TILE, device=firsts.device)
    is_past = (events[:, None] >= 0) & (events[:, None] <= queries[..., None])
    is_listed = torch.cat([spans[..., 1] > spans[..., 0], planned >= 0], 1)
    cycles = (positions[..., None] / _periods(positions.device)).flatten(1)[:, None]
    angles = (cycles % 1 * math.tau).float()
    return Routes(
        queries.clamp(max=len(steps) - 1),
        tiles * TILE + steps - firsts[tiles],
        events.clamp(0, len(steps) - 1),
        (spans - torch.arange(2, device=spans.device)).clamp(min=0),
        planned.clamp(min=0),
        torch.cat([is_past, is_listed[:, None].expand(-1, TILE, -1)], -1),
        torch.stack([angles.cos(), angles.sin()]),
        bars,
    )


@cache
def _periods(device: torch.device) -> Tensor:
    return torch.tensor(PERIODS, dtype=torch.float64, device=device)


class SparseAttention(nn.Module):
    def __init__(self, width: int, n_groups: int) -> None:
        super().__init__()
        self.n_groups = n_groups
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * n_groups * HEAD_SIZE)
        # Added to a key, by its place in the list: which route it came by, and how far back it is.
        self.slots = nn.Embedding(N_EVENTS + N_SPANS + N_PLANNED, HEAD_SIZE)
        self.out = nn.Linear(width, width, bias=False)
        nn.init.normal_(self.slots.weight, std=0.2)

    def forward(self, x: Tensor, routes: Routes) -> Tensor:
        q = self.query(x).view(-1, x.shape[-1] // HEAD_SIZE, HEAD_SIZE)
        q = _turned(_normed(q), routes.turns)
        k, v = self._keys_and_values(x.flatten(0, 1))
        kv = torch.cat([_turned(k, routes.turns), v], -1).flatten(1)
        bar_k, bar_v = self._keys_and_values(routes.bars)
        # A bar has no position, so the part of its key that would turn is zero.
        bar_k = functional.pad(bar_k[..., 2 * N_TURNING :], (2 * N_TURNING, 0))

        sums = kv.view(*x.shape[:2], -1).cumsum(1).flatten(0, 1)
        first, last = routes.spans.flatten(0, 1).unbind(-1)
        summed = sums.index_select(0, last) - (sums - kv).index_select(0, first)
        means = summed / (last - first + 1).clamp(min=1)[:, None]
        table = torch.cat([kv, means, torch.cat([bar_k, bar_v], -1).flatten(1)])
        own_means = torch.arange(len(means), device=x.device).view(routes.spans.shape[:2])
        parts = routes.events, len(kv) + own_means, len(kv) + len(means) + routes.planned
        listed = torch.cat(parts, 1)
        slots = self.slots.weight.split([N_EVENTS, N_SPANS, N_PLANNED])
        slot_keys = torch.cat(
            [each[: part.shape[1]] for each, part in zip(slots, parts, strict=True)]
        )

        n_tiles, shape = len(listed), (*listed.shape, self.n_groups, HEAD_SIZE)
        k, v = (
            half.flatten(1).index_select(0, listed.flatten()).view(shape).transpose(1, 2)
            for half in table.unflatten(1, (self.n_groups, -1)).chunk(2, -1)
        )
        q = q.index_select(0, routes.queries.flatten())
        q = q.view(n_tiles, TILE, self.n_groups, -1, HEAD_SIZE).transpose(1, 2)
        is_seen = routes.is_seen.repeat_interleave(q.shape[3], 1)[:, None]
        read = functional.scaled_dot_product_attention(q.flatten(2, 3), k + slot_keys, v, is_seen)
        read = read.unflatten(2, (TILE, -1)).transpose(1, 2).reshape(n_tiles * TILE, -1)
        return self.out(read.index_select(0, routes.in_tiles).view(x.shape))

    def _keys_and_values(self, x: Tensor) -> tuple[Tensor, Tensor]:
        k, v = self.key_value(x).float().unflatten(-1, (self.n_groups, 2, HEAD_SIZE)).unbind(-2)
        return _normed(k), v


def _normed(x: Tensor) -> Tensor:
    return functional.rms_norm(x.float(), [HEAD_SIZE], eps=NORM_FLOOR)


def _turned(x: Tensor, turns: Tensor) -> Tensor:
    (cos, sin), (a, b, rest) = turns, x.split([N_TURNING, N_TURNING, HEAD_SIZE - 2 * N_TURNING], -1)
    return torch.cat([a * cos - b * sin, a * sin + b * cos, rest], -1)
