"""The stack of pre-norm blocks in CADENCE's planner and renderer: three recurrent to each with attention."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .attention import Routes, SparseAttention
from .delta_net import GatedDeltaNet
from .sizes import NORM_FLOOR, BackboneSize


class Block(nn.Module):
    def __init__(self, size: BackboneSize, has_attention: bool, dropout: float) -> None:
        super().__init__()
        self.has_attention, self.dropped = has_attention, nn.Dropout(dropout)
        self.mixer = (
            SparseAttention(size.width, size.n_groups)
            if has_attention
            else GatedDeltaNet(size.width)
        )
        self.gate, self.up = (nn.Linear(size.width, size.hidden, bias=False) for _ in range(2))
        self.down = nn.Linear(size.hidden, size.width, bias=False)
        # Each block starts as the identity, which lets a short run use a high learning rate.
        nn.init.zeros_(self.mixer.out.weight)
        nn.init.zeros_(self.down.weight)

    def forward(self, x: Tensor, routes: Routes) -> Tensor:
        mixed = self.mixer(normed(x), routes) if self.has_attention else self.mixer(normed(x))
        x = x + self.dropped(mixed)
        inner = normed(x)
        return x + self.dropped(self.down(functional.silu(self.gate(inner)) * self.up(inner)))


class Backbone(nn.Module):
    def __init__(self, size: BackboneSize, dropout: float) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            Block(size, size.has_attention(i), dropout) for i in range(size.n_blocks)
        )

    def forward(self, x: Tensor, routes: Routes) -> Tensor:
        for block in self.blocks:
            x = block(x, routes)
        return normed(x)


def normed(x: Tensor) -> Tensor:
    """Without a gain, since a matrix always follows."""
    return _Normed.apply(x) if x.is_cpu else functional.rms_norm(x, x.shape[-1:], eps=NORM_FLOOR)  # type: ignore[return-value]


class _Normed(torch.autograd.Function):
    """On a CPU, torch's own takes three times as many passes over the data."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        lengths = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
        scale = (lengths * lengths / x.shape[-1] + NORM_FLOOR).rsqrt()
        ctx.save_for_backward(out := x * scale, scale)
        return out

    @staticmethod
    def backward(ctx: Any, *d_outs: Tensor) -> Tensor:
        (out, scale), (d_out,) = ctx.saved_tensors, d_outs
        along = torch.linalg.vecdot(d_out, out)[..., None]
        return torch.addcmul(d_out, out, along, value=-1 / out.shape[-1]).mul_(scale)
