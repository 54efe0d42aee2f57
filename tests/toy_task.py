"""A task small enough to train in milliseconds: a noisy regression, with dropout."""

import itertools
from dataclasses import dataclass
from unittest import mock

import torch
from torch import nn

from notelake.support.provenance import part_provenance
from notelake.training.task import Loss, settings_as

FACTORY = ("toy_task", "ToyTask")
BRIEF = {"steps": 2, "batch_size": 1, "context": 64}  # for a real model


@dataclass(frozen=True)
class ToySettings:
    slope: float = 1.0
    n_blocks: int = 3


class Toy(nn.Module):
    def __init__(self, n_blocks):
        super().__init__()
        self.table = nn.Embedding(5, 16)
        # 21 rows do not divide between two ranks.
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(16, 21), nn.GELU(), nn.Dropout(0.1), nn.Linear(21, 16))
            for _ in range(n_blocks)
        )
        self.sometimes = nn.Linear(16, 16)
        self.head = nn.Linear(16, 1)
        self.frozen = nn.Parameter(torch.ones(16), requires_grad=False)

    def forward(self, x, kinds, is_odd):
        x = x * self.frozen + self.table(kinds)
        for block in self.blocks:
            x = x + block(x)
        return self.head(x + self.sometimes(x) if is_odd else x).sum(1)


class ToyTask:
    unit, learning_rate = "squares", 0.01

    def __init__(self, setup):
        self.setup, self.settings = setup, settings_as(ToySettings, setup.settings)
        self.model = Toy(self.settings.n_blocks)
        self.blocks = list(self.model.blocks)
        self.description = {"name": setup.model, "context": setup.context}
        self.parents = [part_provenance(setup.shards, setup.shards, [], [], [])]

    def batch(self, number, seed=None):
        generator = torch.Generator().manual_seed(
            number + 1000 * (self.setup.seed if seed is None else seed)
        )
        x = torch.randn(self.setup.batch_size or 16, 16, generator=generator)
        kinds = torch.randint(5, (len(x),), generator=generator)
        y = self.settings.slope * x[:, 0] + kinds - 2
        return {"x": x, "kinds": kinds, "y": y, "is_odd": torch.tensor(number % 3 == 1)}

    def validation_batches(self, is_final):
        return (self.batch(number, seed=999) for number in range(3))

    def loss(self, model, batch):
        errors = model(batch["x"], batch["kinds"], batch["is_odd"]) - batch["y"]
        squares = errors.square()
        return Loss(
            squares.mean(), squares.sum(), torch.tensor(len(errors)), {"size": errors.abs().mean()}
        )

    def baselines(self):
        return {
            "zero": torch.cat([b["y"] for b in self.validation_batches(True)])
            .square()
            .mean()
            .item()
        }


def at_loss(n, happen):
    """Make something happen while the nth loss is computed."""
    loss, calls = ToyTask.loss, itertools.count(1)

    def interrupted(task, model, batch):
        if next(calls) == n:
            happen()
        return loss(task, model, batch)

    return mock.patch.object(ToyTask, "loss", interrupted)


class Killed(BaseException):
    """Nothing catches it or saves for it."""


def die():
    raise Killed
