"""Lyrics and chords as data frames. Rows that are numbered edit those lines or bars of a song."""

from dataclasses import replace
from itertools import count, groupby
from typing import TYPE_CHECKING, Any

from ...music.chord_files import OPEN, bar_text, parse_chart, spans_of_bars
from ...music.lyrics import Line, Stanza, lyrics_text
from ...music.song import Song
from ...support.errors import NotelakeError
from ...support.tables import Frame, rows_of
from .fitting import lines_of
from .sheets import whole_number

if TYPE_CHECKING:
    import pyarrow as pa

Rows = list[dict[str, str]]
# By option: the column that numbers the rows, and the one that holds their content.
COLUMNS = {"lyrics": ("line", "text"), "chords": ("bar", "chords")}


def lyrics_table(stanzas: list[Stanza]) -> "pa.Table":
    """A row for each line, with repeats written out."""
    import pyarrow as pa

    schema = {"line": pa.int64(), "stanza": pa.int64(), "label": pa.string(), "text": pa.string()}
    numbers = count(1)
    rows = [
        {"line": next(numbers), "stanza": n, "label": stanza.label, "text": line.text}
        for n, stanza in enumerate(stanzas, 1)
        for line in stanza.lines
    ]
    return pa.Table.from_pylist(rows, pa.schema(schema))


def lyrics_of(frame: Frame) -> str:
    """Its rows are lines, in order. Only the column `text` is needed."""
    rows = [row.cells for row in rows_of(frame, ["text"]) if "text" in row.cells]
    stanzas = groupby(rows, lambda row: (row.get("stanza"), row.get("label")))
    return lyrics_text(
        [Stanza(label, "", [Line(0, row["text"]) for row in own]) for (_, label), own in stanzas]
    )


def numbered_rows(options: dict[str, Any]) -> dict[str, Rows]:
    """Of the options that are frames with numbered rows."""
    found = {}
    for option, (numbers, content) in COLUMNS.items():
        if isinstance(frame := options.get(option), Frame):
            rows = [row.cells for row in rows_of(frame, [content])]
            if any(numbers in row for row in rows):
                found[option] = rows
    return found


def with_lines(stanzas: list[Stanza], rows: Rows) -> list[Stanza]:
    old = [line.text for line in lines_of(stanzas)]
    texts = _replaced(old, rows, "lyrics", "")
    if "" in texts:
        raise NotelakeError(f"The frame of lyrics has no text for line {texts.index('') + 1}.")
    lines = (Line(0, text) for text in texts)
    return [replace(stanza, lines=[next(lines) for _ in stanza.lines]) for stanza in stanzas]


def with_bars(song: Song, rows: Rows) -> Song:
    old = [bar_text(song, bar) for bar in range(song.timeline.n_bars)]
    text = "\n".join(f"| {bar} |" for bar in _replaced(old, rows, "chords", OPEN))
    try:
        bars = parse_chart(text, "The frame of chords").blocks[0].bars
    except NotelakeError as error:
        raise NotelakeError(str(error).replace(", line ", ", bar ", 1)) from error
    if len(bars) != len(old):
        raise NotelakeError("A row of the frame of chords holds several bars. Give each its own.")
    return replace(song, chords=spans_of_bars(bars, song.timeline, 0))


def _replaced(old: list[str], rows: Rows, option: str, empty: str) -> list[str]:
    (numbers, content), where = COLUMNS[option], f"The frame of {option}"
    given: dict[int, str] = {}
    for row in rows:
        number = whole_number(row, numbers, where, 1, len(old))
        if number in given:
            raise NotelakeError(f"{where} has {numbers} {number} twice. Keep one of the rows.")
        given[number] = " ".join(row.get(content, empty).split())
    return [given.get(number, text) for number, text in enumerate(old, 1)]
