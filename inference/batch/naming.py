"""Which system a job belongs to, which request it answers, and the id by which it is resumed."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...support.errors import NotelakeError
from ...support.provenance import FILE_NAME, digest
from .catalogue import COMPOSE, SONG
from .folder import HUMAN
from .jobs import STARTER, Job

# These say who plays. The other options say what is asked for.
OF_SYSTEM = (
    *("checkpoint", "temperature", "top_p"),
    *("backing", "harmonizer", "soundfont", "voice", "steps", "guidance"),
)
ID_LENGTH = 12

Contents = Callable[[Any], Any]


def contents_reader() -> Contents:
    """Gives a file's hash for its path, so that moving it changes nothing, and editing it does."""

    @cache
    def contents(value: Any) -> Any:
        if not isinstance(value, Path):
            return value
        if value.is_file():
            with value.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        files = [*value.glob(FILE_NAME)] or sorted(filter(Path.is_file, value.glob("*")))
        return [contents(file) for file in files] or str(value)

    return contents


def with_systems(jobs: Sequence[Job]) -> list[Job]:
    """A system is named by its checkpoint or backing, and by the options in which it differs."""
    own = [job for job in jobs if not job.system and not job.output]
    if any(job.system == HUMAN and not job.output for job in jobs):
        raise NotelakeError(
            f'The system "{HUMAN}" is for performances. Give the model another name.'
        )
    short = _short_names({v for job in own for v in job.options.values() if isinstance(v, Path)})
    varying = {
        (is_song, name)
        for is_song in (False, True)
        for name in OF_SYSTEM
        if len({job.options.get(name) for job in own if (job.task == SONG) == is_song}) > 1
    }

    def name_of(job: Job) -> str:
        if job.output:
            return "outside"
        chosen = {n: short.get(v, v) for n in OF_SYSTEM if (v := job.options.get(n)) is not None}
        is_song = job.task == SONG
        base = chosen.pop("backing", "band") if is_song else chosen.pop("checkpoint", STARTER)
        return ", ".join(
            [str(base), *(f"{n} {v}" for n, v in chosen.items() if (is_song, n) in varying)]
        )

    return [replace(job, system=job.system or name_of(job)) for job in jobs]


def with_items(jobs: Sequence[Job], contents: Contents) -> list[Job]:
    """Jobs that ask for the same thing share an item, whatever their system, seed or length."""
    keys = [_request(job, contents) for job in jobs]
    firsts: dict[str, Job] = {}
    for key, job in zip(keys, jobs, strict=True):
        if key not in firsts or (job.item and not firsts[key].item):
            firsts[key] = job
    n_alike = Counter(_plain_name(job).casefold() for job in firsts.values())
    names, taken = {}, Counter[str]()
    for key, job in firsts.items():
        name = _plain_name(job)
        if n_alike[name.casefold()] > 1 and not job.item and "at" in job.options:
            name = f"{name}-at-{job.options['at']:g}"
        taken[name.casefold()] += 1
        names[key] = name if taken[name.casefold()] == 1 else f"{name}-{key[:6]}"
    return [
        replace(job, item=names[key], title=job.title or firsts[key].title or _title(job))
        for key, job in zip(keys, jobs, strict=True)
    ]


def with_ids(
    jobs: Sequence[Job], contents: Contents, checkpoint_id: Callable[[Job], str]
) -> list[Job]:
    """An id follows from all that decides the sample, which includes notelake's version.

    A job that is there twice is kept once.
    """
    code_version = version("notelake")
    alike: dict[str, dict[tuple[str, str], Job]] = defaultdict(dict)
    for job in jobs:
        options = {
            name: contents(value) for name, value in job.options.items() if value is not None
        }
        made_by = contents(job.output) if job.output else checkpoint_id(job)
        alike[digest(job.task, options, made_by, code_version)].setdefault(
            (job.system, job.item), job
        )
    return [
        replace(job, id=f"{job.task}-{digest(identity, n)[:ID_LENGTH]}")
        for identity, twins in alike.items()
        for n, job in enumerate(twins.values())
    ]


def folded(name: str) -> str:
    """To compare names that people or other tools have typed again."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "-".join("".join(c if c.isalnum() else " " for c in plain).split())


def _request(job: Job, contents: Contents) -> str:
    # Compositions share no prompt, so each seed is a request of its own.
    ignored = (*OF_SYSTEM, "seconds", *["seed"] * (job.task != COMPOSE))
    return digest(job.task, {n: contents(v) for n, v in job.options.items() if n not in ignored})


def _title(job: Job) -> str:
    if job.task == COMPOSE:
        bars = [f"{job.options['bars']} bars"] if "bars" in job.options else []
        return ", ".join(["Composition", *bars, f"seed {job.options.get('seed', 0)}"])
    given = job.options.get("prompt") or job.options.get("vocal")
    return given.stem if given else job.task


def _plain_name(job: Job) -> str:
    """Fit to be a file's name on any system."""
    name = job.item or (_title(job).lower() if job.task == COMPOSE else _title(job))
    return re.sub(r"[^\w.]+", "-", unicodedata.normalize("NFC", name))[:60].strip("-.") or job.task


def _short_names(paths: set[Path]) -> dict[Any, str]:
    """The shortest ends of the paths that tell them apart."""
    names: dict[Any, str] = {}
    for n_parts in range(max((len(path.parts) for path in paths), default=0), 0, -1):
        ends = {path: "/".join(path.parts[-n_parts:]) for path in paths}
        counts = Counter([*ends.values(), STARTER, HUMAN, "model.safetensors"])
        names |= {path: end for path, end in ends.items() if counts[end] == 1}
    return names
