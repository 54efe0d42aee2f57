"""Tables as people save them: CSV with any separator, Excel, JSON Lines, JSON or Parquet; and data frames."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from .errors import NotelakeError
from .text import decode

if TYPE_CHECKING:
    import pyarrow as pa

MAX_TITLE_ROWS = 30
SEPARATORS = ",\t;|"
# Spreadsheets run a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class NoHeader(NotelakeError):
    """The file is a table about something else."""


@runtime_checkable
class Frame(Protocol):
    """Of Polars, pandas, Arrow or DuckDB."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Table = str | Path | Frame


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
        return read_rows(Path(table).read_bytes(), str(table), key_columns)
    import pyarrow as pa

    return _rows([_grid(pa.table(table).to_pylist())], name_of(table), key_columns)


def read_rows(data: bytes, name: str, key_columns: Collection[str]) -> list[Row]:
    """The rows under the header, which is the first row to name one of `key_columns`."""
    return _rows(_readings(data, name), name, key_columns)


def _rows(
    grids: Iterable[Iterable[list[str]]], name: str, key_columns: Collection[str]
) -> list[Row]:
    try:
        for grid in grids:
            rows = enumerate(grid, 1)
            for _, cells in islice(rows, MAX_TITLE_ROWS):
                header = [column_name(cell) for cell in cells]
                if any(column in key_columns for column in header):
                    return list(_under(header, rows, name))
    except (csv.Error, ValueError) as error:
        raise NotelakeError(f"{name} cannot be read as a table: {error}") from error
    raise NoHeader(
        f"{name} has no header row with a column named {' or '.join(list(key_columns)[:3])}."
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
        pairs = zip(header, (cell.replace("\xa0", " ").strip() for cell in cells), strict=False)
        filled = {column: cell for column, cell in pairs if column and cell}
        if filled and any(column_name(cell) != column for column, cell in filled.items()):
            yield Row(number, filled)


def _readings(data: bytes, name: str) -> Iterator[Iterable[list[str]]]:
    """The ways in which the file might be a grid: its sheets, or its text cut at each separator."""
    suffix = name.rpartition(".")[2].lower()
    if suffix in ("xlsx", "xls", "ods"):
        yield from _sheets(data)
    elif suffix == "parquet":
        yield _grid(_parquet_records(data))
    elif suffix in ("json", "jsonl", "ndjson"):
        text = decode(data).strip()
        lines = (json.loads(line) for line in text.split("\n") if line.strip())
        yield _grid(json.loads(text) if text.startswith("[") else list(lines))
    else:
        text = decode(data)
        opening = text[:2000]
        for separator in sorted(SEPARATORS, key=opening.count, reverse=True):
            lines = io.StringIO(text, newline="")
            yield _checked(csv.reader(lines, delimiter=separator, skipinitialspace=True), separator)


def _checked(reader: Iterable[list[str]], separator: str) -> Iterator[list[str]]:
    """A quote that is never closed swallows the rows after it, which must not pass unnoticed."""
    for number, cells in enumerate(reader, 1):
        last = cells[-1] if cells else ""
        if last.endswith(("\n", "\r")) and (separator in last or len(last.splitlines()) > 2):
            raise ValueError(f"a quote in row {number} is never closed.")
        yield cells


def _sheets(data: bytes) -> Iterator[Iterable[list[str]]]:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        for sheet in book.sheet_names:
            cells = book.load_sheet(sheet, header_row=None, dtypes="string", eager=True)
            columns = (column.to_pylist() for column in cells.columns)
            yield [[cell or "" for cell in row] for row in zip(*columns, strict=True)]
    except fastexcel.FastExcelError as error:
        raise ValueError(str(error)) from error


def _parquet_records(data: bytes) -> list[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return pq.read_table(pa.BufferReader(data)).to_pylist()
    except pa.ArrowException as error:
        raise ValueError(str(error)) from error


def _grid(records: list[Any]) -> list[list[str]]:
    if not all(isinstance(record, dict) for record in records):
        raise ValueError("it is not a list of records.")
    header = list(dict.fromkeys(column for record in records for column in record))
    return [header, *([_text(record.get(column)) for column in header] for record in records)]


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
