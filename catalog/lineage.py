"""From a source file to all that was made from it, and back."""

import os
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from ..support.errors import NotelakeError
from ..support.provenance import Provenance
from .artifacts import location_of, provenance_at
from .lake import Lake, Snapshot, open_lake
from .lookup import find_piece
from .queries import sql_files
from .readiness import with_true_tiers


def lineage(lake: Lake | str | Path, target: str | Path) -> pa.Table:
    """For an output, its source files. For a source file or piece, its splits and outputs."""
    snapshot = with_true_tiers(open_lake(lake).snapshot())
    location = location_of(target)
    made = _provenance_of(location)
    artifact = snapshot.query(
        "SELECT artifact_id FROM artifacts WHERE artifact_id = $id OR location = $location "
        "ORDER BY recorded_at DESC",
        id=made.artifact_id if made else str(target),
        location=None if made else location,
    )
    if artifact.num_rows:
        return snapshot.query(sql_files("queries")["sources_of"], id=artifact[0][0].as_py())
    try:
        piece_id = find_piece(snapshot, target)
    except NotelakeError:
        if made is None:
            raise
        raise NotelakeError(
            f"The lake has not been told of {target}. Run `notelake register` on it first."
        ) from None
    return made_from(snapshot, pa.table({"piece_id": [piece_id]}))


def _provenance_of(location: str) -> Provenance | None:
    """Its own record knows an output after a move, too. A run's or a song's file has its folder's."""
    folder = [str(Path(location).parent)] if os.path.isfile(location) else []
    for where in (location, *folder):
        with suppress(NotelakeError, OSError):
            return provenance_at(where)
    return None


def bound_to(snapshot: Snapshot, pieces: pa.Table) -> pa.Table:
    """The pieces with their copies, excerpts and renders. `held_as` says which each is."""
    return snapshot.query(sql_files("queries")["bound_pieces"], asked_pieces=pieces)


def made_from(snapshot: Snapshot, pieces: pa.Table) -> pa.Table:
    bound = bound_to(snapshot, pieces)
    return snapshot.query(sql_files("queries")["made_from"], bound_pieces=bound)
