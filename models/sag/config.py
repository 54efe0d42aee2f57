"""The accompanist's two presets, what can be set in them, and their fixed tables. No torch."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

CONDITIONS = ("rhythm", "pitch", "structure", "reference", "chords")
LINEAR_CONDITIONS = ("reference", "structure")  # the others are encoded by three convolutions
ROTARY_BASE = 10_000
# Of a backbone that is trained from scratch:
TIME_WAVES = np.linspace(0.1, 4.0, 16, dtype=np.float32)  # turns from t = 0 to 1
SECOND_NEIGHBOUR = 0.6  # how much a latent moves with it, against the first


@dataclass(frozen=True)
class Size:
    """Of a backbone that is trained from scratch."""

    width: int = 160
    n_blocks: int = 3
    n_heads: int = 4
    hidden: int = 320
    text_width: int = 64


@dataclass(frozen=True)
class Sampling:
    steps: int
    text_scale: float
    condition_scale: float
    highest_noise: float  # as a multiple of the signal
    lowest_noise: float
    churn: float  # 0 follows the ODE, and 1 the SDE
    negative_prompt: str = ""


@dataclass(frozen=True)
class Recipe:
    """How a preset trains and samples, unless it is told otherwise."""

    context: int  # frames in a window
    batch_size: int
    learning_rate: float
    widths: dict[str, int]  # of each condition, once encoded
    dropout: dict[str, float]  # of each condition, of "all" of them, and of each "prompt"
    noise_logit: tuple[float, float]  # t is the sigmoid of a normal with this mean and spread
    sampling: Sampling


@dataclass(frozen=True)
class SagConfig:
    """All that is needed to build the network again."""

    n_latents: int
    conditions: dict[str, tuple[int, int]]  # the channels of each, before and after its encoder
    size: Size | None = None
    steps_per_frame: int = 1  # moments of which a frame holds one after the other
    vocabulary: list[str] = field(default_factory=list)
    backbone: str | None = None  # Stable Audio Open on the hub or in a folder, if there is no size
    frozen_self_attention: bool = False


def config_from(stored: dict[str, Any]) -> SagConfig:
    return replace(SagConfig(**stored), size=stored["size"] and Size(**stored["size"]))


def rotary_angles(n_positions: int, width: int) -> np.ndarray:
    """(positions, width / 2)."""
    return np.outer(np.arange(n_positions), ROTARY_BASE ** (-np.arange(0, width, 2) / width))


def nearness_of(n_positions: int, n_heads: int) -> np.ndarray:
    """A bias of attention. Heads reach from 2 to 64 frames, and the leading token is near to all."""
    places = np.arange(n_positions)
    distances = np.abs(places[:, None] - places) * (places > 0) * (places[:, None] > 0)
    return (-distances / np.logspace(1, 6, n_heads, base=2)[:, None, None]).astype(np.float32)


RECIPES = {
    "sag-sao": Recipe(
        context=1024,
        batch_size=4,
        learning_rate=5e-5,
        widths=dict(
            rhythm=176, pitch=176, structure=176, reference=64, chords=176, cqt=176, vocal=176
        ),
        dropout=dict(
            rhythm=0.2, pitch=0.2, structure=0.2, reference=0.4, chords=0.4, cqt=0.2, vocal=0.2
        )
        | {"all": 0.05, "prompt": 0.15},
        noise_logit=(0.0, 1.0),
        sampling=Sampling(32, 7.0, 1.5, 500.0, 0.3, 1.0, negative_prompt="noise, poor quality"),
    ),
    "sag-small": Recipe(
        context=128,
        batch_size=12,
        learning_rate=5e-3,
        widths=dict(rhythm=64, pitch=8, structure=8, reference=48, chords=64, cqt=32, vocal=64),
        dropout=dict(
            rhythm=0.06, pitch=0.2, structure=0.1, reference=0.4, chords=0.06, cqt=0.2, vocal=0.06
        )
        | {"all": 0.06, "prompt": 0.05},
        noise_logit=(0.3, 1.1),
        sampling=Sampling(6, 1.5, 1.5, 30.0, 0.15, 1.0),
    ),
}
