"""Recording shard sets, models and generations in the lake that they came from."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..support.errors import NotelakeError
from ..support.provenance import FILE_NAME, Provenance, digest, read_provenance
from ..support.store import store_at
from .lake import Lake, Snapshot, now, open_lake
from .piece_ids import PIECE_ID_LENGTH
from .queries import sql_files
from .readiness import with_true_tiers
from .schemas import SCHEMAS

OBLIGATIONS = ("attribution", "share-alike", "non-commercial", "no-derivatives")


@dataclass(frozen=True)
class Registered:
    outputs: dict[str, Provenance]  # by location
    refusals: list[str]  # why each of the others that were found is not recorded


def register(lake: Lake | str | Path, location: str | Path) -> Provenance:
    """Record the output at `location`: a folder, or a file with its provenance file beside it."""
    where = location_of(location)
    provenance = provenance_at(where)
    if refusals := open_lake(lake).update(lambda snapshot: _record(snapshot, {where: provenance})):
        raise NotelakeError(refusals[where])
    return provenance


def register_all(lake: Lake | str | Path, *locations: str | Path) -> Registered:
    """Record these outputs, and every output at any depth in those that are plain folders."""
    lake, found, refusals = open_lake(lake), {}, {}
    for location in map(location_of, locations):
        for where in list(_outputs_in(location)) or [location]:
            try:
                found[where] = provenance_at(where)
            except NotelakeError as error:
                if where == location:
                    raise
                refusals[where] = str(error)
    refusals |= lake.update(lambda snapshot: _record(snapshot, found))
    outputs = {where: made for where, made in found.items() if where not in refusals}
    if not outputs and refusals:
        raise NotelakeError("\n".join(refusals.values()))
    return Registered(outputs, list(refusals.values()))


def provenance_at(location: str) -> Provenance:
    path = Path(location)
    if "://" not in location and not path.exists():
        raise NotelakeError(f"{location} does not exist.")
    if not path.is_file():
        return read_provenance(store_at(location))
    if not path.with_name(name := f"{path.name}.{FILE_NAME}").exists():
        raise NotelakeError(
            f"{location} has no {name} beside it. For a run, shards or a song, give the folder."
        )
    return read_provenance(store_at(path.parent), name)


def _outputs_in(location: str) -> Iterator[str]:
    for folder, subfolders, names in os.walk(location):
        subfolders.sort()
        if FILE_NAME in names:
            subfolders.clear()
            yield folder
        else:
            described = (n for n in sorted(names) if os.path.exists(f"{folder}/{n}.{FILE_NAME}"))
            yield from (f"{folder}/{name}" for name in described)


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
    if "://" in str(output):
        return str(output).rstrip("/")
    return str(Path(output).expanduser().resolve())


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


def provenance_of_pieces(lake: Lake | str, hashes: Iterable[str]) -> dict[str, Provenance]:
    """By SHA-256, of those that the lake holds."""
    snapshot = with_true_tiers(open_lake(lake).snapshot())
    hash_of = {sha256[:PIECE_ID_LENGTH]: sha256 for sha256 in hashes}
    query = "SELECT piece_id, license_tier FROM piece_tiers SEMI JOIN asked_pieces USING (piece_id)"
    asked = pa.table({"piece_id": pa.array(hash_of, pa.string())})
    found = {}
    for row in snapshot.query(query, asked_pieces=asked).to_pylist():
        sha256, terms = hash_of[row["piece_id"]], terms_of(snapshot, pa.Table.from_pylist([row]))
        tier, location = row["license_tier"], snapshot.lake.store.location
        found[sha256] = Provenance(
            digest(sha256), "prompt", tier, location, **terms, details={"sha256": sha256}
        )
    return found


def blocked_among(lake: str, pieces: pa.Table) -> list[str]:
    query = (
        "SELECT piece_id FROM piece_tiers SEMI JOIN asked_pieces USING (piece_id) "
        "WHERE license_tier = 'blocked' ORDER BY piece_id"
    )
    return open_lake(lake).snapshot().query(query, asked_pieces=pieces)["piece_id"].to_pylist()


def _record(snapshot: Snapshot, made: Mapping[str, Provenance]) -> dict[str, str]:
    """`made` is by location. Gives, likewise, why any was refused."""
    known, present = known_artifacts(snapshot)
    rows, refusals = [], {}
    for location, provenance in made.items():
        if present.get(location) == provenance.artifact_id:
            continue
        if _is_of_another_lake(snapshot, provenance):
            refusals[location] = (
                f"{location} comes from another lake: this one lacks its split, or has other pieces "
                f"in it. Register it in {provenance.lake}."
            )
        else:
            rows += rows_for(snapshot, provenance, location, known)
    if rows:
        table = pa.Table.from_pylist(rows, SCHEMAS["artifact_log"])
        snapshot.append(
            "artifact_log", table, {"command": "register", "location": rows[0]["location"]}
        )
    return refusals


def known_artifacts(snapshot: Snapshot) -> tuple[set[str], dict[str, str]]:
    """The ids of all that were ever recorded, and of those that are present by their location."""
    rows = snapshot.query("SELECT artifact_id, location, is_present FROM artifacts").to_pylist()
    present = {r["location"]: r["artifact_id"] for r in rows if r["location"] and r["is_present"]}
    return {row["artifact_id"] for row in rows}, present


def rows_for(
    snapshot: Snapshot, provenance: Provenance, location: str, known: set[str]
) -> list[dict[str, Any]]:
    """Its row, and one without a location for each ancestor that is new to `known`, which grows."""
    rows = []
    for each in _ancestry(provenance):
        if each is provenance or each.artifact_id not in known:
            known.add(each.artifact_id)
            rows.append(_row(each, location if each is provenance else None))
            if _has_a_split(each) and not _has_our_split(snapshot, each):  # as shipped models do
                rows[-1] |= {"split_name": None, "split_version": None}
    return rows


def _ancestry(provenance: Provenance) -> Iterator[Provenance]:
    yield provenance
    for parent in provenance.parents:
        yield from _ancestry(parent)


def _is_of_another_lake(snapshot: Snapshot, provenance: Provenance) -> bool:
    """Whether it learnt from other lakes alone, and has no prompt that might be a piece of this one."""
    ancestry = list(_ancestry(provenance))
    splits = [each for each in ancestry if each.lake and _has_a_split(each)]
    if not splits or any(map(_given_files, ancestry)):
        return False
    return not any(_has_our_split(snapshot, each) for each in splits)


def _has_a_split(provenance: Provenance) -> bool:
    return "split_checksum" in provenance.details


def _has_our_split(snapshot: Snapshot, provenance: Provenance) -> bool:
    details = provenance.details
    ours = split_checksum(snapshot, details["split"], details["split_version"])
    return ours == details["split_checksum"]


def _given_files(provenance: Provenance) -> list[str]:
    """The SHA-256 of a prompt, or of each file that a song started from."""
    details = provenance.details
    return [details["sha256"]] if provenance.kind == "prompt" else details.get("given", [])


def _row(provenance: Provenance, location: str | None) -> dict[str, Any]:
    details, files = provenance.details, _given_files(provenance)
    return {
        "artifact_id": provenance.artifact_id,
        "kind": provenance.kind,
        "location": location,
        "license_tier": provenance.license_tier,
        "split_name": details.get("split"),
        "split_version": details.get("split_version"),
        "parent_ids": [parent.artifact_id for parent in provenance.parents],
        "piece_ids": details.get("piece_ids", []) + [sha256[:PIECE_ID_LENGTH] for sha256 in files],
        "provenance": json.dumps(asdict(provenance)),
        "recorded_at": now(),
    }
