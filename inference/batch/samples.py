"""A sample's own folder. Its sample.json is written last, so one that has it is whole."""

import math
import shutil
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...support.errors import NotelakeError
from ...support.extras import advice_for
from ...support.provenance import Provenance, made_from, part_provenance, read_json, write_json
from ...support.store import store_at
from .catalogue import COMPOSE
from .folder import FORMAT, HUMAN, SAMPLE_FILE, SAMPLES, Sample, sample_from
from .jobs import Job

WORDS = "words.txt"  # beside a song: what was to be sung


def home_of(sample_id: str) -> str:
    return f"{SAMPLES}/{sample_id}"


def begun(job: Job, batch: Path) -> Sample:
    """Clears away whatever a killed run left of it."""
    shutil.rmtree(batch / home_of(job.id), ignore_errors=True)
    return labelled(Sample(job.id, job.system, job.task, job.item, job.title), job)


def labelled(sample: Sample, job: Job) -> Sample:
    """Names may change between runs, as more jobs need telling apart. Paths stay on this machine."""
    asked = {
        n: v.name if isinstance(v, Path) else v for n, v in job.options.items() if v is not None
    }
    asked |= {"output": job.output.name, "candidates": job.candidates} if job.output else {}
    return replace(
        sample,
        system=job.system,
        item=job.item,
        title=job.title,
        cut=job.cut,
        seed=None if job.system == HUMAN else job.options.get("seed", 0),
        options=sample.options | asked,
    )


def failed(job: Job, batch: Path, error: Exception) -> Sample:
    return replace(begun(job, batch), error=reason_of(error))


def reason_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ModuleNotFoundError) and (advice := advice_for(error)):
        return advice
    return str(error) if isinstance(error, NotelakeError) else f"{type(error).__name__}: {error}"


def with_measures(sample: Sample, values: Mapping[str, float]) -> Sample:
    """NaN is a measure that does not apply."""
    known = {name: round(float(v), 5) for name, v in values.items() if math.isfinite(v)}
    lacking = {name: why for name, why in sample.not_measured.items() if name not in known}
    return replace(sample, measures=sample.measures | known, not_measured=lacking)


def without(sample: Sample, names: tuple[str, ...], reason: str) -> Sample:
    return replace(sample, not_measured=sample.not_measured | dict.fromkeys(names, reason))


def provenance_of_output(job: Job, details: dict[str, Any]) -> Provenance:
    """A human's performance has its piece's terms. Nothing is known of an outside system's."""
    parents = [job.source] if job.source else []
    is_of_source = job.task == COMPOSE or job.output == job.options.get("prompt")
    if not (job.system == HUMAN and job.source and is_of_source):
        parents.append(part_provenance(job.system, "unknown", [], [], []))
    return made_from("excerpt" if job.system == HUMAN else "generation", parents, details)


def save(sample: Sample, batch: Path) -> Sample:
    write_json(store_at(batch / home_of(sample.id)), SAMPLE_FILE, FORMAT, asdict(sample))
    return sample


def finished_ids(batch: Path) -> set[str]:
    return {path.parent.name for path in batch.glob(f"{SAMPLES}/*/{SAMPLE_FILE}")}


def load(job: Job, batch: Path) -> Sample | None:
    """None if it is not there, or is damaged, or has lost a file: then it is made again."""
    try:
        home = store_at(batch / home_of(job.id))
        sample = sample_from(read_json(home, SAMPLE_FILE, FORMAT, "a sample"))
    except (NotelakeError, KeyError, TypeError):
        return None
    if job.source and job.source.license_tier == "blocked" and sample.provenance:  # since then
        sample = replace(sample, provenance=replace(sample.provenance, license_tier="blocked"))
    names = (sample.midi, sample.plan, sample.similarity, sample.song and f"{sample.song}/song.wav")
    return labelled(sample, job) if all((batch / n).exists() for n in names if n) else None
