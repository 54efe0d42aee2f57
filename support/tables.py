"""Tables as people save them: CSV with any separator, Excel, JSON Lines, JSON or Parquet; and data frames."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from .errors import NotelakeError
from .text import decode

if TYPE_CHECKING:
    import pyarrow as pa

MAX_TITLE_ROWS = 30
SEPARATORS = ",\t;|"
# By their first bytes, since programs save text as .xls and people rename workbooks to .csv.
WORKBOOK_STARTS, PARQUET_START = (b"PK\3\4", b"\xd0\xcf\x11\xe0"), b"PAR1\x15"
# Spreadsheets run a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class NoHeader(NotelakeError):
    """The file is a table about something else."""


@runtime_checkable
class Frame(Protocol):
    """Of Polars, pandas, Arrow or DuckDB."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Table = str | Path | Frame
Grid = Iterable[list[str]]


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet counts them
    cells: dict[str, str]  # by column name in snake case; empty cells are left out


def column_name(heading: str) -> str:
    return re.sub(r"\W+", "_", unicodedata.normalize("NFKC", heading).casefold()).strip("_")


def name_of(table: Table) -> str:
    return "The frame" if isinstance(table, Frame) else str(table)


def rows_of(table: Table, key_columns: Collection[str]) -> list[Row]:
    if not isinstance(table, Frame):
        return read_rows(Path(table).expanduser().read_bytes(), str(table), key_columns)
    import pyarrow as pa

    return _rows([_arrow_grid(pa.table(table))], name_of(table), key_columns)


def read_rows(data: bytes, name: str, key_columns: Collection[str]) -> list[Row]:
    """The rows under the header, which is the first row to name one of `key_columns`."""
    if not data.strip():
        raise NoHeader(f"{name} is empty.")
    return _rows(_readings(data, name), name, key_columns)


def _rows(grids: Iterable[Grid], name: str, key_columns: Collection[str]) -> list[Row]:
    lone_header = None  # a row of one cell may be a title, such as "MIDI"
    try:
        for grid in grids:
            rows = enumerate(grid, 1)
            opening = list(islice(rows, MAX_TITLE_ROWS))
            for number, cells in opening:
                header = [column_name(cell) for cell in cells]
                if any(column in key_columns for column in header):
                    below = _under(header, chain(opening[number:], rows), name)
                    if sum(map(bool, header)) > 1:
                        return list(below)
                    lone_header = lone_header or below
        if lone_header:
            return list(lone_header)
    except (csv.Error, ValueError) as error:
        raise NotelakeError(f"{name} cannot be read as a table: {error}") from error
    raise NoHeader(
        f"{name} has no header row with a column named {' or '.join(list(key_columns)[:3])}. "
        "Add one, or rename the column."
    )


def _under(header: list[str], rows: Iterable[tuple[int, list[str]]], name: str) -> Iterator[Row]:
    if twice := {column for column in header if column and header.count(column) > 1}:
        raise NotelakeError(f"{name} has two columns named {min(twice)}. Remove or rename one.")
    for number, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise NotelakeError(
                f"{name}, row {number}: {len(cells)} cells under {len(header)} headings. "
                "Put quotes around any cell that holds the separator."
            )
        texts = (cell.replace("\xa0", " ").replace("\0", "").strip() for cell in cells)
        filled = {
            column: text for column, text in zip(header, texts, strict=False) if column and text
        }
        # Tables that were joined repeat their header.
        if any(column_name(text) != column for column, text in filled.items()):
            yield Row(number, filled)


def _readings(data: bytes, name: str) -> Iterator[Grid]:
    """The ways in which the file might be a grid: its sheets, or its text cut at each separator."""
    if data.startswith(WORKBOOK_STARTS):
        yield from _sheets(data)
    elif data.startswith(PARQUET_START):
        yield _parquet_grid(data)
    elif name.lower().endswith((".json", ".jsonl", ".ndjson")):
        yield _json_grid(decode(data))
    else:
        text = decode(data)
        for separator in sorted(SEPARATORS, key=text[:2000].count, reverse=True):
            lines = io.StringIO(text, newline="")
            yield _checked(csv.reader(lines, delimiter=separator, skipinitialspace=True), separator)


def _checked(reader: Grid, separator: str) -> Iterator[list[str]]:
    """A quote that is never closed swallows the rows after it, which must not pass unnoticed."""
    for number, cells in enumerate(reader, 1):
        last = cells[-1] if cells else ""
        if last.endswith(("\n", "\r")) and (separator in last or len(last.splitlines()) > 2):
            raise ValueError(f"a quote in row {number} is never closed.")
        yield cells


def _sheets(data: bytes) -> Iterator[Grid]:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        for sheet in book.sheet_names:
            cells = book.load_sheet(
                sheet, header_row=None, skip_rows=0, dtypes="string", eager=True
            )
            yield [[cell or "" for cell in row] for row in records([cells])]
    except fastexcel.FastExcelError as error:
        raise ValueError(
            "it is damaged, locked by a password, or not Excel's. Save it again as .xlsx or CSV."
        ) from error


def _parquet_grid(data: bytes) -> Grid:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return _arrow_grid(pq.read_table(pa.BufferReader(data)))
    except pa.ArrowException as error:
        raise ValueError(str(error)) from error


def _arrow_grid(table: "pa.Table") -> Grid:
    return [table.column_names, *(list(map(_text, row)) for row in records(table.to_batches()))]


def _json_grid(text: str) -> Grid:
    """Records in a list or one to a line, or columns of values by row, as pandas writes them."""
    text, values, at = text.replace("\r\n", "\n").replace("\r", "\n"), [], 0
    decoder, next_value = json.JSONDecoder(), re.compile(r"\S").search
    while found := next_value(text, at):
        try:
            value, at = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            raise ValueError(
                f"it is not JSON at line {error.lineno}, column {error.colno}. "
                "Look there for a comment, a missing quote or a comma too many."
            ) from error
        values += value if isinstance(value, list) else [value]
    if not all(isinstance(value, dict) for value in values):
        raise ValueError("it is not a list of records.")
    if len(values) == 1 and all(isinstance(column, dict) for column in values[0].values()):
        columns = values[0]
        rows = dict.fromkeys(row for column in columns.values() for row in column)
        values = [{name: column.get(row) for name, column in columns.items()} for row in rows]
    header = list(dict.fromkeys(column for record in values for column in record))
    return [header, *([_text(record.get(column)) for column in header] for record in values)]


def _text(value: Any) -> str:
    return "" if value is None or value != value else str(value)  # pandas has NaN for empty


def as_cell(value: Any) -> Any:
    """Text stays text when the CSV is opened in a spreadsheet."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def from_cell(text: str) -> str:
    return text[1:] if text[:1] == "'" and text[1:].startswith(FORMULA_STARTS) else text


def records(batches: "Iterable[pa.RecordBatch]") -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    """For people to edit: with the mark by which Excel knows UTF-8."""
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        map(as_cell, row) for row in rows
    )
    return text.getvalue().encode("utf-8-sig")


def write_csv(rows: "pa.RecordBatchReader", out: io.TextIOBase) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(as_cell, rows.schema.names))
    writer.writerows(map(as_cell, record) for record in records(rows))
