"""The torch network's two uses: its v-prediction loss, and its guided v for the sampler."""

import numpy as np
import torch
from torch import Tensor, nn

from ..devices import mixed_precision
from .network import Accompanist, Given, signal_and_noise
from .sampling import Guidance, Velocity, Window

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


def guided(model: Accompanist, guidance: Guidance) -> Velocity:
    """The terms run as one batch, and their keys and values are made once."""
    device, n = model.centre.device, len(guidance)
    weights = np.array([weight for weight, _ in guidance], np.float32)
    rows = [given_of(model, window) for _, window in guidance]
    with torch.no_grad(), mixed_precision(device):
        context = model.context({name: torch.cat([row[name] for row in rows]) for name in rows[0]})

    def velocity(noisy: np.ndarray, t: float) -> np.ndarray:
        batch = torch.from_numpy(noisy).to(device).expand(n, -1, -1)
        with torch.no_grad(), mixed_precision(device):
            made = model(batch, batch.new_full([n], t), context)
        return np.tensordot(weights, made.float().cpu().numpy(), 1)

    return velocity


def given_of(model: Accompanist, window: Window) -> Given:
    """A batch of one."""
    arrays = window.curves | {
        "text": np.stack([model.text.ids_of(prompt) for prompt in window.prompts]),
        "prompt_ids": window.prompt_ids,
        "latents": window.latents,
        "known": window.known,
        "kept": np.array([name in window.kept for name in model.config.conditions], np.float32),
    }
    return {
        name: torch.from_numpy(array)[None].to(model.centre.device)
        for name, array in arrays.items()
    }
