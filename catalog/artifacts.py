"""Recording shard sets, models and generations in the lake that they came from."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..support.errors import NotelakeError
from ..support.provenance import FILE_NAME, Provenance, digest, read_provenance
from ..support.store import store_at
from .lake import Lake, Snapshot, now, open_lake
from .piece_ids import PIECE_ID_LENGTH
from .queries import sql_files

OBLIGATIONS = ("attribution", "share-alike", "non-commercial", "no-derivatives")


def register(lake: Lake | str | Path, location: str | Path) -> Provenance:
    """Record the output at `location`: a folder, or a file with its provenance file beside it."""
    if Path(location).is_file():
        path = Path(location).resolve()
        provenance = read_provenance(store_at(path.parent), f"{path.name}.{FILE_NAME}")
        where = str(path)
    else:
        store = store_at(location)
        provenance, where = read_provenance(store), store.location
    open_lake(lake).update(lambda snapshot: _record(snapshot, provenance, where))
    return provenance


def register_deletion(lake: Lake | str | Path, location: str | Path) -> None:
    """Record that an output is gone. Its lineage stays, and audits no longer look for it."""
    where = location_of(location)

    def record(snapshot: Snapshot) -> None:
        if not snapshot.query("SELECT 1 FROM artifacts WHERE location = $at", at=where).num_rows:
            raise NotelakeError(f"Nothing was registered at {where}. The view artifacts lists all.")
        if Path(where).exists():
            raise NotelakeError(f"{where} is still there. Delete it first.")
        note = {"command": "register", "deleted": where}
        snapshot.append("artifact_log", {"location": [where], "recorded_at": [now()]}, note)

    open_lake(lake).update(record)


def location_of(output: str | Path) -> str:
    return (
        str(output).rstrip("/")
        if "://" in str(output)
        else str(Path(output).expanduser().resolve())
    )


def split_checksum(snapshot: Snapshot, name: str, version: int) -> str | None:
    """Every lake has a version 1 of `main`; this tells them apart."""
    query = (
        "SELECT hex(bit_xor(md5_number(piece_id || part))) FROM split_log "
        "WHERE name = $name AND version = $version AND part != 'excluded'"
    )
    return snapshot.query(query, name=name, version=version)[0][0].as_py()


def terms_of(snapshot: Snapshot, pieces: pa.Table) -> dict[str, Any]:
    """The licenses, credits and obligations that come with these pieces."""
    rows = snapshot.query(sql_files("queries")["terms"], used_pieces=pieces).to_pylist()
    return {
        "licenses": sorted({row["license"] for row in rows} - {None}),
        "credits": sorted({row["credit"] for row in rows} - {None}),
        "obligations": sorted(duty for duty in OBLIGATIONS if any(row[duty] for row in rows)),
    }


def provenance_of_piece(lake: str, sha256: str) -> Provenance | None:
    snapshot, piece_id = open_lake(lake).snapshot(), sha256[:PIECE_ID_LENGTH]
    query = "SELECT piece_id, license_tier FROM piece_tiers WHERE piece_id = $piece_id"
    piece = snapshot.query(query, piece_id=piece_id)
    if piece.num_rows == 0:
        return None
    tier, details = piece["license_tier"][0].as_py(), {"sha256": sha256}
    return Provenance(
        digest(sha256), "prompt", tier, lake, **terms_of(snapshot, piece), details=details
    )


def blocked_among(lake: str, pieces: pa.Table) -> list[str]:
    query = (
        "SELECT piece_id FROM piece_tiers SEMI JOIN asked_pieces USING (piece_id) "
        "WHERE license_tier = 'blocked' ORDER BY piece_id"
    )
    return open_lake(lake).snapshot().query(query, asked_pieces=pieces)["piece_id"].to_pylist()


def _record(snapshot: Snapshot, provenance: Provenance, location: str) -> None:
    """What it was made from is recorded too, if that was never done, without a location."""
    known = snapshot.query("SELECT artifact_id, location, is_present FROM artifacts").to_pydict()
    if (provenance.artifact_id, location, True) in zip(*known.values(), strict=True):
        return
    made, waiting, seen = [provenance], list(provenance.parents), set(known["artifact_id"])
    while waiting:
        parent = waiting.pop()
        if parent.artifact_id not in seen:
            seen.add(parent.artifact_id)
            made.append(parent)
            waiting += parent.parents
    for details in (each.details for each in made if "split_checksum" in each.details):
        name, version = details["split"], details["split_version"]
        if split_checksum(snapshot, name, version) != details["split_checksum"]:
            raise NotelakeError(
                f"{location} comes from another lake: this one has no version {version} of the "
                f"split {name}, or has other pieces in it."
            )
    rows = [artifact_row(each, location if each is provenance else None) for each in made]
    columns = {column: [row[column] for row in rows] for column in rows[0]}
    snapshot.append("artifact_log", columns, {"command": "register", "location": location})


def artifact_row(provenance: Provenance, location: str | None) -> dict:
    return {
        "artifact_id": provenance.artifact_id,
        "kind": provenance.kind,
        "location": location,
        "license_tier": provenance.license_tier,
        "split_name": provenance.details.get("split"),
        "split_version": provenance.details.get("split_version"),
        "parent_ids": [parent.artifact_id for parent in provenance.parents],
        "piece_ids": [provenance.details["sha256"][:PIECE_ID_LENGTH]]
        if provenance.kind == "prompt"
        else provenance.details.get("piece_ids", []),
        "provenance": json.dumps(asdict(provenance)),
        "recorded_at": now(),
    }
