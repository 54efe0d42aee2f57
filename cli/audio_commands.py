"""Commands that make and analyse recordings."""

from typing import Annotated

import typer
from typer import Option

from .options import LakePath, Scheduler, Seed, Separator
from .summaries import show

app = typer.Typer()


@app.command()
def analyze(lake: LakePath, separator: Separator = "htdemucs", scheduler: Scheduler = None) -> None:
    """Work out the labels that the lake's recordings lack. A second run does only what changed."""
    from ..features.analyze import analyze

    show(analyze(lake, separator, scheduler))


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
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Render pieces of the lake to vocal and backing stems with exact labels, and ingest those."""
    from ..inference.render_stems import render_stems

    show(render_stems(lake, where, limit, style or (), corpus, seed, scheduler))
