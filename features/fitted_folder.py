"""What every small model that is fitted from a split has in common: its folder, terms and lineage."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..catalog.artifacts import register, split_checksum, terms_of
from ..catalog.audits import refuse_if_blocking, run_audits
from ..catalog.families import up_to_date
from ..catalog.lake import Lake, Snapshot, open_lake
from ..catalog.splits import existing_version
from ..support import provenance as origins
from ..support.output_folder import claim
from ..support.provenance import Provenance, digest, most_restricted
from ..support.store import Store, store_at

# Annotations and licenses can be corrected without any change to the split.
CORRECTIONS = """
    SELECT md5(string_agg(fact, '' ORDER BY fact)) FROM (
        SELECT piece_id, piece_id || sha256 AS fact FROM other_files
        UNION ALL SELECT piece_id, concat(piece_id, license, credit, license_tier) FROM files
    ) WHERE piece_id IN (SELECT piece_id FROM splits WHERE name = $name)
"""


@dataclass(frozen=True)
class Fit:
    files: dict[str, bytes]
    piece_ids: list[str]  # that it learned from
    details: dict[str, Any]
    parents: list[Provenance] = field(default_factory=list)


def fit_into(
    lake: Lake | str | Path,
    split: str,
    out: str | Path,
    kind: str,
    settings: dict[str, Any],
    overwrite: bool,
    fit: Callable[[Snapshot, int], Fit],
) -> tuple[str, Provenance]:
    """Call `fit` with the split's latest version, if the blocking audits pass and `out` does not
    hold its result already. Gives the folder's location and provenance."""
    lake = open_lake(lake)
    snapshot, store = up_to_date(lake), store_at(out)
    version = existing_version(snapshot, split)
    refuse_if_blocking(run_audits(snapshot, blocking_only=True), split)
    about = {"split": split, "split_version": version, **settings}
    about["split_checksum"] = split_checksum(snapshot, split, version)
    job = about | {
        "kind": kind,
        "annotations": snapshot.query(CORRECTIONS, name=split)[0][0].as_py(),
    }
    if store.list():  # a new folder is made only once there is something to put in it
        claim(store, job, overwrite)

    if not _is_whole(store):
        fitted = fit(snapshot, version)
        claim(store, job, overwrite)
        for name, data in fitted.files.items():
            store.write(name, data)
        used = pa.table({"piece_id": fitted.piece_ids})
        query = (
            "SELECT DISTINCT license_tier FROM piece_tiers SEMI JOIN used_pieces USING (piece_id)"
        )
        tier = most_restricted(snapshot.query(query, used_pieces=used)[0].to_pylist())
        checksums = {name: hashlib.sha256(data).hexdigest() for name, data in fitted.files.items()}
        details = about | {"checksums": checksums}
        own = Provenance(
            digest(details), kind, tier, lake.store.location, **terms_of(snapshot, used)
        )
        details |= fitted.details | {"piece_ids": fitted.piece_ids}
        # Last, since it marks the folder as finished.
        origins.write_provenance(store, origins.with_parents(own, fitted.parents, details))
    return store.location, register(lake, store.location)


def _is_whole(store: Store) -> bool:
    checksums = (
        origins.read_provenance(store).details["checksums"]
        if store.exists(origins.FILE_NAME)
        else {}
    )
    return bool(checksums) and all(store.sha256(name) == found for name, found in checksums.items())
