"""The v-prediction loss, and sampling with two scales of guidance."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from .config import Sampling
from .network import Accompanist, Given, signal_and_noise

Velocity = Callable[[Tensor, Tensor], Tensor]  # of noisy latents and t
T_MARGIN = 0.005


def squared_errors(
    model: nn.Module, clean: Tensor, given: Given, noise_logit: tuple[float, float]
) -> Tensor:
    """Of v, by frame. The noise levels of a batch are spread evenly, which steadies the gradient."""
    n, device = len(clean), clean.device
    shares = (torch.randperm(n, device=device) + torch.rand(n, device=device)) / n
    t = torch.sigmoid(noise_logit[0] + noise_logit[1] * torch.special.ndtri(shares))
    t, drawn = t.clamp(T_MARGIN, 1 - T_MARGIN), torch.randn_like(clean)
    signal, noise = signal_and_noise(t)
    velocity = model(signal * clean + noise * drawn, t, given)
    return (velocity - (signal * drawn - noise * clean)).square().mean(2)


def passes(model: Accompanist, given: Given, sampling: Sampling) -> list[tuple[float, Given]]:
    """Equation 1 as a weighted sum: of neither prompt nor conditions, the prompt, and both."""
    negative = (
        model.text.ids_of(sampling.negative_prompt).to(given["text"]).expand_as(given["text"])
    )
    text_only = given | {"kept": torch.zeros_like(given["kept"])}
    return [
        (1 - sampling.text_scale, text_only | {"text": negative}),
        (sampling.text_scale - sampling.condition_scale, text_only),
        (sampling.condition_scale, given),
    ]


def guided(model: Accompanist, given: Given, sampling: Sampling) -> Velocity:
    """The passes that have any weight run as one batch, and their keys and values are made once."""
    weights, rows = zip(*(each for each in passes(model, given, sampling) if each[0]), strict=True)
    context = model.context({name: torch.cat([row[name] for row in rows]) for name in given})

    def velocity(noisy: Tensor, t: Tensor) -> Tensor:
        made = model(noisy.repeat(len(rows), 1, 1), t.repeat(len(rows)), context).float()
        return torch.tensordot(made.new_tensor(weights), made.unflatten(0, (len(rows), -1)), 1)

    return velocity


@torch.no_grad()
def sample(
    model: Accompanist,
    given: Given,
    sampling: Sampling,
    random: np.random.Generator,
    guide: Callable[[Accompanist, Given, Sampling], Velocity] = guided,
) -> Tensor:
    """Latents, by DPM-Solver++ (2M; Lu et al. 2022). The known frames are held to what they are."""
    velocity, known = guide(model, given, sampling), given["known"][..., None]
    reference = model.standardized(given["latents"])

    def drawn(level: float) -> Tensor:
        noise = torch.from_numpy(random.standard_normal(reference.shape, np.float32))
        return noise.to(reference.device) * (level * sampling.temperature)

    def denoised(state: Tensor, level: float) -> Tensor:
        signal, t = (1 + level**2) ** -0.5, math.atan(level) * 2 / math.pi
        moving = velocity(state * signal, state.new_full(state.shape[:1], t))
        return torch.where(known, reference, signal * (signal * state - level * moving))

    levels = np.geomspace(sampling.highest_noise, sampling.lowest_noise, sampling.steps).tolist()
    state = reference * known + drawn(levels[0])
    clean = before = denoised(state, levels[0])
    for level, higher in zip(levels[1:], levels, strict=False):
        shrink = level / higher
        staying = shrink ** (1 + sampling.churn)
        state = staying * state + (1 - staying) * (1.5 * clean - 0.5 * before)
        if sampling.churn:
            state += drawn(level * math.sqrt(1 - shrink ** (2 * sampling.churn)))
        clean, before = denoised(state, level), clean
    return torch.where(known, given["latents"], clean * model.spread + model.centre)
