"""All the jobs of a batch: from tables and lakes, for every checkpoint and seed, with the humans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, TypeGuard

from ...features.registration import prompt_provenance
from ...support.errors import NotelakeError
from ...support.provenance import PARTS, Provenance
from ...support.tables import Frame, Table
from ..piano.player import load_player
from ..piano.requests import MAX_BARS, MAX_SECONDS
from ..piano.sampling import Sampling
from .catalogue import COMPOSE, CONTINUE, SONG, TASKS
from .checkpoints import Checkpoints
from .folder import HUMAN
from .held_out import HeldOut
from .jobs import MAX_JOBS, STARTER, Job
from .judges import JUDGES
from .outside import outside_jobs, requests_of, true_continuations

SKIPPABLE = (*JUDGES, "memorisation")


@dataclass(frozen=True)
class Settings:
    """The options of `notelake batch`; docs/evaluation.md explains them."""

    checkpoints: Sequence[str | Path] = ()
    temperatures: Sequence[float] = ()
    top_ps: Sequence[float] = ()
    seeds: int = 1
    seconds: float = 30.0
    lake: str | Path | None = None
    split: str | None = None  # that of the checkpoints' shards, or else main
    part: str = "test"
    where: str | None = None
    tasks: Sequence[str] = (CONTINUE, COMPOSE)
    limit: int = 4
    bars: Sequence[int] = (16, 32, 64)
    outside: Mapping[str, str | Path] = field(default_factory=dict)
    candidates: Mapping[str, int] = field(default_factory=dict)
    scores: Sequence[str | Path] = ()
    skip: Sequence[str] = ()
    clap_model: str | None = None
    batch_size: int = 8
    title: str | None = None
    scheduler: str | None = None


def check(settings: Settings, sources: Sequence[Table]) -> None:
    if not sources or sum(map(is_lake, sources)) + bool(settings.lake) > 1:
        raise NotelakeError("Give tables of jobs, or a lake, or both; but one lake at most.")
    if not settings.tasks:
        raise NotelakeError(f"--tasks is empty. Choose from {', '.join(TASKS)}.")
    amounts = {
        "seeds": ([settings.seeds], MAX_JOBS),
        "seconds": ([settings.seconds], MAX_SECONDS),
        "limit": ([settings.limit], MAX_JOBS),
        "batch-size": ([settings.batch_size], MAX_JOBS),
        "bars": (settings.bars or [0], MAX_BARS),
        "candidates": (settings.candidates.values(), MAX_JOBS),
    }
    for name, (numbers, most) in amounts.items():
        if not all(0 < number <= most for number in numbers):
            raise NotelakeError(f"--{name} must be above 0, and at most {most:,}.")
    for sampling in _combinations({"temperature": settings.temperatures, "top_p": settings.top_ps}):
        Sampling(**sampling)
    choices = {
        "tasks": (settings.tasks, TASKS),
        "skip": (settings.skip, SKIPPABLE),
        "part": ([settings.part], PARTS),
        "candidates": (settings.candidates, settings.outside),
    }
    for name, (given, known) in choices.items():
        if unknown := set(given) - set(known):
            choice = ", ".join(known) or "the systems given with --outside"
            raise NotelakeError(f'--{name} has no "{min(unknown)}". Choose from {choice}.')
    for checkpoint in settings.checkpoints:  # a misspelt one would fail every job that it has
        load_player(checkpoint, CONTINUE)


def is_lake(source: Table) -> TypeGuard[str | Path]:
    return not isinstance(source, Frame) and ("://" in str(source) or Path(source).is_dir())


def held_out_of(
    lake: str | Path, settings: Settings, checkpoints: Checkpoints, folder: Path
) -> HeldOut:
    from ...catalog.lake import open_lake

    snapshot = open_lake(lake).snapshot()
    jobs = crossed([Job(CONTINUE, {})], settings)
    split = settings.split or checkpoints.split(jobs, snapshot.lake.store.location) or "main"
    return HeldOut(snapshot, split, settings.part, settings.where, folder, settings.limit)


def crossed(jobs: Sequence[Job], settings: Settings) -> list[Job]:
    """What a job leaves open is filled in every way that the settings list."""
    choices = [(job, _players(job, settings), _seeds(job, settings)) for job in jobs]
    if sum(len(players) * len(seeds) for _, players, seeds in choices) > MAX_JOBS:
        raise NotelakeError(f"That is over the limit of {MAX_JOBS:,} jobs in a batch.")
    usual = {CONTINUE: {"seconds": settings.seconds}, COMPOSE: {}, SONG: {}}
    return [
        replace(job, options=usual[job.task] | player | job.options | {"seed": seed})
        for job, players, seeds in choices
        for player in players
        for seed in seeds
    ]


def with_others(
    jobs: list[Job], settings: Settings, held_out: HeldOut | None, lake: str | None
) -> tuple[list[Job], list[str]]:
    """With the prompts' terms, the outside systems' answers and the humans'. Also gives notices."""

    @cache
    def terms(path: Path | None) -> Provenance | None:
        return prompt_provenance(path, lake) if path and path.is_file() else None

    jobs = [replace(job, source=job.source or terms(job.options.get("prompt"))) for job in jobs]
    requests, notices = requests_of(jobs), []
    for system, folder in settings.outside.items():
        if any(job.system == system for job in jobs):
            raise NotelakeError(f"--outside {system}: the batch has a system of that name already.")
        answers, remarks = outside_jobs(
            system, Path(folder), requests, settings.candidates.get(system, 1)
        )
        jobs, notices = jobs + answers, notices + remarks
    answered = {job.item for job in jobs if job.system == HUMAN}
    unanswered = {item: request for item, request in requests.items() if item not in answered}
    compositions = [
        job for job in unanswered.values() if job.task == COMPOSE and "bars" in job.options
    ]
    jobs += true_continuations(unanswered)
    if held_out:
        return jobs + held_out.humans(compositions), notices + held_out.notices
    if compositions:
        notices.append("Compositions stand beside human performances only with --lake.")
    return jobs, notices


def lake_jobs(held_out: HeldOut, settings: Settings) -> list[Job]:
    jobs = []
    if CONTINUE in settings.tasks:
        jobs += held_out.continuations(settings.limit, settings.seconds)
    if COMPOSE in settings.tasks:
        seeds = range(min(settings.limit * settings.seeds, MAX_JOBS + 1))
        jobs += [Job(COMPOSE, {"bars": n, "seed": seed}) for n in settings.bars for seed in seeds]
    return jobs + (held_out.songs(settings.limit) if SONG in settings.tasks else [])


def _players(job: Job, settings: Settings) -> list[dict[str, Any]]:
    if job.task == SONG or job.output:
        return [{}]
    paths = [
        None if each == STARTER else Path(each).expanduser().absolute()
        for each in settings.checkpoints
    ]
    listed = {"checkpoint": paths, "temperature": settings.temperatures, "top_p": settings.top_ps}
    return _combinations({name: each for name, each in listed.items() if name not in job.options})


def _combinations(listed: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    given = {name: values for name, values in listed.items() if values}
    return [dict(zip(given, values, strict=True)) for values in product(*given.values())]


def _seeds(job: Job, settings: Settings) -> range:
    first, n_runs = job.options.get("seed", 0), 1 if "seed" in job.options else settings.seeds
    return range(first, first + (1 if job.output else n_runs * job.candidates))
