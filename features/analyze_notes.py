"""The analysis of the lake's MIDI files and lead sheets: a task for each Parquet file of contents."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..catalog.contents import PIECE_COLUMNS, pieces_from
from ..catalog.lake import DataFile, Lake, Snapshot, now
from ..catalog.piece_ids import id_bytes, places_of, rows_in
from ..catalog.queries import sql_files
from ..catalog.schemas import SCHEMAS
from ..music.chords import parse_chord
from ..music.keys import parse_key
from ..support.errors import NotelakeError
from ..support.processes import python_workers
from ..support.progress import progress
from .analysis.analyzer import keep_analyzer, load_analyzer
from .analysis.results import Beats, Chords, Keys, Phrases
from .analysis.stored import Row, row_of
from .analysis.whole import VERSION, Given, analyze_piece

TABLE = "music_log"
FILES_PER_COMMIT = 16  # what a killed run can lose
SECONDS_PER_PIECE = 0.015

_chord, _key = cache(parse_chord), cache(parse_key)


def analyze_notes(
    snapshot: Snapshot, analyzer: str | Path | None, scheduler: str | None
) -> tuple[int, int]:
    """Pieces that are new, or have new annotations or another analyser. Gives how many pieces there
    are, and how many were analysed."""
    lake, made_by = snapshot.lake, load_analyzer(analyzer).provenance
    queries = sql_files("queries")
    pieces = snapshot.query(queries["notes_to_analyze"], stamp=f"{VERSION}/{made_by.artifact_id}")
    due = pieces.filter(pieces["is_due"])
    if not due.num_rows:
        return pieces.num_rows, 0
    keep_analyzer(load_analyzer(analyzer), lake.store)
    given = snapshot.query(queries["given_labels"], asked_pieces=due.filter(due["is_annotated"]))
    piece_ids = id_bytes(due["piece_id"])
    given_rows = np.full(len(due), -1)
    given_rows[rows_in(piece_ids, given["piece_id"])] = np.arange(len(given))
    tasks = places_of(snapshot, piece_ids)[1].by_file(np.arange(len(due)))
    jobs = (
        (
            name,
            rows,
            due.take(ours),
            given.take(pa.array(given_rows[ours], mask=given_rows[ours] < 0)),
        )
        for name, rows, ours in tasks
    )

    pending: list[DataFile] = []
    with (
        python_workers(scheduler, SECONDS_PER_PIECE * len(due)) as pool,
        progress("Analysing pieces", len(due)) as advance,
    ):
        for n, written in enumerate(pool.map(partial(_analyze_file, lake, analyzer), jobs), 1):
            pending.append(written)
            advance(written.n_rows)
            if len(pending) == FILES_PER_COMMIT or n == len(tasks):
                lake.update(lambda latest: latest.commit(TABLE, pending, {"command": "analyze"}))
                pending.clear()
    return pieces.num_rows, len(due)


def rows_from(table: pa.Table) -> Iterator[Row]:
    """Lists of numbers come as NumPy arrays, without a copy."""
    columns: dict[str, Any] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        whole = column.combine_chunks()
        if pa.types.is_list(whole.type):
            values, offsets = whole.values.to_numpy(zero_copy_only=False), whole.offsets.to_numpy()
            columns[name] = np.split(values[: offsets[-1]], offsets[:-1])[1:]
        else:
            columns[name] = whole.to_pylist()
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _analyze_file(
    lake: Lake, analyzer_name: str | Path | None, job: tuple[str, np.ndarray, pa.Table, pa.Table]
) -> DataFile:
    name, rows, due, given = job
    analyzer = load_analyzer(analyzer_name)
    pieces = pieces_from(lake.read("contents", name, PIECE_COLUMNS).take(rows))
    found = [
        row_of(analyze_piece(piece, _given(labels, piece.seconds), analyzer))
        for piece, labels in zip(pieces, rows_from(given), strict=True)
    ]
    columns = {name: due[name] for name in ("piece_id", "sha256", "inputs")}
    stamp = {"analyzer_id": analyzer.provenance.artifact_id, "recorded_at": now()}
    for field in SCHEMAS[TABLE]:
        if field.name in stamp:
            columns[field.name] = pa.repeat(pa.scalar(stamp[field.name], field.type), len(found))
        elif field.name not in columns:
            columns[field.name] = _column([row[field.name] for row in found], field.type)
    return lake.write(TABLE, columns)


def _column(values: list[Any], kind: pa.DataType) -> pa.Array:
    if not pa.types.is_list(kind) or pa.types.is_string(kind.value_type):
        return pa.array(values, kind)
    offsets = np.cumsum([0, *map(len, values)], dtype=np.int32)
    return pa.ListArray.from_arrays(
        offsets, pa.array(np.concatenate(values)).cast(kind.value_type, safe=False)
    )


def _given(row: Row, seconds: float) -> Given:
    """Labels that cannot be understood are passed over, and found from the notes."""

    def spans(kind: str, parse: Callable[[str], Any]) -> Any:
        try:
            parsed = list(map(parse, row[f"{kind}_text"]))
        except NotelakeError:
            return None
        if not parsed:
            return None
        start_s, end_s = row[f"{kind}_start_s"], row[f"{kind}_end_s"]
        end_s = np.minimum(end_s, np.append(start_s[1:], np.inf)).clip(max=seconds)
        end_s = np.maximum(start_s, end_s)
        return start_s, end_s, parsed, np.ones(len(parsed)), row[f"{kind}_source"]

    beats_s, sure = row["beats_time_s"], np.ones(len(row["beats_time_s"]))
    chords, keys, phrases = spans("chords", _chord), spans("keys", _key), spans("phrases", str)
    return Given(
        Beats(beats_s, row["beats_is_downbeat"].astype(bool), sure, sure, row["beats_source"])
        if len(beats_s) > 1
        else None,
        chords and Chords(*chords),
        keys and Keys(*keys),
        phrases and Phrases(*phrases[:3]),
    )
