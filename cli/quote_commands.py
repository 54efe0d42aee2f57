"""The command that looks for quotations."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from .options import Format, RowsOut

if TYPE_CHECKING:
    from ..inference.memorisation.files import Checked
    from ..inference.memorisation.quotes import Match

app = typer.Typer()


@app.command()
def quotes(
    files: Annotated[list[str], Argument(metavar="FILE.mid", help="MIDI files, or folders.")],
    lake: Annotated[
        str | None, Option("--lake", metavar="LAKE", help="[default: the checkpoint's own]")
    ] = None,
    checkpoint: Annotated[
        str | None,
        Option(
            metavar="RUN",
            help="Search its training pieces.  [default: the one that made the file, else the lake]",
        ),
    ] = None,
    from_s: Annotated[
        float | None,
        Option("--from", metavar="SECONDS", help="Start here.  [default: after the prompt]"),
    ] = None,
    shards: Annotated[
        list[str] | None, Option(metavar="DIR", help="A shard folder, in place of its lake.")
    ] = None,
    whole_lake: Annotated[
        bool, Option("--whole-lake", help="Search every piece, also for a generation.")
    ] = False,
    index: Annotated[
        str | None, Option(metavar="DIR", help="Keep the index here.  [default: with the shards]")
    ] = None,
    format: Annotated[Format | None, Option(help="Write a row for each match.")] = None,
    out: RowsOut = None,
) -> None:
    """Find what MIDI files quote from a checkpoint's training pieces or from a lake."""
    from ..inference.memorisation.files import check_files
    from .rows import CONTROL_CHARACTERS, write_rows

    results = check_files(files, lake, checkpoint, shards or (), from_s, whole_lake, index)
    if format or out:
        write_rows(_rows(results).to_reader(), format or Format.table, out)
    if out or not format:
        for line in _lines(results):
            print(CONTROL_CHARACTERS.sub(" ", line))
    if any(result.quotes and result.quotes.is_flagged for result in results):
        raise typer.Exit(1)
    raise typer.Exit(2 if any(result.not_measured for result in results) else 0)


def _rows(results: list["Checked"]) -> Any:
    from dataclasses import fields

    import pyarrow as pa

    from ..inference.memorisation.quotes import Match

    pairs = [(r, match) for r in results for match in (r.quotes and r.quotes.matches) or [None]]
    columns = {"file": [r.path for r, _ in pairs]}
    columns |= {f.name: [getattr(match, f.name, None) for _, match in pairs] for f in fields(Match)}
    columns["is_flagged"] = [r.quotes and bool(match and match.is_flagged) for r, match in pairs]
    columns["share"] = [r.quotes and round(r.quotes.share, 4) for r, _ in pairs]
    for name in ("from_s", "searched", "not_measured"):
        columns[name] = [getattr(r, name) for r, _ in pairs]
    return pa.table(columns)


def _lines(results: list["Checked"]) -> Iterator[str]:
    searched = None
    for result in results:
        name = result.path + f", from {result.from_s:g} s" * (result.from_s > 0)
        if result.quotes is None:
            yield f"{name}: not measured. {result.not_measured}"
            continue
        if result.searched != searched:
            yield f"Searched {(searched := result.searched)}."
        found = result.quotes
        if found.is_flagged:
            yield f"{name}: QUOTES, in {max(found.share, 0.01):.0%} of its {found.n_notes:,} notes."
        else:
            nearest = "Nearest:" if found.matches else "No piece comes near."
            yield f"{name}: no quotation. {nearest}"
        for match in found.matches:
            yield from _match_lines(match)
        if result.not_measured:
            yield f"  Partly not measured. {result.not_measured}"


def _match_lines(match: "Match") -> Iterator[str]:
    names = [match.title, match.path or match.piece_id, match.license or "no license declared"]
    yield f"  {', '.join(filter(None, names))} ({match.license_tier})"
    ours = _place(match.first_bar, match.last_bar, match.start_s, match.end_s)
    theirs = _place(
        match.source_first_bar, match.source_last_bar, match.source_start_s, match.source_end_s
    )
    how = f"{match.semitones:+} semitones, tempo x{match.tempo_ratio:.2f}"
    how = "exact" if match.is_exact else "tune only, " * match.is_tune_only + how
    yield f"    {ours} = its {theirs}: {how}; {match.n_notes:,} notes, evidence {match.evidence:g}"


def _place(first_bar: int | None, last_bar: int | None, start_s: float, end_s: float) -> str:
    seconds = f"{start_s:.1f}-{end_s:.1f} s"
    if first_bar is None:
        return seconds
    bars = f"bar {first_bar}" if first_bar == last_bar else f"bars {first_bar}-{last_bar}"
    return f"{bars} ({seconds})"
