"""`batch`: many generations, measured beside humans and outside systems, into one folder and a lake."""

import math
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from ...support.errors import NotelakeError
from ...support.output_folder import claim
from ...support.parallel import Workers, workers
from ...support.progress import progress
from ...support.provenance import digest, write_provenance
from ...support.store import store_at, write_file
from ...support.tables import Table
from ..report.page import write_report
from . import piano
from .catalogue import MEASURES, SONG, Measure
from .checkpoints import Checkpoints
from .fairness import fairness_flags
from .folder import SAMPLES, Batch, Sample, write_batch
from .gathering import Settings, check, crossed, held_out_of, is_lake, lake_jobs, with_others
from .jobs import Job, read_jobs
from .judges import judged
from .naming import contents_reader, with_ids, with_items, with_systems
from .outside import requests_of, write_requests
from .quotations import searched
from .recording import batch_provenance, record
from .samples import failed, finished_ids, home_of, load
from .scores import measures_csv, read_scores, with_scores

PROMPTS, SCORES, SOURCES = "prompts", "scores", "sources"  # folders beside the samples

Work = tuple[str, list[Job]]  # a checkpoint's id, and jobs for one call


@dataclass(frozen=True)
class FinishedBatch:
    batch: Batch
    report: Path
    n_earlier: int  # samples that an earlier run had finished
    lake: str | None  # where it was recorded
    notices: list[str]


def run_batch(
    *sources: Table, out: str | Path, overwrite: bool = False, **options: Any
) -> FinishedBatch:
    """`sources` are tables of jobs, or a lake. `options` are the fields of `gathering.Settings`.

    What `out` already holds of these jobs is kept, so the same call resumes, and more jobs extend it.
    """
    settings, store, checkpoints = Settings(**options), store_at(out), Checkpoints()
    check(settings, sources)
    if not store.is_local:
        raise NotelakeError("A batch's folder must be on a disk.")
    folder = Path(store.location)
    with _gone_if_refused(folder):
        jobs, lake, notices = _gathered(sources, settings, checkpoints, folder)
    _make_room(folder, jobs, overwrite)
    write_requests(requests_of(jobs), folder / PROMPTS)

    earlier = {job.id: sample for job in jobs if (sample := load(job, folder))}
    with workers(settings.scheduler) as pool, threadpool_limits(1, "blas"):
        due = [job for job in jobs if job.id not in earlier]
        made = earlier | _made(due, folder, checkpoints, settings.batch_size, pool)
        samples = [made[job.id] for job in jobs]
        samples = judged(samples, folder, settings.skip, settings.clap_model, pool)
    samples = searched(samples, folder, lake, "memorisation" in settings.skip)
    samples, imported, remarks = _with_imported(samples, settings.scores, folder)

    shown = {name for sample in samples for name in sample.measures | sample.not_measured}
    batch = Batch(
        folder,
        digest([job.id for job in jobs]),
        settings.title or folder.name,
        checkpoints.systems(jobs, samples),
        samples,
        [measure for measure in (*MEASURES.values(), *imported) if measure.name in shown],
        fairness_flags(samples),
    )
    _publish(batch, lake)
    return FinishedBatch(batch, write_report(folder), len(earlier), lake, notices + remarks)


def _gathered(
    sources: Sequence[Table], settings: Settings, checkpoints: Checkpoints, folder: Path
) -> tuple[list[Job], str | None, list[str]]:
    """Every job with its id, the lake in which to record them, and notices."""
    tables = [read_jobs(source) for source in sources if not is_lake(source)]
    for table in settings.scores:  # a bad one is better refused before the work than after
        read_scores(Path(table))
    jobs = crossed([job for rows, _ in tables for job in rows], settings)
    given = next(filter(is_lake, sources), settings.lake) or checkpoints.lake(jobs)
    held_out = held_out_of(given, settings, checkpoints, folder / SOURCES) if given else None
    lake = held_out.snapshot.lake.store.location if held_out else None

    claim(store_at(folder), {"kind": "batch"}, None)
    if held_out and any(map(is_lake, sources)):
        held_out.check()
        jobs = crossed(lake_jobs(held_out, settings), settings) + jobs
    contents = contents_reader()
    asked, notices = with_others(with_items(with_systems(jobs), contents), settings, held_out, lake)
    jobs = with_ids(asked, contents, checkpoints.id_of)
    notices += [notice for _, remarks in tables for notice in remarks]
    if n_twice := len(asked) - len(jobs):
        notices.append(f"Jobs that repeat another, with the same seed, were run once: {n_twice}.")
    return jobs, lake, notices


