"""The accompanist: from noisy latents, prompts and conditions to v.

features/sag/network.py runs the small preset in NumPy.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .backbones import SmallTransformer, pretrained
from .blocks import AdaptedBlock, Context, turns_of
from .config import LINEAR_CONDITIONS, SECOND_NEIGHBOUR, SagConfig, nearness_of
from .text import Words

# text: (batch, prompts, ...) ids. prompt_ids, known: (batch, frames).
# latents: (batch, frames, n), standardised. Each other condition: (batch, channels, frames).
# kept: (batch, conditions), 0 where one is dropped.
Given = dict[str, Tensor]
ENCODER_WIDTH = 64


class Accompanist(nn.Module):
    centre: Tensor  # these two standardise the latents
    spread: Tensor
    dit: Any

    def __init__(self, config: SagConfig) -> None:
        super().__init__()
        self.config, n, size = config, config.n_latents, config.size
        self.dit, self.text = (
            (SmallTransformer(size, n, 3 * n), Words(config.vocabulary, size.text_width))
            if size
            else pretrained(str(config.backbone), config.frozen_self_attention)
        )
        self.encoders = nn.ModuleDict(
            {name: _encoder(name, *channels) for name, channels in config.conditions.items()}
        )
        condition_width = sum(width for _, width in config.conditions.values())
        blocks = [
            AdaptedBlock(block, number, condition_width, is_local=bool(size))
            for number, block in enumerate(self.dit.transformer_blocks)
        ]
        self.blocks, self.head_width = nn.ModuleList(blocks), blocks[0].head_width
        del self.dit.transformer_blocks  # each weight is to have one name
        self.register_buffer("centre", torch.zeros(n))
        self.register_buffer("spread", torch.ones(()))
        if size:
            self.to_input = nn.Linear(size.text_width + condition_width, size.width)
            self.norm_out = nn.LayerNorm(size.width)

    def forward(self, noisy: Tensor, t: Tensor, given: Given | Context) -> Tensor:
        """`noisy` is (batch, frames, latents), and `t` runs from 0, clean, to 1."""
        dit, context = self.dit, given if isinstance(given, Context) else self.context(given)
        # diffusers has a matrix product here, in which mixed precision would round t to 8 bits.
        angles = 2 * math.pi * t[:, None] * dit.time_proj.weight
        time = dit.timestep_proj(torch.cat([angles.cos(), angles.sin()], 1))[:, None]
        if context.aligned is None:
            hidden = dit.proj_in(noisy + dit.preprocess_conv(noisy.mT).mT)
        else:
            hidden = dit.proj_in(noisy) + context.aligned + time
        hidden = torch.cat([context.summary + time, hidden], 1)
        for block in self.blocks:
            hidden = block(hidden, context)
        if context.aligned is None:
            made = dit.proj_out(hidden[:, 1:])
            return made + dit.postprocess_conv(made.mT).mT
        made = dit.proj_out(self.norm_out(hidden[:, 1:])).float()
        return _through_gaussian(made, noisy, t, self.config.steps_per_frame)

    def context(self, given: Given) -> Context:
        ids, prompt_ids = given["text"], given["prompt_ids"].long()
        tokens, summary = self.text(ids.flatten(0, 1))
        tokens = self.dit.cross_attention_proj(tokens).unflatten(0, ids.shape[:2])
        # Equation 3. The leading token belongs to the first frame's prompt.
        speaks = F.one_hot(torch.cat([prompt_ids[:, :1], prompt_ids], 1), ids.shape[1])
        encoded = [
            encoder(self._raw(name, given)).mT * given["kept"][:, i, None, None]
            for i, (name, encoder) in enumerate(self.encoders.items())
        ]
        n, device = speaks.shape[1], ids.device
        nearness = aligned = None
        if size := self.config.size:
            prompts = speaks[:, 1:].to(tokens.dtype) @ tokens.sum(2) / math.sqrt(tokens.shape[2])
            aligned = self.to_input(torch.cat([prompts, *encoded], 2))
            nearness = torch.from_numpy(nearness_of(n, size.n_heads))[None].to(device)
        return Context(
            tokens.flatten(1, 2),
            speaks.bool().repeat_interleave(tokens.shape[2], 2)[:, None],
            torch.cat(encoded, 2) if encoded else None,
            self.dit.global_proj(summary),
            turns_of(n, self.head_width // 2, device),
            turns_of(n, self.head_width, device),
            nearness,
            aligned,
        )

    def _raw(self, name: str, given: Given) -> Tensor:
        if name != "reference":
            return given[name].float()
        with_flag = F.pad(given["latents"], (0, 1), value=1.0)
        return (with_flag * given["known"][..., None]).mT


def signal_and_noise(t: Tensor) -> tuple[Tensor, Tensor]:
    angle = t[:, None, None] * (math.pi / 2)
    return angle.cos(), angle.sin()


def _encoder(name: str, n_channels: int, width: int) -> nn.Module:
    if name in LINEAR_CONDITIONS:
        return nn.Conv1d(n_channels, width, 1, bias=False)
    inner = min(ENCODER_WIDTH, 2 * width)
    layers = []
    for n_in, n_out in ((n_channels, inner), (inner, inner), (inner, width)):
        layers += [nn.Conv1d(n_in, n_out, 3, padding=1), nn.SiLU()]
        nn.init.kaiming_normal_(layers[-2].weight)  # the default would fade the signal
    return nn.Sequential(*layers)


def _through_gaussian(made: Tensor, noisy: Tensor, t: Tensor, steps_per_frame: int) -> Tensor:
    """v, from a guess of each latent's mean and variance, and of how it moves with its neighbours.

    The detail of the input then passes by the network, which can be narrower than the latents.
    """
    mean, log_variance, likeness = made.chunk(3, -1)
    signal, noise = signal_and_noise(t)
    trust = torch.sigmoid(log_variance + (2 * (signal / noise).log() - 1))
    surprise = noisy - signal * mean
    steps = F.pad(surprise.reshape(len(noisy), noisy.shape[1] * steps_per_frame, -1), (0, 0, 2, 2))
    beside = steps[:, 1:-3] + steps[:, 3:-1] + SECOND_NEIGHBOUR * (steps[:, :-4] + steps[:, 4:])
    surprise = surprise + likeness * (1 - trust) * beside.view_as(noisy)
    return (signal * noisy - mean - trust * surprise / signal) / noise
