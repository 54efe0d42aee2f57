"""MIDI-SAG's accompanist as a task for the training loop."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from ..features.sag import mel_codec
from ..features.sag.codecs import STABLE_AUDIO, stable_audio_terms
from ..features.sag.conditions import N_FRAMES
from ..features.sag.frames import n_channels
from ..features.sag.shard_reader import open_sag_shards
from ..features.shard_format import Shards
from ..features.shard_samples import read_sample
from ..models.sag.config import CONDITIONS, RECIPES, Recipe, SagConfig, Size, config_from
from ..models.sag.diffusion import squared_errors
from ..models.sag.network import Accompanist
from ..models.sag.terms import vocabulary_of
from ..support.errors import NotelakeError
from .sag_crops import Crop, Crops
from .task import Batch, Loss, Setup, settings_as

MIN_CONTEXT = 16
FROM_MANIFEST = ("codec", "codec_folder", "codec_identity", "conditions_version")
VALIDATION_SEED, FINAL_FRAMES, INTERIM_FRAMES = 0, 16_384, 4096
N_SURVEYED_WINDOWS, N_SURVEYED_CROPS = 2000, 128


@dataclass(frozen=True)
class SmallSettings(Size):
    conditions: str = ",".join(CONDITIONS)


@dataclass(frozen=True)
class SaoSettings:
    conditions: str = ",".join(CONDITIONS)
    backbone: str = STABLE_AUDIO
    frozen_self_attention: bool = False


class SagTask:
    unit = "squared error"

    def __init__(self, shards: Shards, setup: Setup) -> None:
        self.recipe = recipe = RECIPES[setup.model]
        self.batch_size, self.seed = setup.batch_size or recipe.batch_size, setup.seed
        context = setup.context or (setup.init.model["context"] if setup.init else recipe.context)
        if not MIN_CONTEXT <= context <= N_FRAMES:
            raise NotelakeError(f"--context is from {MIN_CONTEXT} to {N_FRAMES} latent frames.")
        config = _config(shards, setup, recipe)
        names = list(config.conditions)
        self.train = Crops(shards, "train", names, context, recipe.dropout)
        self.held_out = Crops(shards, "validation", names, context, {"reference": 0.5})
        self.network = network = Accompanist(config)
        if config.size:
            self._standardize()
        elif network.dit.config.in_channels != config.n_latents:
            raise NotelakeError(
                f"The latents of {setup.shards} are not those of {config.backbone}."
            )
        if not any(parameter.requires_grad for parameter in network.parameters()):
            raise NotelakeError("With no conditions and frozen self-attention, nothing can learn.")

        self.model: nn.Module = network
        self.blocks: list[nn.Module] = list(network.blocks)
        self.learning_rate = recipe.learning_rate
        self.parents = [shards.provenance]
        if not config.size:
            self.parents.append(stable_audio_terms("Stable Audio Open"))
        self.description: dict[str, Any] = {
            "name": setup.model,
            "config": asdict(config),
            "context": context,
            **{key: shards.manifest.get(key) for key in FROM_MANIFEST},
        }

    def batch(self, number: int) -> Batch:
        numbers = range(number * self.batch_size, (number + 1) * self.batch_size)
        return self._collated([self.train.draw(self.seed, each) for each in numbers])

    def validation_batches(self, is_final: bool) -> Iterator[Batch]:
        n_frames = (FINAL_FRAMES if is_final else INTERIM_FRAMES) * bool(len(self.held_out.rows))
        n_crops = min(n_frames // self.held_out.n_frames, 4 * len(self.held_out.rows))
        for first in range(0, n_crops, self.recipe.batch_size):
            numbers = range(first, min(first + self.recipe.batch_size, n_crops))
            yield self._collated([self.held_out.draw(VALIDATION_SEED, each) for each in numbers])

    def loss(self, model: nn.Module, batch: Batch) -> Loss:
        """Of the frames that are to be made: the sampler is given the others."""
        clean = (batch["latents"] - self.network.centre) / self.network.spread
        errors = squared_errors(model, clean, batch | {"latents": clean}, self.recipe.noise_logit)
        counts = batch["mask"] & ~batch["known"]
        total = (errors * counts).sum()
        return Loss(total / counts.sum().clamp(min=1), total, counts.sum(), {})

    def baselines(self) -> dict[str, float]:
        """v = 0 is the best guess for latents that are independent and standard normal."""
        device, total, count = self.network.centre.device, 0.0, 0.0
        for batch in self.validation_batches(is_final=True):
            loss = self.loss(_Still(), {name: each.to(device) for name, each in batch.items()})
            total, count = total + float(loss.total), count + float(loss.count)
        return {"white noise": total / count}

    def _collated(self, crops: Sequence[Crop]) -> Batch:
        batch = {
            name: torch.from_numpy(np.stack([crop.arrays[name] for crop in crops]))
            for name in crops[0].arrays
        }
        ids = [np.stack([self.network.text.ids_of(p) for p in crop.prompts]) for crop in crops]
        return batch | {"text": pad_sequence([*map(torch.from_numpy, ids)], batch_first=True)}

    def _standardize(self) -> None:
        n_crops = min(N_SURVEYED_CROPS, len(self.train.rows))
        crops = (self.train.draw(self.seed, number).arrays for number in range(n_crops))
        latents = torch.from_numpy(np.concatenate([c["latents"][c["mask"]] for c in crops]))
        self.network.centre.copy_(latents.mean(0))
        self.network.spread.copy_((latents - latents.mean(0)).std())


class _Still(nn.Module):
    def forward(self, noisy: torch.Tensor, *_: Any) -> torch.Tensor:
        return torch.zeros_like(noisy)


def sag_task(setup: Setup) -> SagTask:
    if setup.model not in RECIPES:
        raise NotelakeError(f"No model is called {setup.model}. Choose {' or '.join(RECIPES)}.")
    shards = open_sag_shards(setup.shards)
    if not len(shards.rows_of("train")):
        raise NotelakeError(f"{setup.shards} has no train part.")
    if setup.model == "sag-sao" and shards.manifest["codec"] != "sao":
        raise NotelakeError(
            "sag-sao needs Stable Audio's latents. Make the shards with --codec sao."
        )
    if setup.init and setup.init.model["codec_identity"] != shards.manifest["codec_identity"]:
        raise NotelakeError(f"--init was trained on another codec than that of {setup.shards}.")
    return SagTask(shards, setup)


def _config(shards: Shards, setup: Setup, recipe: Recipe) -> SagConfig:
    if setup.init and not setup.settings:
        return config_from(setup.init.model["config"])
    n_latents = shards.manifest["n_latents"]
    if setup.model == "sag-sao":
        asked = settings_as(SaoSettings, setup.settings)
        folder = Path(asked.backbone).expanduser()
        return SagConfig(
            n_latents,
            _conditions(asked.conditions, n_latents, recipe),
            backbone=str(folder.absolute()) if folder.is_dir() else asked.backbone,
            frozen_self_attention=asked.frozen_self_attention,
        )
    small = settings_as(SmallSettings, setup.settings)
    size = Size(**{field.name: getattr(small, field.name) for field in fields(Size)})
    if min(asdict(size).values()) < 1 or size.width % (4 * size.n_heads):
        raise NotelakeError("Sizes must be above 0, and width a multiple of 4 times n_heads.")
    vocabulary = setup.init.model["config"]["vocabulary"] if setup.init else _vocabulary(shards)
    conditions = _conditions(small.conditions, n_latents, recipe)
    n_steps = mel_codec.N_STEPS if shards.manifest["codec"] == "mel" else 1
    return SagConfig(n_latents, conditions, size, n_steps, vocabulary)


def _conditions(text: str, n_latents: int, recipe: Recipe) -> dict[str, tuple[int, int]]:
    names = set(re.findall(r"[^\s,+]+", text.lower())) - {"none"}
    if unknown := names - set(recipe.widths):
        raise NotelakeError(
            f"No condition is called {min(unknown)}. Choose from {', '.join(recipe.widths)}, or none."
        )
    return {
        n: (n_channels(n, n_latents), width) for n, width in recipe.widths.items() if n in names
    }


def _vocabulary(shards: Shards) -> list[str]:
    rows = shards.rows_of("train")[:N_SURVEYED_WINDOWS]  # they are shuffled
    return vocabulary_of(p for row in rows for p in read_sample(shards, int(row))[1]["prompts"])
