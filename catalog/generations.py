"""Recording a batch: its samples as artifacts, and a row for each with its measures."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from ..support.provenance import Provenance, digest
from .artifacts import artifact_row, split_checksum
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
    known = snapshot.query("SELECT artifact_id, location, is_present FROM artifacts").to_pylist()
    present = {row["location"]: row["artifact_id"] for row in known if row["is_present"]}
    new = {where: each for where, each in made.items() if present.get(where) != each.artifact_id}
    rows = [artifact_row(each, where) for where, each in new.items()]
    seen = {row["artifact_id"] for row in [*known, *rows]}
    waiting = [parent for each in new.values() for parent in each.parents]
    while waiting:
        if (parent := waiting.pop()).artifact_id not in seen:
            seen.add(parent.artifact_id)
            rows.append(artifact_row(parent, None) | _unless_foreign(snapshot, parent.details))
            waiting += parent.parents
    gone = [at for at in present if at and at.startswith(f"{location}/samples/") and at not in made]
    rows += [{"location": at, "recorded_at": now()} for at in gone]
    if rows:
        table = pa.Table.from_pylist(rows, SCHEMAS["artifact_log"])
        snapshot.append("artifact_log", table, {"command": "batch", "location": location})


def _unless_foreign(snapshot: Snapshot, details: dict[str, Any]) -> dict[str, None]:
    """A checkpoint from another lake can be compared here, but did not learn from this lake's split."""
    if "split_checksum" not in details:
        return {}
    ours = split_checksum(snapshot, details["split"], details["split_version"])
    return {} if ours == details["split_checksum"] else {"split_name": None, "split_version": None}
