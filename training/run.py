"""Training: shards into a checkpoint."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from ..features.registration import register_if_reachable
from ..support.errors import NotelakeError
from ..support.output_folder import claim
from ..support.provenance import FILE_NAME, Provenance, read_provenance
from ..support.store import store_at
from . import loop
from .checkpoints import WEIGHTS, read_checkpoint
from .task import Setup, Task
from .weights import fill, saved_tensors

DEFAULT_MINUTES = 10.0
# By the first word of a model's name: the module and its function from a Setup to a Task.
FACTORIES = {"cadence": (".cadence", "cadence_task"), "sag": (".sag", "sag_task")}


@dataclass(frozen=True)
class Trained:
    location: str
    provenance: Provenance  # its details hold the steps, the validation figure and the baselines
    is_registered: bool


def train(
    shards: str | Path,
    model: str,
    out: str | Path,
    steps: int | None = None,
    minutes: float | None = None,
    init: str | Path | None = None,
    batch_size: int | None = None,
    context: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    settings: dict[str, Any] | None = None,
    accumulate: int = 1,
    clock: Callable[[], float] = time.monotonic,
) -> Trained:
    """Train until `steps` or `minutes` are spent. The same call resumes a run that was stopped."""
    amounts = {"steps": steps, "minutes": minutes, "batch-size": batch_size, "context": context}
    amounts |= {"learning-rate": learning_rate, "accumulate": accumulate}
    for option, amount in amounts.items():
        if amount is not None and not 0 < amount < math.inf:
            raise NotelakeError(f"--{option} must be above 0.")
    if seed < 0:
        raise NotelakeError("--seed must be at least 0.")
    store = store_at(out)
    if not store.is_local:
        raise NotelakeError("A run's folder must be on a disk.")

    start = None if init is None else read_checkpoint(init)
    if init and start:
        if start.model["name"] != model:
            raise NotelakeError(f"{init} is a {start.model['name']}, not a {model}.")
        if Path(store.location) in (Path(init).resolve(), Path(init).resolve().parent):
            raise NotelakeError("--init and --out are the same run. Give --out a new folder.")
    task = task_of(Setup(str(shards), model, batch_size, context, seed, settings or {}, start))
    parents = task.parents + ([start.provenance] if start else [])
    minutes = minutes or (None if steps else DEFAULT_MINUTES)
    budget = loop.Budget(steps, minutes, learning_rate or task.learning_rate, accumulate, clock)
    job = amounts | {"model": model, "seed": seed, "settings": settings or {}}
    claim(store, job | {"inputs": [p.artifact_id for p in parents]}, overwrite)

    provenance = (
        read_provenance(store) if store.exists(FILE_NAME) and store.exists(WEIGHTS) else None
    )
    if not (provenance and provenance.details["is_final"]):
        provenance = loop.run(task, budget, store, parents, seed)
    return Trained(store.location, provenance, register_if_reachable(provenance, store.location))


def task_of(setup: Setup) -> Task:
    family = setup.model.partition("-")[0]
    if family not in FACTORIES:
        raise NotelakeError(
            f"No model is called {setup.model}. `notelake train --help` lists them."
        )
    module, factory = FACTORIES[family]
    torch.manual_seed(setup.seed)
    task = getattr(import_module(module, __package__), factory)(setup)
    if setup.init:
        fill(saved_tensors(task.model), setup.init.weights)
    return task
