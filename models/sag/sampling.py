"""Sampling a window of latents, with two scales of guidance. It needs no torch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .config import Sampling


@dataclass(frozen=True)
class Window:
    """What the network is told about the frames that it is to make."""

    prompts: list[str]
    prompt_ids: np.ndarray  # (frames,): which prompt speaks for each
    latents: np.ndarray  # (frames, latents), standardised; only the known frames count
    known: np.ndarray  # (frames,)
    curves: dict[str, np.ndarray]  # (channels, frames), for each condition but the reference
    kept: frozenset[str]  # the conditions that are not left out


Guidance = list[tuple[float, Window]]  # v is the weighted sum of the network's answers to these
Velocity = Callable[[np.ndarray, float], np.ndarray]  # v, of noisy (frames, latents) and t


def guidance_of(window: Window, sampling: Sampling) -> Guidance:
    """Equation 1: neither prompt nor conditions, the prompt, and both. Zero weights are left out."""
    text_only = replace(window, kept=frozenset())
    neither = replace(text_only, prompts=[sampling.negative_prompt] * len(window.prompts))
    terms = [
        (1 - sampling.text_scale, neither),
        (sampling.text_scale - sampling.condition_scale, text_only),
        (sampling.condition_scale, window),
    ]
    return [(weight, told) for weight, told in terms if weight]


def sample(
    velocity: Velocity, window: Window, sampling: Sampling, random: np.random.Generator
) -> np.ndarray:
    """Standardised latents, by DPM-Solver++ (2M; Lu et al. 2022). Known frames stay as they are."""
    known = window.known[:, None]

    def noise(level: float) -> np.ndarray:
        return random.standard_normal(window.latents.shape, np.float32) * level

    def denoised(state: np.ndarray, level: float) -> np.ndarray:
        signal, t = (1 + level**2) ** -0.5, math.atan(level) * 2 / math.pi
        clean = signal * (signal * state - level * velocity(state * signal, t))
        return np.where(known, window.latents, clean)

    levels = np.geomspace(sampling.highest_noise, sampling.lowest_noise, sampling.steps).tolist()
    state = window.latents * known + noise(levels[0])
    clean = before = denoised(state, levels[0])
    for level, higher in zip(levels[1:], levels, strict=False):
        shrink = level / higher
        staying = shrink ** (1 + sampling.churn)
        # The levels are evenly spaced in their logarithm, which fixes the second-order weights.
        state = staying * state + (1 - staying) * (1.5 * clean - 0.5 * before)
        state += noise(level * math.sqrt(1 - shrink ** (2 * sampling.churn)))
        clean, before = denoised(state, level), clean
    return clean
