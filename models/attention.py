"""Causal attention over a window of recent steps, with rotary positions."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

ROTARY_BASE = 10_000


class AttentionState(NamedTuple):
    keys: Tensor  # [batch, head, up to window - 1 steps, size]
    values: Tensor
    position: int


class LocalAttention(nn.Module):
    def __init__(self, width: int, n_heads: int, window: int) -> None:
        super().__init__()
        self.n_heads, self.window = n_heads, window
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.norm = nn.RMSNorm(width // n_heads, eps=1e-5)
        self.out = nn.Linear(width, width, bias=False)

    def forward(
        self, x: Tensor, state: AttentionState | None = None
    ) -> tuple[Tensor, AttentionState]:
        n_steps, position = x.shape[1], state.position if state else 0
        qkv = self.project(x).unflatten(-1, (3, self.n_heads, -1)).permute(2, 0, 3, 1, 4)
        qk, v = qkv.split([2, 1])
        (q, k), v = _rotate(self.norm(qk.float()), position).to(v.dtype), v[0]
        if state:
            k, v = torch.cat([state.keys, k], 2), torch.cat([state.values, v], 2)

        # A block of queries at a time, so that the cost grows with the length and not its square.
        n_past, blocks = k.shape[2] - n_steps, []
        for first in range(0, n_steps, self.window):
            queries = q[:, :, first : first + self.window]
            at = torch.arange(queries.shape[2], device=x.device)[:, None] + n_past + first
            seen = slice(max(0, n_past + first - self.window + 1), n_past + first + len(at))
            age = at - torch.arange(seen.start, seen.stop, device=x.device)
            blocks.append(
                functional.scaled_dot_product_attention(
                    queries, k[:, :, seen], v[:, :, seen], (age >= 0) & (age < self.window)
                )
            )
        kept = slice(-(self.window - 1), None)
        state = AttentionState(k[:, :, kept], v[:, :, kept], position + n_steps)
        return self.out(torch.cat(blocks, 2).transpose(1, 2).flatten(2)), state


def _rotate(x: Tensor, position: int) -> Tensor:
    n_steps, half = x.shape[-2], x.shape[-1] // 2
    speeds = ROTARY_BASE ** (-torch.arange(half, device=x.device) / half)
    angles = torch.arange(position, position + n_steps, device=x.device)[:, None] * speeds
    cos, sin, (a, b) = angles.cos(), angles.sin(), x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)
