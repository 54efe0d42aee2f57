"""Recording a batch: its samples as artifacts, and a row for each with its measures."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from ..support.provenance import Provenance, digest
from .artifacts import known_artifacts, rows_for
from .lake import Lake, Snapshot, now
from .schemas import SCHEMAS

TABLE = "generation_log"


def record_batch(
    lake: Lake, location: str, rows: Sequence[dict[str, Any]], made: Mapping[str, Provenance]
) -> None:
    """`made` is by location. What an earlier batch left in that folder is recorded as deleted."""
    version = digest(rows)

    def record_rows(snapshot: Snapshot) -> None:
        query = f"SELECT arg_max(version, recorded_at) FROM {TABLE} WHERE batch = $location"
        if snapshot.query(query, location=location)[0][0].as_py() != version:
            stamp = {"batch": location, "version": version, "recorded_at": now()}
            table = pa.Table.from_pylist([row | stamp for row in rows], SCHEMAS[TABLE])
            snapshot.append(TABLE, table, {"command": "batch", "location": location})

    lake.update(lambda snapshot: _record_artifacts(snapshot, location, made))
    lake.update(record_rows)


def _record_artifacts(snapshot: Snapshot, location: str, made: Mapping[str, Provenance]) -> None:
    known, present = known_artifacts(snapshot)
    rows = []
    for where, each in made.items():
        if present.get(where) != each.artifact_id:
            rows += rows_for(snapshot, each, where, known)
    gone = [at for at in present if at.startswith(f"{location}/samples/") and at not in made]
    rows += [{"location": at, "recorded_at": now()} for at in gone]
    if rows:
        table = pa.Table.from_pylist(rows, SCHEMAS["artifact_log"])
        snapshot.append("artifact_log", table, {"command": "batch", "location": location})
