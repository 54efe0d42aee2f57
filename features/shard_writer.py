"""A split into shards.

Pieces are stored in the order of ingest and must come out shuffled, so there are two passes. Samples
are first encoded into spill files, each in the final order; then each shard merges its stretch of
every spill file. Neither pass holds more than one file's worth.
"""

import hashlib
import io
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..catalog.artifacts import register, split_checksum, terms_of
from ..catalog.audits import refuse_if_blocking, run_audits
from ..catalog.families import up_to_date
from ..catalog.lake import Lake, open_lake
from ..catalog.queries import sql_files
from ..catalog.splits import existing_version, latest_version
from ..music.piece import starts_of
from ..support import provenance as origins
from ..support.errors import NotelakeError
from ..support.output_folder import claim
from ..support.parallel import Workers, in_threads
from ..support.processes import python_workers
from ..support.progress import progress
from ..support.provenance import (
    PARTS,
    TIERS,
    Provenance,
    digest,
    most_restricted,
    read_json,
    write_json,
)
from ..support.store import Store, store_at
from .epc_samples import epc_job
from .shard_format import (
    AT,
    END_OF_TAR,
    FORMAT,
    INDEX,
    MANIFEST,
    SIZE,
    SPILL,
    SPILL_FOLDER,
    Encoded,
)

KINDS = {"epc": ["midi", "sheet"], "sag": ["mix", "stems"]}  # and the pieces that each is made from
KINDS["melody"] = ["midi", "sheet"]
KINDS["voice"] = KINDS["sag"]
# Enough shards for several readers, none of them tiny or too large to hold.
WANTED_SHARDS, MIN_SHARD_BYTES, MAX_SHARD_BYTES = 16, 4 << 20, 256 << 20


@dataclass(frozen=True)
class WrittenShards:
    location: str
    manifest: dict[str, Any]


def write_shards(
    lake: Lake | str | Path,
    split: str = "main",
    out: str | Path | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    kind: str = "epc",
    codec: str = "mel",
    separator: str = "htdemucs",
) -> WrittenShards:
    """Encode the split's latest version, if the blocking audits pass. `out` defaults to the lake.

    `codec` and `separator` are for the kind `sag`.
    """
    if kind not in KINDS:
        raise NotelakeError(f"Shards are of the kind {' or '.join(KINDS)}, not {kind}.")
    lake = open_lake(lake)
    snapshot = up_to_date(lake, scheduler)
    version = existing_version(snapshot, split)
    refuse_if_blocking(run_audits(snapshot, blocking_only=True), split)
    settings = latest_version(snapshot, split)[1]
    seed = str(settings.seed)
    query = sql_files("queries")["shard_samples"]
    pieces = snapshot.query(query, name=split, version=version, seed=seed, media=KINDS[kind])
    if kind == "epc":
        job = epc_job(snapshot, pieces, settings.max_tier)
    elif kind == "melody":
        from .melody.samples import melody_job

        job = melody_job(snapshot, pieces, scheduler)
    elif kind == "voice":
        from .voice.samples import voice_job

        job = voice_job(snapshot, pieces, seed)
    else:
        from .sag.samples import sag_job

        job = sag_job(snapshot, pieces, seed, codec, separator, scheduler)
    tiers = job.pieces["license_tier"].unique().to_pylist()
    tier = most_restricted([*tiers, *(parent.license_tier for parent in job.parents)])
    if TIERS.index(tier) > TIERS.index(settings.max_tier):
        names = " and ".join(parent.details["name"] for parent in job.parents)
        raise NotelakeError(
            f"The split {split} is limited to the tier {settings.max_tier}, and {names} would make its "
            f"shards {tier}. Give every recording beats, chords and sections, and use --codec mel; "
            "or raise the limit."
        )
    terms = {
        name: sorted(
            {*values, *(value for parent in job.parents for value in getattr(parent, name))}
        )
        for name, values in terms_of(snapshot, job.pieces.select(["piece_id"])).items()
    }

    safe_name = "".join(c if c.isalnum() or c in "-_" else f"%{ord(c):x}" for c in split)
    store = store_at(out or f"{lake.store.location}/shards/{safe_name}-v{version}-{kind}")
    about = {"kind": kind, **job.about, "split": split, "split_version": version}
    about |= {"split_checksum": split_checksum(snapshot, split, version), "license_tier": tier}
    if overwrite:
        store.delete(SPILL_FOLDER)
    claim(store, about | {"seed": seed, "terms": digest(terms)}, overwrite)

    if not _is_whole(store):
        store.delete(MANIFEST)
        with python_workers(scheduler, job.python_s) as pool:
            manifest = about | terms | _merge_all(store, job.encode(store, pool), pool)
        store.delete(SPILL_FOLDER)
        checksums = {shard["name"]: shard["sha256"] for shard in manifest["shards"]}
        details = about | job.details | {"checksums": checksums | {INDEX: store.sha256(INDEX)}}
        made = Provenance(
            digest(details),
            "shards",
            tier,
            lake.store.location,
            **terms,
            parents=job.parents,
            details=details,
        )
        origins.write_provenance(store, made)
        write_json(store, MANIFEST, FORMAT, manifest)  # last: it marks the folder as finished
    register(lake, store.location)
    return WrittenShards(store.location, read_json(store, MANIFEST, FORMAT, "a shard folder"))


