"""The batch folder. `batch.json` describes all of it, and every path in it is relative, with slashes.

batch.json, measures.csv, report.html
samples/ID/  sample.json, and take.mid, take.plan.csv and similarity.npy, or song/
"""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...support.errors import NotelakeError
from ...support.provenance import Provenance, provenance_from, read_json, write_json
from ...support.store import store_at
from .catalogue import Measure

FORMAT = 1
BATCH_FILE, SAMPLE_FILE, SAMPLES = "batch.json", "sample.json", "samples"
HUMAN = "human"  # the name and the kind of the system of held-out performances
CUTS = ("bar_line", "mid_bar", "under_sustain", "before_return", "tempo_or_meter_change")


@dataclass(frozen=True)
class System:
    name: str
    kind: str  # "model" (a checkpoint), "pipeline" (songs), "outside" or "human"
    tier: str  # the most restricted among its samples
    # One for each checkpoint: the starter has one to continue and one to compose.
    checkpoints: list[Provenance] = field(default_factory=list)
    # The rows of each one's metrics.jsonl (step, minutes, unit, train, validation), by artifact id.
    curves: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Match:
    """A passage of a sample that is like a passage of a training piece."""

    piece_id: str
    title: str
    license: str
    license_tier: str
    start_s: float  # on the sample's clock
    end_s: float
    first_bar: int  # of the sample, from 1
    last_bar: int
    source_start_s: float  # on the training piece's clock
    source_end_s: float
    semitones: int
    tempo_ratio: float
    is_quote: bool  # False for a nearest piece that is not near enough to count
    source_first_bar: int | None = None
    source_last_bar: int | None = None


@dataclass(frozen=True)
class Sample:
    id: str  # safe as a file name. It may give the system away.
    system: str
    task: str  # continue, compose or song
    item: str  # the same for samples of any system or seed that answer the same request
    title: str  # of the prompt or the score: the user's text
    seed: int | None = None  # None for humans
    cut: str | None = None  # one of CUTS, if the prompt was cut from a lake's piece
    error: str | None = None  # why it failed. It then has no files and no measures.
    midi: str | None = None  # with the prompt
    plan: str | None = None  # a plan's CSV: a row for each bar of `bar_lines_s`
    song: str | None = None  # a song folder. An outside system's may hold only song.wav.
    similarity: str | None = None  # see `Batch.similarity`
    join_s: float | None = None  # where the prompt ends
    seconds: float | None = None  # of new music
    bar_lines_s: list[float] = field(default_factory=list)  # one more than there are bars
    measures: dict[str, float] = field(default_factory=dict)  # lacks those that do not apply
    not_measured: dict[str, str] = field(default_factory=dict)  # measure: the reason
    matches: list[Match] = field(default_factory=list)  # the nearest first
    options: dict[str, Any] = field(default_factory=dict)  # what the job asked for
    provenance: Provenance | None = None

    @property
    def status(self) -> str:
        return "done" if self.error is None else "failed"


@dataclass(frozen=True)
class Flag:
    """Why a comparison is not fair."""

    kind: str  # prompts, length or budget
    task: str
    systems: list[str]
    message: str


@dataclass(frozen=True)
class Batch:
    path: Path
    id: str
    title: str
    systems: list[System]
    samples: list[Sample]
    measures: list[Measure]  # those that a sample has or lacks for a reason, in the order to show
    flags: list[Flag] = field(default_factory=list)

    def similarity(self, sample: Sample) -> np.ndarray | None:
        """Bars by bars, symmetric, from 0 to 1. The bars are those of `sample.bar_lines_s`."""
        if sample.similarity is None:
            return None
        return np.load(self.path / sample.similarity, allow_pickle=False) / 255


def write_batch(batch: Batch) -> None:
    content = asdict(batch)
    del content["path"]
    write_json(store_at(batch.path), BATCH_FILE, FORMAT, content)


def read_batch(folder: str | Path) -> Batch:
    content = read_json(store_at(folder), BATCH_FILE, FORMAT, "a batch folder")
    try:
        return Batch(
            Path(folder),
            content["id"],
            content["title"],
            [
                System(**each | {"checkpoints": list(map(provenance_from, each["checkpoints"]))})
                for each in content["systems"]
            ],
            [sample_from(each) for each in content["samples"]],
            [Measure(**each | {"tasks": tuple(each["tasks"])}) for each in content["measures"]],
            [Flag(**each) for each in content["flags"]],
        )
    except (KeyError, TypeError) as error:
        raise NotelakeError(f"{Path(folder) / BATCH_FILE} is damaged: {error!r}") from error


def sample_from(content: dict[str, Any]) -> Sample:
    provenance = content["provenance"] and provenance_from(content["provenance"])
    matches = [Match(**each) for each in content["matches"]]
    return Sample(**content | {"provenance": provenance, "matches": matches})
