"""Training: shards into a checkpoint, or through a curriculum into several."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from ..features.registration import refuse_blocked, register_if_reachable
from ..support.errors import NotelakeError
from ..support.provenance import Provenance
from ..support.store import Store, store_at
from .budget import Budget
from .checkpoints import Checkpoint, read_checkpoint, read_stages, weights_path, write_stages
from .curriculum import Stage, divided, read_curriculum
from .loop import Run
from .ranks import PARALLEL, Ranks, joined_ranks
from .run_folder import claim_run, finished, release_if_unsaved
from .task import Setup, Task, by_plain_name
from .weights import Shapes, check_fit, fill, saved_tensors, shapes_of

DEFAULT_MINUTES = 10.0
# By the first word of a model's name: the module and its function from a Setup to a Task.
FACTORIES = {
    "cadence": (".cadence", "CadenceTask"),
    "sag": (".sag", "sag_task"),
    "voice": (".voice", "voice_task"),
    "melody": (".melody", "melody_task"),
}
STAGE_SEED_STEP = 1_000_003  # so that no stage shares its batches with a run of a nearby seed


@dataclass(frozen=True)
class Trained:
    location: str
    provenance: Provenance  # its details hold the steps, the validation figure and the baselines
    is_registered: bool
    stages: list["Trained"] = field(default_factory=list)  # the provenance is then the last one's


@dataclass(frozen=True)
class Job:
    setup: Setup
    steps: int | None
    minutes: float | None
    learning_rate: float | None  # None is the task's
    accumulate: int
    clock: Callable[[], float]
    parallel: str | None
    ranks: Ranks
    learning_rate_factor: float = 1.0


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
    curriculum: str | Path | None = None,
    parallel: str | None = None,
    clock: Callable[[], float] = time.monotonic,
) -> Trained:
    """Train until `steps` or `minutes` are spent. The same call resumes a run that was stopped."""
    amounts = {"steps": steps, "minutes": minutes, "batch-size": batch_size, "context": context}
    amounts |= {"learning-rate": learning_rate, "accumulate": accumulate}
    for option, amount in amounts.items():
        if amount is not None and not 0 < amount < math.inf:
            raise NotelakeError(f"--{option} must be above 0.")
    if not 0 <= seed < 2**32:
        raise NotelakeError(f"--seed must be from 0 to {2**32 - 1:,}.")
    if parallel not in (None, *PARALLEL):
        raise NotelakeError(f"--parallel must be {' or '.join(PARALLEL)}.")
    store = store_at(out)
    if not store.is_local:
        raise NotelakeError("A run's folder must be on a disk.")
    model, settings = model.lower(), by_plain_name(settings or {})
    stages = None if curriculum is None else read_curriculum(curriculum)
    start = None if init is None else _starting_point(init, model, store)
    setup = Setup(str(shards), model, batch_size, context, seed, settings, start)
    minutes = minutes or (None if steps else DEFAULT_MINUTES)

    with joined_ranks() as ranks:
        job = Job(setup, steps, minutes, learning_rate, accumulate, clock, parallel, ranks)
        if stages:
            return _train_stages(job, stages, store, overwrite)
        return _train_one(job, store, overwrite, "Training")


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


def _starting_point(init: str | Path, model: str, out: Store) -> Checkpoint:
    start, folder = read_checkpoint(init), weights_path(init).resolve().parent
    if start.model["name"] != model:
        name = start.model["name"]
        raise NotelakeError(f"{init} is a {name}, not a {model}. Give --model {name}.")
    if str(folder) in (out.location, *(out.path(stage["name"]) for stage in read_stages(out))):
        raise NotelakeError("--init and --out are the same run. Give --out a new folder.")
    return start


def _train_one(job: Job, store: Store, overwrite: bool, label: str) -> Trained:
    task, setup, ranks = task_of(job.setup), job.setup, job.ranks
    parents = task.parents + ([setup.init.provenance] if setup.init else [])
    ranks.first(refuse_blocked, setup.shards, task.parents)
    ranks.first(_claim, job, store, parents, [], overwrite)
    if provenance := ranks.first(finished, store):
        ranks.say(f"{store.location} has finished already.")
    else:
        rate = (job.learning_rate or task.learning_rate) * job.learning_rate_factor
        budget = Budget(job.steps, job.minutes, rate, job.accumulate, job.clock)
        run = Run(task, budget, store, parents, setup.seed, ranks, job.parallel)
        try:
            provenance = run.finish(label)
        except NotelakeError:
            if ranks.rank == 0:
                release_if_unsaved(store)
            raise
    is_registered = ranks.first(register_if_reachable, provenance, store.location)
    return Trained(store.location, provenance, is_registered)


def _train_stages(job: Job, stages: list[Stage], store: Store, overwrite: bool) -> Trained:
    jobs = _stage_jobs(job, stages)
    parents = job.ranks.first(_try_stages, stages, jobs)
    job.ranks.first(refuse_blocked, job.setup.shards, parents)
    parents += [job.setup.init.provenance] if job.setup.init else []
    job.ranks.first(_claim, job, store, parents, stages, overwrite)
    done: list[Trained] = []
    for number, (stage, own) in enumerate(zip(stages, jobs, strict=True), 1):
        if stage.start:
            start = read_checkpoint(store.path(stage.start))
            own = replace(own, setup=replace(own.setup, init=start))
        label = f"Stage {number} of {len(stages)}, {stage.name}"
        done.append(_train_one(own, store_at(store.path(stage.name)), False, label))
    return Trained(store.location, done[-1].provenance, all(t.is_registered for t in done), done)


def _stage_jobs(job: Job, stages: list[Stage]) -> list[Job]:
    """What was asked for outright wins over the file. Each stage has its own seed, so new batches."""
    jobs, asked = [], job.setup
    budgets = divided(stages, job.steps, job.minutes)
    for number, (stage, (steps, minutes)) in enumerate(zip(stages, budgets, strict=True)):
        setup = replace(
            asked,
            batch_size=asked.batch_size or stage.batch_size,
            context=asked.context or stage.context,
            seed=(asked.seed + number * STAGE_SEED_STEP) % 2**32,
            settings=stage.settings | asked.settings,
            init=None if stage.start else asked.init,
        )
        factor = stage.learning_rate_factor
        jobs.append(
            replace(job, setup=setup, steps=steps, minutes=minutes, learning_rate_factor=factor)
        )
    return jobs


def _try_stages(stages: list[Stage], jobs: list[Job]) -> list[Provenance]:
    """Make every stage's task and first batch now, so that none fails hours in. Gives the inputs."""
    shapes: dict[str, Shapes] = {}
    parents: list[Provenance] = []
    for stage, job in zip(stages, jobs, strict=True):
        try:
            task = task_of(job.setup)
            task.batch(0)
            shapes[stage.name], parents = shapes_of(saved_tensors(task.model)), list(task.parents)
            check_fit(shapes[stage.name], shapes[stage.start or stage.name])
        except NotelakeError as error:
            raise NotelakeError(f"Stage {stage.name}: {error}") from error
    return parents


def _claim(
    job: Job, store: Store, parents: list[Provenance], stages: list[Stage], overwrite: bool
) -> None:
    setup = job.setup
    about = {key: getattr(setup, key) for key in ("model", "batch_size", "context", "seed")}
    about |= {key: getattr(job, key) for key in ("steps", "minutes", "learning_rate")}
    about |= {
        # A run may resume on any number of ranks that makes the same updates.
        "batches_per_update": job.accumulate * job.ranks.size,
        "settings": _as_text(setup.settings),
        "curriculum": [asdict(s) | {"settings": _as_text(s.settings)} for s in stages],
        "inputs": [parent.artifact_id for parent in parents],
    }
    claim_run(store, about, overwrite)
    if stages:
        write_stages(store, [{"name": stage.name, "role": stage.role} for stage in stages])


def _as_text(settings: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in settings.items()}
