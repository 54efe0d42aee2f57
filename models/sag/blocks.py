"""A block of diffusers' Stable Audio transformer, with MuseControlLite's adapter in it."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .config import rotary_angles

Turns = tuple[Tensor, Tensor]  # cosines and signed sines, by position
NEARBY_FRAMES = 5


@dataclass
class Context:
    """What the blocks are told. None of it depends on the noise, so a sampler makes it once."""

    text: Tensor  # (batch, prompts x tokens, width)
    text_mask: Tensor  # each position attends to the prompt of its own section
    conditions: Tensor | None  # (batch, frames, width)
    summary: Tensor  # joins the time in the token that leads the sequence
    half_turns: Turns  # self-attention turns half of each head
    turns: Turns
    nearness: Tensor | None  # a bias towards nearby frames
    aligned: Tensor | None  # added to the input, frame by frame
    keys_and_values: dict[int, list[Tensor]] = field(default_factory=dict)  # by block


class Adapter(nn.Module):
    """A second cross-attention that shares the text's queries. It adds nothing until trained."""

    def __init__(self, condition_width: int, key_width: int, width: int) -> None:
        super().__init__()
        self.to_k = nn.Linear(condition_width, key_width, bias=False)
        self.to_v = nn.Linear(condition_width, key_width, bias=False)
        self.to_out = nn.Linear(width, width, bias=False)
        nn.init.zeros_(self.to_out.weight)


class AdaptedBlock(nn.Module):
    """It runs the block's layers itself: diffusers' processors take one prompt and cache nothing."""

    def __init__(self, block: Any, number: int, condition_width: int, is_local: bool) -> None:
        super().__init__()
        self.block, self.number = block, number
        width, key_width = block.attn2.to_q.out_features, block.attn2.to_k.out_features
        self.head_width = width // block.attn1.heads
        self.adapter = Adapter(condition_width, key_width, width) if condition_width else None
        # A filter over neighbouring frames, which attention takes long to learn from scratch.
        self.nearby = nn.Parameter(torch.zeros(width, 1, 1, NEARBY_FRAMES)) if is_local else None

    def forward(self, hidden: Tensor, context: Context) -> Tensor:
        hidden = hidden + self._own(self.block.norm1(hidden), context)
        hidden = hidden + self._cross(self.block.norm2(hidden), context)
        return hidden + self.block.ff(self.block.norm3(hidden))

    def _own(self, hidden: Tensor, context: Context) -> Tensor:
        own = self.block.attn1
        query, key = (
            turned(self._heads(f(hidden)), context.half_turns) for f in (own.to_q, own.to_k)
        )
        heard = own.to_out[0](_attend(query, key, self._heads(own.to_v(hidden)), context.nearness))
        if self.nearby is None:
            return heard
        rows = hidden[:, None].permute(0, 3, 1, 2)  # channels last, so nothing is copied
        return heard + F.conv2d(rows, self.nearby, padding="same", groups=rows.shape[1])[:, :, 0].mT

    def _cross(self, hidden: Tensor, context: Context) -> Tensor:
        cross = self.block.attn2
        query = self._heads(cross.to_q(hidden))
        text_key, text_value, *of_conditions = self._keys_and_values(context)
        heard = _attend(query, text_key, text_value, context.text_mask)
        if self.adapter:
            nearness = None if context.nearness is None else context.nearness[..., 1:]
            followed = _attend(turned(query, context.turns), *of_conditions, mask=nearness)
            heard = heard + self.adapter.to_out(followed)
        return cross.to_out[0](heard)

    def _keys_and_values(self, context: Context) -> list[Tensor]:
        is_sampling = not torch.is_grad_enabled()  # else each block's number is compiled anew
        if is_sampling and self.number in context.keys_and_values:
            return context.keys_and_values[self.number]
        cross = self.block.attn2
        made = [self._heads(f(context.text)) for f in (cross.to_k, cross.to_v)]
        if self.adapter:
            key = self._heads(self.adapter.to_k(context.conditions))
            cosines, sines = context.turns  # frame 0 stands after the leading token
            made += [turned(key, (cosines[1:], sines[1:]))]
            made += [self._heads(self.adapter.to_v(context.conditions))]
        if is_sampling:
            context.keys_and_values[self.number] = made
        return made

    def _heads(self, hidden: Tensor) -> Tensor:
        return hidden.unflatten(-1, (-1, self.head_width)).transpose(1, 2)


def turns_of(n_positions: int, width: int, device: torch.device) -> Turns:
    angles = torch.tensor(rotary_angles(n_positions, width), dtype=torch.float32, device=device)
    return angles.cos().repeat(1, 2), torch.cat([-angles.sin(), angles.sin()], 1)


def turned(heads: Tensor, turns: Turns) -> Tensor:
    """Rotary positions, on as many leading channels as `turns` has."""
    cosines, sines = turns
    width = cosines.shape[1]
    lead, rest = heads.split([width, heads.shape[-1] - width], -1)
    lead = torch.addcmul(lead * cosines, lead.roll(width // 2, -1), sines).to(heads.dtype)
    return torch.cat([lead, rest], -1) if rest.numel() else lead


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    heard = F.scaled_dot_product_attention(query, key, value, mask, enable_gqa=True)
    return heard.transpose(1, 2).flatten(2)
