"""A split into EPC shards.

Pieces are stored in the order of ingest and must come out shuffled, so there are two passes. Each
Parquet file is encoded into a spill file, in the final order; then each shard merges its stretch of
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
from ..catalog.contents import batch_from
from ..catalog.families import up_to_date
from ..catalog.lake import Lake, open_lake
from ..catalog.piece_ids import Places, id_bytes, places_of
from ..catalog.queries import sql_files
from ..catalog.schemas import BATCH_COLUMNS
from ..catalog.splits import existing_version, latest_version
from ..music.piece import starts_of
from ..support import provenance as origins
from ..support.errors import NotelakeError
from ..support.output_folder import claim
from ..support.parallel import Workers, in_threads, workers
from ..support.progress import progress
from ..support.provenance import PARTS, Provenance, digest, most_restricted, read_json, write_json
from ..support.store import Store, store_at
from .epc import contract as epc
from .epc.encoder import encode_batch
from .shard_format import END_OF_TAR, FORMAT, INDEX, MANIFEST, TOKENS_AT, sample

SPILL_FOLDER = ".spill"
# Enough shards for several readers, none of them tiny or too large to hold.
WANTED_SHARDS, MIN_SHARD_BYTES, MAX_SHARD_BYTES = 16, 4 << 20, 256 << 20
SPILL, AT, SIZE, N_STEPS, N_NOTES = range(5)  # what is known of each encoded sample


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
) -> WrittenShards:
    """Encode the split's latest version, if the blocking audits pass. `out` defaults to the lake."""
    lake = open_lake(lake)
    snapshot = up_to_date(lake, scheduler)
    version = existing_version(snapshot, split)
    refuse_if_blocking(run_audits(snapshot, blocking_only=True), split)
    seed = str(latest_version(snapshot, split)[1].seed)
    samples = snapshot.query(
        sql_files("queries")["shard_samples"], name=split, version=version, seed=seed
    )
    piece_ids = id_bytes(samples["piece_id"])
    tier = most_restricted(samples["license_tier"].unique().to_pylist())
    terms = terms_of(snapshot, samples.select(["piece_id"]))

    safe_name = "".join(c if c.isalnum() or c in "-_" else f"%{ord(c):x}" for c in split)
    store = store_at(out or f"{lake.store.location}/shards/{safe_name}-v{version}-epc")
    about = {
        "kind": "epc",
        "tokenizer_version": epc.VERSION,
        "split": split,
        "split_version": version,
    }
    about |= {"split_checksum": split_checksum(snapshot, split, version), "license_tier": tier}
    claim(store, about | {"seed": seed, "terms": digest(terms)}, overwrite)

    if not _is_whole(store):
        store.delete(MANIFEST)
        with workers(scheduler) as pool:
            encoded = _encode_all(lake, store, samples, places_of(snapshot, piece_ids)[1], pool)
            manifest = about | terms | _merge_all(store, samples, encoded, pool)
        store.delete(SPILL_FOLDER)
        checksums = {shard["name"]: shard["sha256"] for shard in manifest["shards"]}
        details = about | {"checksums": checksums | {INDEX: store.sha256(INDEX)}}
        made = Provenance(
            digest(details), "shards", tier, lake.store.location, **terms, details=details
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


def _encode_all(
    lake: Lake, store: Store, samples: pa.Table, places: Places, pool: Workers
) -> np.ndarray:
    tasks = places.by_file(np.argsort(samples["place"].to_numpy()))
    texts = samples.select(["piece_id", "about"])
    jobs = ((i, name, rows, texts.take(ours)) for i, (name, rows, ours) in enumerate(tasks))
    encoded = np.empty((len(samples), 5), np.int64)
    with progress("Encoding pieces", len(samples)) as advance:
        results = pool.map(partial(_encode_file, lake, store), jobs)
        for (_, _, ours), facts in zip(tasks, results, strict=True):
            encoded[ours] = facts
            advance(len(ours))
    return encoded


def _encode_file(
    lake: Lake, store: Store, job: tuple[int, str, np.ndarray, pa.Table]
) -> np.ndarray:
    spill, name, rows, texts = job
    encoded = encode_batch(batch_from(lake.read("contents", name, BATCH_COLUMNS)), rows)
    keys, abouts = (column.to_pylist() for column in texts.columns)
    n_notes = [np.count_nonzero(epc.is_note(tokens)) for tokens in encoded]
    # A piece of drums alone leaves nothing for a piano.
    members = [
        sample(key, tokens, about) if n else b""
        for key, tokens, about, n in zip(keys, encoded, abouts, n_notes, strict=True)
    ]
    store.write(f"{SPILL_FOLDER}/{spill}", b"".join(members))
    sizes = [len(member) for member in members]
    n_steps = [len(tokens) for tokens in encoded]
    return np.column_stack([[spill] * len(rows), starts_of(sizes)[:-1], sizes, n_steps, n_notes])


def _merge_all(
    store: Store, samples: pa.Table, encoded: np.ndarray, pool: Workers
) -> dict[str, Any]:
    """Write the tars and the index. Gives the manifest's counts and list of shards."""
    order = np.argsort(samples["place"].to_numpy())
    order = order[encoded[order, SIZE] > 0]
    if len(order) == 0:
        raise NotelakeError("Every piece of the split has only drums, and EPC describes a piano.")
    index = samples.select(["piece_id", "part", "quality_tier"]).take(order)
    n_drums_only, encoded, part_of = (
        len(samples) - len(order),
        encoded[order],
        index["part"].to_numpy(),
    )
    shard_bytes = np.clip(encoded[:, SIZE].sum() // WANTED_SHARDS, MIN_SHARD_BYTES, MAX_SHARD_BYTES)

    plans, parts = [], {}
    for part in PARTS:
        mine = encoded[part_of == part]
        parts[part] = _counts(mine)
        ends = np.cumsum(mine[:, SIZE])
        if len(mine):
            numbers = (ends - 1) * -(-ends[-1] // shard_bytes) // ends[-1]
            stretches = np.split(mine, np.flatnonzero(np.diff(numbers)) + 1)
            plans += [(f"{part}-{i:06}.tar", stretch) for i, stretch in enumerate(stretches)]
    shards = []
    with progress("Writing shards", len(plans)) as advance:
        for shard in pool.map(partial(_merge, store), plans):
            shards.append(shard)
            advance()

    names = np.repeat([name for name, _ in plans], [len(stretch) for _, stretch in plans])
    offsets = np.concatenate([starts_of(stretch[:, SIZE])[:-1] + TOKENS_AT for _, stretch in plans])
    more = {
        "shard": names,
        "offset": offsets,
        "n_steps": encoded[:, N_STEPS],
        "n_notes": encoded[:, N_NOTES],
    }
    for column, values in more.items():
        index = index.append_column(column, pa.array(values))
    buffer = io.BytesIO()
    pq.write_table(index.combine_chunks(), buffer)
    store.write(INDEX, buffer.getvalue())
    return {"parts": parts, "n_drums_only": n_drums_only, "shards": shards}


def _merge(store: Store, plan: tuple[str, np.ndarray]) -> dict[str, Any]:
    name, stretch = plan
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
    checksum = hashlib.sha256(tar).hexdigest()
    return {"name": name, "sha256": checksum, "size_bytes": len(tar), **_counts(stretch)}


def _counts(encoded: np.ndarray) -> dict[str, int]:
    n_steps, n_notes = encoded[:, [N_STEPS, N_NOTES]].sum(axis=0).tolist()
    return {"n_samples": len(encoded), "n_steps": n_steps, "n_notes": n_notes}