@contextmanager
def _gone_if_refused(folder: Path) -> Iterator[None]:
    """A new folder takes excerpts from the lake before all the jobs are known to be sound."""
    is_new = not folder.exists()
    try:
        yield
    except NotelakeError:
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _make_room(folder: Path, jobs: Sequence[Job], overwrite: bool) -> None:
    if (lost := finished_ids(folder) - {job.id for job in jobs}) and not overwrite:
        raise NotelakeError(
            f"{folder} was made with other settings, checkpoints or inputs, or another version of "
            f"notelake: {len(lost)} of its samples are not among these jobs. "
            "Give another folder, or --overwrite to replace it."
        )
    for name in (SAMPLES, SCORES, PROMPTS) if overwrite else ():
        shutil.rmtree(folder / name, ignore_errors=True)
    used = {path for job in jobs for path in (job.output, job.options.get("prompt"))}
    for path in set((folder / SOURCES).glob("*")) - used:
        path.unlink()


def _made(
    jobs: Sequence[Job], folder: Path, checkpoints: Checkpoints, batch_size: int, pool: Workers
) -> dict[str, Sample]:
    made, n_failed = {}, 0
    with progress("Generating and measuring", len(jobs)) as advance:
        calls = _calls(jobs, checkpoints, batch_size, pool.n_slots)
        for samples in pool.map(partial(_work, folder), calls):
            if any(not s.error and not (folder / home_of(s.id)).is_dir() for s in samples):
                raise NotelakeError(f"The cluster's workers must share {folder} with this machine.")
            made |= {sample.id: sample for sample in samples}
            n_failed += sum(sample.error is not None for sample in samples)
            advance(len(samples), f"{n_failed} failed" * bool(n_failed))
    return made


def _calls(
    jobs: Sequence[Job], checkpoints: Checkpoints, batch_size: int, n_slots: int
) -> Iterator[Work]:
    """Jobs of like length share a model call, and no worker is left without one."""
    alike = defaultdict(list)
    for job in jobs:
        is_played = job.task != SONG and not job.output
        alike[(job.task, job.options.get("checkpoint")) if is_played else job.id].append(job)
    for group in alike.values():
        group.sort(key=lambda job: job.options.get("bars") or job.options.get("seconds") or 0)
        size = min(batch_size, math.ceil(len(group) / n_slots))
        for first in range(0, len(group), size):
            yield checkpoints.id_of(group[0]), group[first : first + size]


def _work(folder: Path, work: Work) -> list[Sample]:
    checkpoint_id, (job, *_) = work
    if job.task != SONG and not job.output:
        return piano.play(folder, checkpoint_id, work[1])
    try:
        if job.task != SONG:
            return [piano.read_output(folder, job)]
        from .songs import read_song, sing  # the whole song pipeline, which is slow to load

        return [read_song(folder, job) if job.output else sing(folder, job)]
    except Exception as error:
        return [failed(job, folder, error)]


def _with_imported(
    samples: list[Sample], tables: Sequence[str | Path], folder: Path
) -> tuple[list[Sample], list[Measure], list[str]]:
    """The folder keeps a copy of each table, so that later runs show its scores too."""
    kept = (path for path in sorted((folder / SCORES).glob("[!.]*")) if path.suffix != ".partial")
    measures, notices = dict[str, Measure](), []
    for table in {path.name: path for path in (*kept, *map(Path, tables))}.values():
        samples, columns, remarks = with_scores(samples, table)
        if twice := measures.keys() & {measure.name for measure in columns}:
            raise NotelakeError(
                f"{table} has a column {min(twice)}, and so has another table in {folder / SCORES}. "
                "Rename or remove one."
            )
        measures, notices = measures | {each.name: each for each in columns}, notices + remarks
        write_file(folder / SCORES / table.name, table.read_bytes())
    return samples, list(measures.values()), notices


def _publish(batch: Batch, lake: str | None) -> None:
    provenance = batch_provenance(batch.id, batch.samples)
    write_batch(batch)
    write_file(batch.path / "measures.csv", measures_csv(batch))
    write_provenance(store_at(batch.path), provenance)
    if lake:
        record(batch, provenance, lake)
