"""CADENCE as a task for the training loop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..features.analysis import plan_contract
from ..features.cadence import layout
from ..features.cadence.bar_cues import PLANNER_VOCABULARY
from ..features.epc import contract as epc
from ..features.shard_format import open_shards
from ..models.cadence import Cadence
from ..models.devices import best_device
from ..models.renderer import Rendered
from ..models.sizes import PRESETS, Preset
from ..support.errors import NotelakeError
from .baselines import bits_per_note
from .cadence_batches import collate
from .crops import Crop, Mix, crops_of
from .task import Batch, Loss, Setup, settings_as

DEFAULT_CONTEXT, MIN_CONTEXT, MAX_CONTEXT = 1024, 64, 65_536
# Few updates fit into a run on a CPU, so there small batches learn more.
CPU_BATCH_STEPS, GPU_BATCH_STEPS, MAX_BATCH_STEPS = 2048, 32_768, 2**20
# What a step keeps for the backward pass on a GPU: so much, and so much for each block's width.
STEP_BYTES, STEP_BYTES_PER_WIDTH = 30_000, 200
GPU_SHARE = 0.5  # of its memory, for a batch. The rest is for weights, optimiser and temporaries.
LEARNING_RATE_TIMES_WIDTH = 0.6
PLANNER_WEIGHT = 0.2  # of a bar's loss beside a step's
ABLATIONS = ("", "plan", "retrieval", "recurrence")
VALIDATION_SEED = 0  # every run on the same shards is scored on the same crops
FINAL_STEPS, INTERIM_STEPS = 131_072, 8192  # of validation
HELD_OUT = Mix(
    silver_weight=1,
    bronze_weight=1,
    join_share=0,
    join_weight=1,
    edge_share=0.1,
    reconstruction_share=0,
    max_semitones=0,
    max_stretch=1,
)
MAX_BASELINE_STEPS = 20_000_000


def new_model(preset: Preset, dropout: float = 0.0) -> Cadence:
    return Cadence(preset, layout.RENDERER_VOCABULARY, PLANNER_VOCABULARY, dropout)


def count_parameters(name: str) -> int:
    """Exactly, without allocating them."""
    with torch.device("meta"):
        return sum(parameter.numel() for parameter in new_model(PRESETS[name]).parameters())


def usual_batch_steps(preset: Preset) -> int:
    if (device := best_device()).type == "cpu":
        return CPU_BATCH_STEPS
    room_bytes = GPU_SHARE * torch.cuda.get_device_properties(device).total_memory
    size = preset.renderer
    step_bytes = STEP_BYTES + STEP_BYTES_PER_WIDTH * size.width * size.n_blocks
    return min(GPU_BATCH_STEPS, int(room_bytes / step_bytes))


class CadenceTask:
    unit = "bits per note"

    def __init__(self, setup: Setup) -> None:
        self.mix = mix = _checked(settings_as(Mix, setup.settings))
        self.context, self.seed = setup.context or DEFAULT_CONTEXT, setup.seed
        if setup.model not in PRESETS:
            raise NotelakeError(
                f"No model is called {setup.model}. Choose from {', '.join(PRESETS)}."
            )
        if not MIN_CONTEXT <= self.context <= MAX_CONTEXT:
            raise NotelakeError(f"--context must be from {MIN_CONTEXT} to {MAX_CONTEXT:,}.")
        self.shards = shards = open_shards(setup.shards)
        self.train = crops_of(shards, "train", self.context, mix)
        if len(self.train.rows) == 0:
            raise NotelakeError(f"{shards.store.location} has no train part.")
        self.held_out = crops_of(
            shards, "validation", self.context, replace(HELD_OUT, without=mix.without)
        )
        preset = PRESETS[setup.model]
        self.batch_size = setup.batch_size or max(1, usual_batch_steps(preset) // self.context)
        if self.batch_size * self.context > MAX_BATCH_STEPS:
            raise NotelakeError(
                f"--batch-size times --context is over the limit of {MAX_BATCH_STEPS:,} steps. "
                "For larger updates, use --accumulate."
            )
        if mix.without == "recurrence":
            preset = replace(preset, renderer=replace(preset.renderer, blocks_per_attention=1))
        model = new_model(preset, mix.dropout)
        self.model: nn.Module = model
        self.blocks = [*model.renderer.backbone.blocks, *model.planner.backbone.blocks]
        self.learning_rate = LEARNING_RATE_TIMES_WIDTH / max(preset.renderer.width, 128)
        self.parents = [shards.provenance]
        has_plans = shards.index["n_bars"].to_numpy()[self.train.rows].any()
        self.description: dict[str, Any] = {
            "name": setup.model,
            "sizes": asdict(preset),
            "versions": layout.VERSIONS,
            "context": self.context,
            "has_plans": bool(has_plans) and mix.without != "plan",
            "has_retrieval": mix.without != "retrieval",
        }

    def batch(self, number: int) -> Batch:
        numbers = range(number * self.batch_size, (number + 1) * self.batch_size)
        return self.collated([self.train.draw(self.seed, each) for each in numbers])

    def collated(self, crops: Sequence[Crop]) -> Batch:
        arrays = collate(crops, self.context, self.mix)
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def validation_batches(self, is_final: bool) -> Iterator[Batch]:
        crops = self._validation_crops(FINAL_STEPS if is_final else INTERIM_STEPS)
        for first in range(0, len(crops), self.batch_size):
            yield self.collated(crops[first : first + self.batch_size])

    def loss(self, model: nn.Module, batch: Batch) -> Loss:
        rendered, planned = model(batch)
        surprises = (rendered.surprises * batch["targets"]).sum(-1)
        n_steps = batch["targets"][..., epc.KIND].sum().clamp(min=1)
        confidences = batch["confidences"] / 255
        n_bars = confidences.amax(-1).count_nonzero().clamp(min=1)
        plan = (planned * confidences).sum() / n_bars
        agreement, pointer = _agreement(rendered, batch), _pointer(rendered, batch)
        objective = (surprises * batch["emphasis"]).sum() / n_steps + PLANNER_WEIGHT * plan
        objective += self.mix.agreement_weight * agreement + self.mix.pointer_weight * pointer
        parts = {"plan": plan, "agreement": agreement, "pointer": pointer}
        return Loss(objective, surprises.sum() / math.log(2), batch["n_notes"].sum(), parts)

    def baselines(self) -> dict[str, float]:
        n_steps = self.shards.index["n_steps"].to_numpy()[self.train.rows]
        rows = self.train.rows[np.cumsum(n_steps) - n_steps < MAX_BASELINE_STEPS]
        held_out = [crop.tokens for crop in self._validation_crops(FINAL_STEPS)]
        return bits_per_note(map(self.shards.tokens, rows), held_out)

    def _validation_crops(self, n_steps: int) -> list[Crop]:
        """No more than cover the part once."""
        at_hand = int(self.held_out.cumulative_weights.max(initial=0))
        n_crops = math.ceil(min(n_steps, at_hand) / self.context)
        return [self.held_out.draw(VALIDATION_SEED, number) for number in range(n_crops)]


def _checked(mix: Mix) -> Mix:
    for name, value in asdict(mix).items():
        most, allowed = (1, "from 0 to 1") if name.endswith("share") else (math.inf, "0 or more")
        if name != "without" and not 0 <= value <= most:
            raise NotelakeError(f"{name} cannot be {value}. It must be {allowed}.")
    if mix.join_share + mix.edge_share > 1:
        raise NotelakeError("join_share and edge_share cannot add up to more than 1.")
    if not (1 <= mix.max_stretch <= 2 and mix.max_semitones <= 24):
        raise NotelakeError("max_stretch must be from 1 to 2, and max_semitones at most 24.")
    if mix.dropout >= 1:
        raise NotelakeError("dropout must be below 1.")
    if mix.without not in ABLATIONS:
        raise NotelakeError(f"without must be one of {', '.join(ABLATIONS[1:])}.")
    return mix


def _agreement(rendered: Rendered, batch: Batch) -> Tensor:
    """How well a bar's plan can be told from the renderer's states in that bar, per field."""
    logits = rendered.heard_plan.split(plan_contract.FIELD_SIZES, -1)
    pairs = zip(logits, batch["true_bars"].long().T, strict=True)
    surprises = torch.stack(
        [functional.cross_entropy(*pair, reduction="none") for pair in pairs], -1
    )
    confidences = batch["bar_confidences"].float()
    return (surprises * confidences).sum() / confidences.sum().clamp(min=1)


def _pointer(rendered: Rendered, batch: Batch) -> Tensor:
    """How well a bar that repeats finds its source among the crop's earlier bars."""
    bars = torch.arange(len(rendered.retrieval), device=rendered.retrieval.device)
    is_offered = (bars >= batch["first_bar"][:, None]) & (bars < bars[:, None])
    logits = rendered.retrieval.masked_fill(~is_offered, -1e4)
    pointed = batch["pointed"].clamp(min=-1)
    summed = functional.cross_entropy(logits, pointed, ignore_index=-1, reduction="sum")
    return summed / (pointed >= 0).sum().clamp(min=1)
