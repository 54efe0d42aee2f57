"""The checkpoints that a batch's jobs name, and the systems that its samples make up."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...support.errors import NotelakeError
from ...support.provenance import Provenance, most_restricted, read_provenance
from ...support.store import store_at
from ...training.checkpoints import METRICS, weights_path
from ..memorisation.sources import training_shards
from ..piano.player import load_player, located
from .catalogue import SONG
from .folder import HUMAN, Sample, System
from .jobs import Job


@dataclass(frozen=True)
class Checkpoint:
    provenance: Provenance
    curve: list[dict[str, Any]]


class Checkpoints:
    """Each is read once. One that cannot be read counts as none, and its jobs will fail and say why."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, str], Checkpoint | None] = {}

    def of(self, job: Job) -> Checkpoint | None:
        key = (job.options.get("checkpoint"), job.task)
        if job.output or key == (None, SONG):
            return None
        if key not in self._known:
            self._known[key] = None
            with suppress(NotelakeError, OSError):
                self._known[key] = _read(*key)
        return self._known[key]

    def id_of(self, job: Job) -> str:
        return found.provenance.artifact_id if (found := self.of(job)) else ""

    def lake(self, jobs: Sequence[Job]) -> str | None:
        """The first that a checkpoint came from, and that can be reached."""
        for location in dict.fromkeys(c.provenance.lake for c in map(self.of, jobs) if c):
            with suppress(NotelakeError, OSError):
                if location and store_at(location).exists("lake.json"):
                    return location
        return None

    def split(self, jobs: Sequence[Job], lake: str) -> str | None:
        """The split of this lake that the checkpoints learned from, if there is just one."""
        used = {c.provenance.artifact_id: c.provenance for c in map(self.of, jobs) if c}
        shards = [each for made in used.values() for each in training_shards(made).values()]
        names = {each.details.get("split") for each in shards if each.lake == lake}
        return names.pop() if len(names) == 1 else None

    def systems(self, jobs: Sequence[Job], samples: Sequence[Sample]) -> list[System]:
        by_name = defaultdict(list)
        for job, sample in zip(jobs, samples, strict=True):
            by_name[job.system].append((job, sample))
        systems = []
        for name, pairs in by_name.items():
            used = {c.provenance.artifact_id: c for job, _ in pairs if (c := self.of(job))}
            tier = most_restricted(s.provenance.license_tier for _, s in pairs if s.provenance)
            provenances = [each.provenance for each in used.values()]
            curves = {key: each.curve for key, each in used.items() if each.curve}
            systems.append(System(name, _kind(pairs[0][0]), tier, provenances, curves))
        return systems


def _kind(job: Job) -> str:
    if job.output:
        return HUMAN if job.system == HUMAN else "outside"
    return "pipeline" if job.task == SONG else "model"


def _read(checkpoint: Any, task: str) -> Checkpoint:
    if task == SONG:
        provenance = read_provenance(run := store_at(checkpoint))
    else:
        provenance = load_player(checkpoint, task).provenance
        run = store_at(weights_path(located(checkpoint), task).parent)
    lines = run.read(METRICS).splitlines() if run.exists(METRICS) else []
    return Checkpoint(provenance, _curve(lines, provenance.details.get("step", math.inf)))


def _curve(lines: list[bytes], last_step: float) -> list[dict[str, Any]]:
    """The run may have gone on since these weights were saved."""
    try:
        return [row for row in map(json.loads, lines) if row["step"] <= last_step]
    except (ValueError, KeyError, TypeError):  # the weights are of use without their curve
        return []
