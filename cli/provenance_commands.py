"""Commands that trace, correct, take down and export what a lake holds."""

from typing import Annotated

import typer
from typer import Argument, Option

from .options import Format, LakePath, License, Rights, RowsFormat, RowsOut, SplitName
from .summaries import count, show

app = typer.Typer()

PIECE_HELP = "A MIDI file, a path inside a corpus, or a piece id."
Piece = Annotated[str, Argument(metavar="PIECE", help=PIECE_HELP)]
OptionalPiece = Annotated[str | None, Argument(metavar="[PIECE]", help=PIECE_HELP)]
Reason = Annotated[str, Option(metavar="TEXT", help="Why. It is kept in the lake's history.")]
Family = Annotated[bool, Option("--family", help="The piece's whole family.")]
Corpus = Annotated[str | None, Option(metavar="NAME", help="A whole corpus, instead of a piece.")]


@app.command()
def match(
    lake: LakePath,
    path: Annotated[str, Argument(help="A MIDI file, a folder or an archive.")],
    format: RowsFormat = Format.table,
    out: RowsOut = None,
) -> None:
    """Look for outside files in the lake, without ingesting."""
    from ..ingest.match import match
    from .rows import write_rows

    write_rows(match(lake, path).to_reader(), format, out)


@app.command()
def lineage(
    lake: LakePath,
    target: Annotated[str, Argument(help=f"Shards, a run or a generated file. Or: {PIECE_HELP}")],
    format: RowsFormat = Format.table,
    out: RowsOut = None,
) -> None:
    """List an output's sources, or what a file went into."""
    from ..catalog.lineage import lineage
    from .rows import write_rows

    write_rows(lineage(lake, target).to_reader(), format, out)


@app.command()
def register(
    lake: LakePath,
    outputs: Annotated[
        list[str],
        Argument(
            metavar="OUTPUT...",
            help="Shards, a run, a song or a generated file; or a folder to search for them.",
        ),
    ],
    deleted: Annotated[bool, Option("--deleted", help="Record that it has been deleted.")] = False,
) -> None:
    """Record outputs that were made away from the lake."""
    from ..catalog.artifacts import register_all, register_deletion

    if not deleted:
        show(register_all(lake, *outputs))
        return
    for output in outputs:
        register_deletion(lake, output)
        print(f"Recorded that {output} is deleted.")


@app.command()
def block(
    lake: LakePath,
    reason: Reason,
    piece: OptionalPiece = None,
    family: Family = False,
    corpus: Corpus = None,
    purge: Annotated[
        bool, Option("--purge", help="Also erase the content from every version, for good.")
    ] = False,
    format: RowsFormat = Format.table,
    out: RowsOut = None,
) -> None:
    """Take music down, and list what it touched."""
    from ..catalog.takedown import block
    from .rows import write_findings

    blocked = block(lake, piece, reason, family, corpus, purge)
    try:
        write_findings(blocked.affected, format, out)
    finally:  # the block holds even if its list cannot be written
        show(blocked)


@app.command()
def unblock(
    lake: LakePath,
    reason: Reason,
    piece: OptionalPiece = None,
    family: Family = False,
    corpus: Corpus = None,
) -> None:
    """Lift a block that was not purged."""
    from ..catalog.takedown import unblock

    print(f"Lifted {count(unblock(lake, piece, reason, family, corpus), 'block')}.")
    print("  A split that has excluded the music keeps it out. One with a new --name takes it in.")


@app.command()
def relicense(
    lake: LakePath,
    corpus: Annotated[str, Argument(help="The corpus's name.")],
    reason: Reason,
    license: License = None,
    rights: Rights = None,
    where: Annotated[str | None, Option(metavar="SQL", help="Only files that pass this.")] = None,
) -> None:
    """Correct a wrongly declared license, keeping its history."""
    from ..catalog.corrections import relicense

    print(f"Corrected {count(relicense(lake, corpus, reason, license, rights, where), 'file')}.")


@app.command()
def overrule(
    lake: LakePath,
    first: Piece,
    second: Piece,
    related: Annotated[bool, Option("--related/--unrelated", help="What the two really are.")],
    reason: Reason,
) -> None:
    """Put two pieces in one family, or keep them apart."""
    from ..catalog.corrections import overrule

    overrule(lake, first, second, related, reason)
    print("Recorded, and the families are regrouped. Run `notelake split` to update a split.")


@app.command()
def export(
    lake: LakePath,
    out: Annotated[str, Option(metavar="PATH", help="A file for a table, otherwise a folder.")],
    format: Annotated[
        str | None,
        Option(
            metavar="csv|parquet|card|midi",
            help="A table; a data card with Croissant metadata; or that and the original files.  "
            "[default: by the name of --out, or csv]",
        ),
    ] = None,
    split: SplitName = "main",
) -> None:
    """Export a split for other tools."""
    from ..catalog.export import export

    print(f"Exported {count(export(lake, out, format, split), 'piece')} to {out}.")


@app.command()
def report(
    lake: LakePath,
    out: Annotated[str, Option(metavar="PAGE.html", help="The page to write.")] = "report.html",
) -> None:
    """Write one self-contained page about the lake."""
    from ..catalog.report import report

    report(lake, out)
    print(f"Wrote {out}.")
