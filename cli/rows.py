"""Query results on the terminal, or as CSV, JSON or Parquet."""

import io
import json
import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from ..support.errors import NotelakeError
from ..support.store import folder_and_name
from ..support.tables import records, write_csv

MAX_TABLE_ROWS, MAX_CELL_WIDTH = 1000, 80
FORMATS_BY_SUFFIX = {
    ".csv": "csv",
    ".json": "json",
    ".parquet": "parquet",
    ".txt": "table",
    "": "table",
}
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")  # a terminal would act on them


def write_findings(rows: pa.Table, format: str, out: str | None) -> None:
    """The terminal gets no empty table, but a program gets its header."""
    if rows.num_rows or out or format != "table":
        write_rows(rows.to_reader(), format, out)


def write_rows(
    rows: pa.RecordBatchReader, format: str, out: str | None, widest: int | None = None
) -> None:
    """A `table` for a file named .csv, .json or .parquet is written as that. It cuts cells to `widest`."""
    if format == "table" and out:
        format = _format_of(out)
    if format == "parquet" and out is None and sys.stdout.isatty():
        raise NotelakeError("Parquet is not text. Give --out FILE, or redirect the output.")
    with _destination(out) as file:
        if format == "parquet":
            import pyarrow.parquet as pq

            with pq.ParquetWriter(file, rows.schema) as writer:
                for batch in rows:
                    writer.write(batch)
            return
        text = io.TextIOWrapper(file, "utf-8", newline="")  # type: ignore[type-var]
        try:
            if format == "table":
                with redirect_stdout(text):
                    print_table(rows, MAX_TABLE_ROWS, widest)
            else:
                {"csv": write_csv, "json": _write_json}[format](_for_text(rows), text)
        except OverflowError as error:
            raise NotelakeError(f"A date cannot be shown: {error}. Cast it to VARCHAR.") from error
        finally:
            text.detach().flush()


def print_table(rows: pa.RecordBatchReader, most: int, widest: int | None = MAX_CELL_WIDTH) -> None:
    from rich.cells import cell_len, set_cell_size

    shown = list(islice(records(_for_text(rows)), most + 1))
    grid = [[_shown(value, widest) for value in row] for row in (rows.schema.names, *shown[:most])]
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    is_number = [pa.types.is_primitive(t) or pa.types.is_decimal(t) for t in rows.schema.types]
    for row in grid:
        cells = zip(row, widths, is_number, strict=True)
        padded = (c.rjust(width) if right else set_cell_size(c, width) for c, width, right in cells)
        print("  ".join(padded).rstrip())
    if len(shown) > most:
        hint = "; --format csv gives all" * (most == MAX_TABLE_ROWS)
        print(f"(the first {most:,} rows{hint})")


@contextmanager
def _destination(out: str | None) -> Iterator[IO[bytes]]:
    if out is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
    else:
        folder, name = folder_and_name(out)
        with folder.create(name) as file:
            yield file


def _format_of(out: str) -> str:
    suffix = Path(out).suffix.lower()
    if suffix not in FORMATS_BY_SUFFIX:
        raise NotelakeError(f"Give --format, or end {out} in .csv, .json, .parquet or .txt.")
    return FORMATS_BY_SUFFIX[suffix]


def _for_text(rows: pa.RecordBatchReader) -> pa.RecordBatchReader:
    """Bytes become hexadecimal, and a 32-bit 0.1 does not become 0.10000000149."""

    def plain(column: pa.Array) -> pa.Array:
        if pa.types.is_float32(column.type):
            return column.cast(pa.string()).cast(pa.float64())
        if pa.types.is_binary(column.type):
            return pa.array(
                [None if v is None else v.hex() for v in column.to_pylist()], pa.string()
            )
        return column

    schema = pa.schema([(f.name, plain(pa.nulls(0, f.type)).type) for f in rows.schema])
    batches = (pa.record_batch([*map(plain, batch.columns)], schema=schema) for batch in rows)
    return pa.RecordBatchReader.from_batches(schema, batches)


def _write_json(rows: pa.RecordBatchReader, out: io.TextIOBase) -> None:
    names = rows.schema.names
    if twice := {name for name in names if names.count(name) > 1}:
        raise NotelakeError(
            f"Two columns are named {min(twice)}, and JSON keeps one. Rename it with AS."
        )
    out.write("[")
    for i, record in enumerate(records(rows)):
        row = _finite(dict(zip(names, record, strict=True)))
        out.write(",\n" * (i > 0) + json.dumps(row, ensure_ascii=False, default=_as_json))
    out.write("]\n")


def _finite(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _as_json(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _shown(value: Any, widest: int | None) -> str:
    text = "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
    text = CONTROL_CHARACTERS.sub(" ", text)
    if widest is None or len(text) <= widest:
        return text
    return f"{text[: widest // 2 - 1]}…{text[-widest // 2 :]}"  # a path's name comes last
