"""The command that generates and measures in bulk."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..support.errors import NotelakeError
from .options import Overwrite
from .summaries import count

if TYPE_CHECKING:
    from ..inference.batch.run import FinishedBatch

MOST_FAILURES_SHOWN = 5

app = typer.Typer()


@app.command()
def batch(
    jobs: Annotated[
        list[str],
        Argument(
            metavar="JOBS...",
            help="Tables with the columns task, prompt, at and the commands' other options; or a "
            "lake, to cut prompts from its held-out pieces.",
        ),
    ],
    out: Annotated[str, Option(metavar="DIR", help="The batch's folder.")],
    checkpoint: Annotated[
        list[str] | None,
        Option(
            metavar="RUN", help="For jobs that name none. Repeat to compare.  [default: starter]"
        ),
    ] = None,
    temperature: Annotated[
        list[float] | None, Option(metavar="X", help="Likewise, for each checkpoint.")
    ] = None,
    top_p: Annotated[list[float] | None, Option(metavar="X", help="Likewise.")] = None,
    seeds: Annotated[int, Option(metavar="N", help="So many for each job that names none.")] = 1,
    seconds: Annotated[
        float, Option(metavar="N", help="For continuations that do not say.")
    ] = 30.0,
    lake: Annotated[
        str | None,
        Option(
            "--lake",
            metavar="LAKE",
            help="Record here, and find humans.  [default: a checkpoint's]",
        ),
    ] = None,
    split: Annotated[
        str | None,
        Option(
            metavar="NAME", help="[default: the one that the checkpoints learned from, or main]"
        ),
    ] = None,
    part: Annotated[str, Option(metavar="NAME", help="The part of the split.")] = "test",
    where: Annotated[
        str | None,
        Option(metavar="SQL", help="Which of its pieces.  [default: solo piano performances]"),
    ] = None,
    tasks: Annotated[
        str, Option(metavar="LIST", help="From a lake: continue, compose, song.")
    ] = "continue,compose",
    limit: Annotated[
        int, Option(metavar="N", help="From a lake: so many of each cut, each length, and songs.")
    ] = 4,
    bars: Annotated[
        str, Option(metavar="LIST", help="From a lake: lengths to compose.")
    ] = "16,32,64",
    outside: Annotated[
        list[str] | None,
        Option(metavar="NAME=FOLDER", help="Measure another system's answers to DIR/prompts."),
    ] = None,
    candidates: Annotated[
        list[str] | None,
        Option(metavar="NAME=N", help="That system's files are each the best of N."),
    ] = None,
    scores: Annotated[
        list[str] | None, Option(metavar="FILE", help="Import another tool's scores as columns.")
    ] = None,
    skip: Annotated[
        list[str] | None,
        Option(metavar="LIST", help="Leave out: whisper, audiobox, clap, memorisation."),
    ] = None,
    clap_model: Annotated[
        str | None, Option(metavar="NAME|DIR", help="[default: laion/clap-htsat-fused]")
    ] = None,
    batch_size: Annotated[int, Option(metavar="N", help="Jobs in one model call.")] = 8,
    title: Annotated[
        str | None, Option(metavar="TEXT", help="[default: the folder's name]")
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(
            metavar="ADDRESS", help="Run on this Dask cluster, whose workers share these files."
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Generate, measure and compare in bulk, into DIR/report.html. The same command resumes."""
    options = locals() | {
        "tasks": _listed(tasks),
        "bars": [_whole(n, "bars") for n in _listed(bars)],
        "outside": _named(outside),
        "candidates": {name: _whole(n, "candidates") for name, n in _named(candidates).items()},
        "scores": scores or (),
        "skip": _listed(",".join(skip or ())),
    }
    for name in ("checkpoint", "temperature", "top_p"):
        options[f"{name}s"] = options.pop(name) or ()
    from ..inference.batch.run import run_batch

    finished = run_batch(*options.pop("jobs"), **options)
    show_batch(finished)
    if all(sample.error for sample in finished.batch.samples if sample.system != "human"):
        raise NotelakeError("Every job failed.")


def show_batch(finished: "FinishedBatch") -> None:
    samples = finished.batch.samples
    failures = [sample for sample in samples if sample.error]
    done = Counter(sample.system for sample in samples if not sample.error)
    earlier = f", {finished.n_earlier:,} of them from an earlier run" * bool(finished.n_earlier)
    print(
        f"Wrote {finished.report}: {count(done.total(), 'sample')}{earlier}; {len(failures):,} failed."
    )
    for system in finished.batch.systems:
        print(f"  {system.name}: {count(done[system.name], 'sample')}, tier {system.tier}.")
    for sample in failures[:MOST_FAILURES_SHOWN]:
        print(f"  Failed: {sample.item} by {sample.system}. {sample.error}")
    if failures:
        print("  measures.csv lists every failure. The same command tries them again.")
    unmeasured: dict[str, dict[str, None]] = {}
    for name, reason in (pair for sample in samples for pair in sample.not_measured.items()):
        unmeasured.setdefault(reason, {})[name] = None
    for reason, names in unmeasured.items():
        print(f"  Not measured: {', '.join(names)}. {reason}")
    for flag in finished.batch.flags:
        print(f"  Unequal ({flag.task}): {flag.message}")
    for notice in finished.notices:
        print(f"  Note: {notice}")
    if finished.lake:
        print(f"  Recorded in {finished.lake}, in the views generations and measures.")


def _listed(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _whole(text: str, option: str) -> int:
    if not text.isdecimal():
        raise NotelakeError(f'--{option} has "{text}", where a whole number is needed.')
    return int(text)


def _named(pairs: list[str] | None) -> dict[str, str]:
    """A folder alone is named after itself."""
    split = (pair.split("=", 1) if "=" in pair else (Path(pair).name, pair) for pair in pairs or ())
    named = {name: value for name, value in split}
    if len(named) < len(pairs or ()):
        raise NotelakeError(
            f"Two of {', '.join(pairs or ())} have the same name. Write NAME=FOLDER."
        )
    return named
