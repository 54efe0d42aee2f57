"""Commands that analyse music, and render it for training."""

from typing import Annotated

import typer
from typer import Argument, Option

from .options import LakePath, Overwrite, Scheduler, Seed, Separator, SplitName
from .summaries import show

app = typer.Typer()

Analyzer = Annotated[
    str | None,
    Option(metavar="DIR", help="A folder from fit-analyzer.  [default: the one that ships]"),
]


@app.command()
def analyze(
    lake: LakePath,
    analyzer: Analyzer = None,
    separator: Separator = "htdemucs",
    scheduler: Scheduler = None,
) -> None:
    """Find the beats, chords, keys and form that no annotation gives. A rerun does only what changed."""
    from ..features.analyze import analyze

    show(analyze(lake, analyzer, separator, scheduler))


@app.command()
def plan(
    source: Annotated[str, Argument(metavar="IN.mid")],
    out: Annotated[str, Option(metavar="PLAN.csv", help="The table to write: a row for each bar.")],
    at: Annotated[
        float | None, Option(metavar="SECONDS", help="Analyse only what comes before.")
    ] = None,
    analyzer: Analyzer = None,
) -> None:
    """Analyse one MIDI file, and write its plan."""
    from ..features.analysis.files import write_plan

    found = write_plan(source, out, at, analyzer)
    print(
        f"Wrote {out}: {len(found.bars.start_s):,} bars of {found.meter[0]} in {found.key[0] or 'no key'}."
    )


@app.command("fit-analyzer")
def fit_analyzer(
    lake: LakePath,
    out: Annotated[str, Option(metavar="DIR", help="The analyser's folder.")],
    split: SplitName = "main",
    overwrite: Overwrite = False,
) -> None:
    """Fit the beat and harmony models on the annotations of a split's train part."""
    from ..features.fit_analyzer import fit_analyzer

    show(fit_analyzer(lake, out, split, overwrite))


@app.command()
def render(
    lake: LakePath,
    where: Annotated[
        str | None, Option(metavar="SQL", help="A condition on the columns of the view file_facts.")
    ] = None,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Take so many pieces, by the seed.")
    ] = None,
    style: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Each piece gets one of these.  [default: all]"),
    ] = None,
    corpus: Annotated[
        str, Option(metavar="NAME", help="The corpus that the stems join.")
    ] = "renders",
    excerpt: Annotated[
        int | None,
        Option(min=1, metavar="SECONDS", help="Keep about so much of each.  [default: all]"),
    ] = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Render pieces of the lake to vocal and backing stems with exact labels, and ingest those."""
    from ..inference.render_stems import render_stems

    show(render_stems(lake, where, limit, style or (), corpus, seed, scheduler, excerpt))
