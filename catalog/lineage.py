"""From a source file to all that was made from it, and back."""

from pathlib import Path

import pyarrow as pa

from .artifacts import location_of
from .lake import Lake, Snapshot, open_lake
from .lookup import find_piece
from .queries import sql_files


def lineage(lake: Lake | str | Path, target: str | Path) -> pa.Table:
    """For an output, its source files. For a source file or piece, its splits and outputs."""
    snapshot = open_lake(lake).snapshot()
    artifact = snapshot.query(
        "SELECT artifact_id FROM artifacts WHERE location = $location OR artifact_id = $id "
        "ORDER BY recorded_at DESC",
        location=location_of(target).removesuffix("/model.safetensors"),
        id=str(target),
    )
    if artifact.num_rows:
        return snapshot.query(sql_files("queries")["sources_of"], id=artifact[0][0].as_py())
    return made_from(snapshot, pa.table({"piece_id": [find_piece(snapshot, target)]}))


def made_from(snapshot: Snapshot, pieces: pa.Table) -> pa.Table:
    return snapshot.query(sql_files("queries")["made_from"], asked_pieces=pieces)