def _is_whole(store: Store) -> bool:
    if not (store.exists(MANIFEST) and store.exists(origins.FILE_NAME)):
        return False
    checksums = origins.read_provenance(store).details["checksums"]
    return in_threads(store.sha256, checksums) == list(checksums.values())


def _merge_all(store: Store, encoded: Encoded, pool: Workers) -> dict[str, Any]:
    """Write the tars and the index. Gives the manifest's counts and list of shards."""
    index, places, part_of = encoded.index, encoded.places, encoded.index["part"].to_numpy()
    shard_bytes = np.clip(places[:, SIZE].sum() // WANTED_SHARDS, MIN_SHARD_BYTES, MAX_SHARD_BYTES)

    def counts(rows: np.ndarray) -> dict[str, int]:
        return {"n_samples": len(rows)} | {
            name: int(n[rows].sum()) for name, n in encoded.counts.items()
        }

    stretches: dict[str, np.ndarray] = {}
    for part in PARTS:
        if len(rows := np.flatnonzero(part_of == part)):
            ends = np.cumsum(places[rows, SIZE])
            numbers = (ends - 1) * -(-ends[-1] // shard_bytes) // ends[-1]
            for i, stretch in enumerate(np.split(rows, np.flatnonzero(np.diff(numbers)) + 1)):
                stretches[f"{part}-{i:06}.tar"] = stretch
    shards = []
    with progress("Writing shards", len(stretches)) as advance:
        jobs = ((name, places[rows]) for name, rows in stretches.items())
        for shard in pool.map(partial(_merge, store), jobs):
            shards.append(shard | counts(stretches[shard["name"]]))
            advance()

    offsets = [starts_of(places[rows, SIZE])[:-1] + encoded.data_at for rows in stretches.values()]
    names = np.repeat(list(stretches), [len(rows) for rows in stretches.values()])
    for column, values in (
        {"shard": names, "offset": np.concatenate(offsets)} | encoded.counts
    ).items():
        index = index.append_column(column, pa.array(values))
    pq.write_table(index.combine_chunks(), buffer := io.BytesIO())
    store.write(INDEX, buffer.getvalue())
    parts = {part: counts(np.flatnonzero(part_of == part)) for part in PARTS}
    return {"parts": parts, **encoded.remarks, "shards": shards}


def _merge(store: Store, job: tuple[str, np.ndarray]) -> dict[str, Any]:
    name, stretch = job
    views: list[Any] = [None] * len(stretch)
    for spill in np.unique(stretch[:, SPILL]).tolist():
        mine = np.flatnonzero(stretch[:, SPILL] == spill)
        starts = starts_of(stretch[mine, SIZE]).tolist()
        with store.open(f"{SPILL_FOLDER}/{spill}") as file:
            data = memoryview(file.read_at(starts[-1], stretch[mine[0], AT]))
        for i, place in enumerate(mine.tolist()):
            views[place] = data[starts[i] : starts[i + 1]]
    tar = b"".join([*views, END_OF_TAR])
    store.write(name, tar)
    return {"name": name, "sha256": hashlib.sha256(tar).hexdigest(), "size_bytes": len(tar)}
