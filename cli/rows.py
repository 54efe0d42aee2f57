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
from ..support.store import store_at
from ..support.tables import records, write_csv

MAX_TABLE_ROWS, MAX_CELL_WIDTH = 1000, 80
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")  # a terminal would act on them


def write_rows(rows: pa.RecordBatchReader, format: str, out: str | None) -> None:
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
            {"csv": write_csv, "json": _write_json, "table": _write_table}[format](rows, text)
        finally:
            text.detach().flush()


def print_table(rows: pa.RecordBatchReader, most: int) -> None:
    from rich.cells import cell_len, set_cell_size

    shown = list(islice(records(rows), most + 1))
    grid = [[_shown(value) for value in row] for row in (rows.schema.names, *shown[:most])]
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    is_number = [pa.types.is_primitive(t) or pa.types.is_decimal(t) for t in rows.schema.types]
    for row in grid:
        cells = zip(row, widths, is_number, strict=True)
        print(
            "  ".join(
                c.rjust(w) if right else set_cell_size(c, w) for c, w, right in cells
            ).rstrip()
        )
    if len(shown) > most:
        print(f"(the first {most:,} rows)")


@contextmanager
def _destination(out: str | None) -> Iterator[IO[bytes]]:
    if out is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
    else:
        with store_at(Path(out).parent).create(Path(out).name) as file:
            yield file


def _write_table(rows: pa.RecordBatchReader, out: io.TextIOBase) -> None:
    with redirect_stdout(out):  # type: ignore[type-var]
        print_table(rows, MAX_TABLE_ROWS)


def _write_json(rows: pa.RecordBatchReader, out: io.TextIOBase) -> None:
    out.write("[")
    for i, record in enumerate(records(rows)):
        finite = (None if isinstance(v, float) and not math.isfinite(v) else v for v in record)
        row = dict(zip(rows.schema.names, finite, strict=True))
        out.write(",\n" * (i > 0) + json.dumps(row, ensure_ascii=False, default=_as_json))
    out.write("]\n")


def _as_json(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _shown(value: Any) -> str:
    text = "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
    text = CONTROL_CHARACTERS.sub(" ", text)
    kept = MAX_CELL_WIDTH // 2  # from both ends, since a path's name comes last
    return text if len(text) <= MAX_CELL_WIDTH else f"{text[: kept - 1]}…{text[-kept:]}"
