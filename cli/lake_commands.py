"""Commands that fill, split and query a lake."""

import re
import sys
from enum import StrEnum
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from ..support.errors import NotelakeError
from .options import (
    Format,
    LakePath,
    License,
    Overwrite,
    Rights,
    RowsFormat,
    RowsOut,
    Scheduler,
    Separator,
    ShardsOut,
    SplitName,
)
from .summaries import show

app = typer.Typer()

Sources = Annotated[
    list[str], Argument(metavar="SOURCE...", help="Folders, files, zip or tar archives.")
]


class ShardKind(StrEnum):
    epc = "epc"
    sag = "sag"
    voice = "voice"
    melody = "melody"


@app.command()
def build(
    lake: LakePath,
    sources: Sources,
    out: ShardsOut = None,
    license: License = None,
    rights: Rights = None,
    analyze: Annotated[
        bool, Option("--analyze", help="Analyse the pieces too, so that the shards have plans.")
    ] = False,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Ingest, dedup, split, audit and write shards at once."""
    from ..features.build import build
    from ..support.output_folder import refuse_other_files
    from ..support.store import store_at

    if out:  # now, and not after hours of ingest
        refuse_other_files(store_at(out))
    options = {"license": license, "rights": rights, "scheduler": scheduler}
    build(lake, *sources, out=out, overwrite=overwrite, analyze=analyze, on_result=show, **options)


@app.command()
def ingest(
    lake: LakePath,
    sources: Sources,
    corpus: Annotated[
        str | None, Option(metavar="NAME", help="[default: the source's name]")
    ] = None,
    layout: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="asap, pop909, maestro, giantmidi, aria, lakh, openewld, medleydb, musdb or plain.  "
            "[default: recognised]",
        ),
    ] = None,
    license: License = None,
    rights: Rights = None,
    metadata: Annotated[
        str | None,
        Option(metavar="FILE", help="A table with a path column and facts about each file."),
    ] = None,
    audio: Annotated[
        bool, Option(help="Take in recordings, of which the lake keeps a copy.")
    ] = True,
    scheduler: Scheduler = None,
) -> None:
    """Add MIDI files, lead sheets and recordings to a lake. A second run adds only what changed."""
    from ..ingest.run import ingest

    options = {"corpus": corpus, "layout": layout, "license": license, "rights": rights}
    show(ingest(lake, *sources, metadata=metadata, scheduler=scheduler, audio=audio, **options))


@app.command()
def dedup(
    lake: LakePath,
    notes_only: Annotated[
        bool, Option("--notes-only", help="Ignore lyrics, and work and recording ids.")
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """Group copies, excerpts and relatives into families."""
    from ..catalog.families import dedup

    show(dedup(lake, notes_only, scheduler))


@app.command()
def split(
    lake: LakePath,
    name: SplitName = "main",
    ratios: Annotated[
        str | None,
        Option(metavar="90,5,5", help="Shares of playing time: train, validation, test."),
    ] = None,
    max_tier: Annotated[
        str | None, Option(metavar="TIER", help="open, research or unknown.  [default: unknown]")
    ] = None,
    where: Annotated[
        str | None, Option(metavar="SQL", help="A condition on the columns of the view file_facts.")
    ] = None,
    seed: Annotated[int | None, Option(help="[default: 0]")] = None,
    by: Annotated[
        str | None,
        Option(metavar="composer|performer", help="Also keep each of these in one part."),
    ] = None,
    check: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="Instead, list the leaks of an existing split: a table, a folder of lists, or "
            "each part's list in turn. Exits 1 if any.",
        ),
    ] = None,
    format: RowsFormat = Format.table,
    out: RowsOut = None,
    scheduler: Scheduler = None,
) -> None:
    """Make a leak-free split, or its next version.

    Options that are left out stay as the split last had them.
    """
    if check:
        if name != "main" or any(each is not None for each in (ratios, max_tier, where, seed, by)):
            raise NotelakeError("--check makes no split, so it takes only --format and --out.")
        _check_split(lake, check, format, out)
    if out or format != Format.table:
        raise NotelakeError("--out and --format are for --check. `notelake export` writes a split.")
    from ..catalog.splits import split

    shares = None if ratios is None else _shares(ratios)
    show(split(lake, name, shares, max_tier, where, seed, by, scheduler))


def _check_split(lake: str, listings: list[str], format: Format, out: str | None) -> NoReturn:
    from ..catalog.split_check import check_split
    from .rows import write_findings

    leaks = check_split(lake, *listings)
    write_findings(leaks.rows, format, out)
    show(leaks)
    raise typer.Exit(int(leaks.rows.num_rows > 0))


def _shares(ratios: str) -> list[float]:
    try:
        return [float(share) for share in re.findall(r"[^\s%,;:/，]+", ratios)]
    except ValueError:
        raise NotelakeError(f"--ratios takes three numbers such as 90,5,5, not {ratios}.") from None


@app.command()
def shards(
    lake: LakePath,
    split: SplitName = "main",
    kind: Annotated[ShardKind, Option(help="What the samples hold.")] = ShardKind.epc,
    out: ShardsOut = None,
    codec: Annotated[
        str, Option(metavar="NAME", help="For sag: mel, sao, or a folder of Stable Audio Open.")
    ] = "mel",
    separator: Separator = "htdemucs",
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Write a split as WebDataset shards."""
    from ..features.shard_writer import write_shards

    show(write_shards(lake, split, out, overwrite, scheduler, kind.value, codec, separator))


@app.command()
def sql(
    lake: LakePath,
    query: Annotated[str, Argument(help="One read-only query. SHOW TABLES lists the views.")],
    format: RowsFormat = Format.table,
    out: RowsOut = None,
    as_of: Annotated[
        int | None,
        Option(metavar="VERSION", help="Query an earlier version; see the view history."),
    ] = None,
) -> None:
    """Query the lake with DuckDB's SQL."""
    from ..catalog.lake import open_lake
    from ..catalog.readiness import stages_to_run
    from .rows import MAX_CELL_WIDTH, write_rows

    snapshot = open_lake(lake).snapshot_for(query, as_of)
    write_rows(snapshot.queries.ask(query), format, out, MAX_CELL_WIDTH)
    for hint in stages_to_run(snapshot, query):
        print(f"Note: {hint}", file=sys.stderr)


@app.command()
def audit(
    lake: LakePath,
    files: Annotated[
        list[str] | None, Argument(metavar="[AUDIT.sql]...", help="Audits of your own to run too.")
    ] = None,
) -> None:
    """Check the lake's invariants. Exits 1 when an audit finds rows."""
    from ..catalog.audits import audit

    show(findings := audit(lake, files or []))
    raise typer.Exit(int(any(finding.rows.num_rows for finding in findings)))


@app.command()
def vacuum(
    lake: LakePath,
    keep_days: Annotated[
        float,
        Option(metavar="DAYS", help="Keep what is newer. 0 is for a lake that nobody is using."),
    ] = 7,
) -> None:
    """Delete what killed runs left, and old families."""
    from ..catalog.vacuum import vacuum

    show(vacuum(lake, keep_days))
