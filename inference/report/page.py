"""`report.html`. With the folder `report` beside it, it needs nothing else and no network."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2

from ...support.errors import NotelakeError
from ...support.pages import render
from ...support.parallel import workers
from ...support.progress import progress
from ...support.provenance import Provenance, most_restricted, read_json
from ...support.store import store_at, write_file
from ...support.tables import FORMULA_STARTS
from ..batch.folder import HUMAN, Batch, Sample, System, read_batch
from ..piano_sound import piano_credit
from .comparison import comparisons, measured
from .ranking import concerns
from .statistics import MIN_UNITS
from .views import ASSETS, write_view

PAGE = "report.html"
LISTENING, LISTENING_FORMAT = "listening", 1  # the batch's folder of results, one file a test
OUR_ASSET = re.compile(r"[0-9a-f]{24}\..*(js|mp3|partial)")
MAX_DETAIL_LENGTH, UNSHOWN_DETAIL = 40, re.compile("checksum|tier|^is_")


def write_report(folder: str | Path) -> Path:
    """Only samples that are new or changed are rendered."""
    batch = read_batch(folder)
    views = _write_views(batch)
    places = {system.name: i for i, system in enumerate(batch.systems)}
    ranked = concerns(batch)
    samples = [
        _facts(sample) | views[sample.id] | {"system": places[sample.system]} | {
            "concern": ranked.get(sample.id)
        }
        for sample in batch.samples
    ]  # fmt: skip
    data = {
        "title": batch.title,
        "assets": ASSETS,
        "minUnits": MIN_UNITS,
        "formulaStarts": FORMULA_STARTS,
        "systems": [{"name": s.name, "kind": s.kind, "runs": _runs(s)} for s in batch.systems],
        "measures": [asdict(measure) for measure in batch.measures],
        "comparisons": comparisons(batch),
        "samples": samples,
    }
    page = render(
        "inference.report",
        PAGE,
        batch=batch,
        tier=most_restricted(_tier(batch, s) for s in batch.samples if s.error is None),
        totals=_totals(batch),
        n_searched=sum(s.system != HUMAN and "quoted" in s.measures for s in batch.samples),
        terms={system.name: _terms(batch, system.name) for system in batch.systems},
        details_of=_details,
        piano=piano_credit(),
        tests=_listening_results(batch),
        # Six digits halve the page. A figure that is not a number becomes null.
        data=json.loads(
            json.dumps(data),
            parse_float=lambda text: float(f"{float(text):.6g}"),
            parse_constant=lambda _: None,
        ),
    )
    write_file(batch.path / PAGE, page.encode())
    names = {view.get("view") for view in views.values()}
    for path in (batch.path / ASSETS).glob("*"):
        is_stale = path.name.partition(".")[0] not in names or path.suffix == ".partial"
        if OUR_ASSET.fullmatch(path.name) and is_stale:
            path.unlink()
    return batch.path / PAGE


def results_page(title: str, test: dict[str, Any]) -> str:
    """A listening test's part of the report, as a page of its own."""
    return render("inference.report", "results.html", title=title, test=test)


def is_blocked(batch: Batch, sample: Sample) -> bool:
    return _tier(batch, sample) == "blocked"


def _tier(batch: Batch, sample: Sample) -> str:
    if sample.provenance:
        return sample.provenance.license_tier
    return next(system.tier for system in batch.systems if system.name == sample.system)


def _write_views(batch: Batch) -> dict[str, dict[str, str]]:
    """A sample that cannot be shown says why, and the others are shown."""

    def view_of(sample: Sample) -> dict[str, str]:
        if sample.error is not None:
            return {"problem": f"This job failed: {sample.error}"}
        if is_blocked(batch, sample):
            return {"problem": "It is withheld: it was made from music that has been taken down."}
        try:
            return {"view": write_view(batch, sample)}
        except FileNotFoundError as error:
            return {"problem": f"Its file {Path(error.filename).name} is missing."}
        except (NotelakeError, ValueError) as error:
            return {"problem": str(error).replace(str(batch.path), ".")}

    views = {}
    with progress("Rendering the report", len(batch.samples)) as advance, workers() as threads:
        for sample, view in zip(batch.samples, threads.map(view_of, batch.samples), strict=True):
            views[sample.id] = view | {"tier": _tier(batch, sample)}
            advance()
    return views


def _facts(sample: Sample) -> dict[str, Any]:
    shown = ("id", "task", "item", "title", "seed", "cut", "error", "join_s", "seconds")
    return {name: getattr(sample, name) for name in (*shown, "not_measured", "options")} | {
        "measures": measured(sample),
        "matches": [asdict(match) for match in sample.matches],
        "artifact": sample.provenance and sample.provenance.artifact_id,
    }


def _totals(batch: Batch) -> dict[str, int]:
    made = [sample for sample in batch.samples if sample.system != HUMAN]
    totals = {
        "generated": sum(sample.error is None for sample in made),
        "human": len(batch.samples) - len(made),
        "requests": len({sample.item for sample in batch.samples}),
        "failed": sum(sample.error is not None for sample in batch.samples),
    }
    if quoted := [sample.measures["quoted"] for sample in made if "quoted" in sample.measures]:
        totals["quote training data"] = round(sum(quoted))
    return totals


def _runs(system: System) -> list[dict[str, Any]]:
    names = {each.artifact_id: each.details.get("model", "") for each in system.checkpoints}
    columns = ("step", "minutes", "train", "validation")
    return [
        {"id": artifact_id, "model": names.get(artifact_id, ""), "unit": rows[-1].get("unit", "")}
        | {column: [row.get(column) for row in rows] for column in columns}
        for artifact_id, rows in system.curves.items()
        if rows
    ]


def _terms(batch: Batch, system: str) -> dict[str, list[str]]:
    known = [s.provenance for s in batch.samples if s.system == system and s.provenance]
    known += [each for own in batch.systems if own.name == system for each in own.checkpoints]
    return {
        name: sorted({text for each in known for text in getattr(each, name)})
        for name in ("licenses", "obligations", "credits")
    }


def _details(provenance: Provenance) -> str:
    plain = {
        name.replace("_", " "): f"{value:.4g}" if isinstance(value, float) else str(value)
        for name, value in provenance.details.items()
        if isinstance(value, str | int | float) and not UNSHOWN_DETAIL.search(name)
    }
    return ", ".join(f"{k} {text}" for k, text in plain.items() if len(text) <= MAX_DETAIL_LENGTH)


def _listening_results(batch: Batch) -> list[dict[str, Any]]:
    tests = []
    for path in sorted((batch.path / LISTENING).glob("[!.]*.json")):
        tests.append(read_json(store_at(path.parent), path.name, LISTENING_FORMAT, "a result"))
        try:
            results_page(batch.title, tests[-1])
        except (jinja2.UndefinedError, TypeError, ValueError) as error:
            raise NotelakeError(
                f"{path} is damaged. Remove it, and run `ratings` again."
            ) from error
    return tests
