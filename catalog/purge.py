"""Erasing content from every version of the lake. Hashes stay, so that it cannot come back."""

from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..support.output_folder import JOB_FILE
from ..support.progress import progress
from ..support.store import store_at
from .artifacts import register_deletion
from .lake import Lake, Snapshot
from .recordings import AUDIO_FOLDER
from .schemas import MUSIC_COLUMNS

PURGED = "purged"
TOMBSTONE = (
    *("piece_id", "sha256", "parser_version", "notes_hash", "minhash", "section_minhash"),
    *("n_texture_shingles", "n_melody_shingles", "kind", "audio_print"),
)
ERASED = {
    "contents": ["original"],
    "sidecar_log": ["bytes", "items"],
    "analysis_log": ["items"],
    "music_log": list(MUSIC_COLUMNS),
}


def purge_contents(lake: Lake, pieces: pa.Table, corpus: str | None) -> None:
    """Erase the pieces and their renders. A corpus also loses its refused files and its indexes.

    If it was cut short, it can be run again.
    """
    snapshot = lake.snapshot()
    pieces = snapshot.query(
        "FROM named UNION SELECT piece_id FROM renders WHERE rendered_from IN (FROM named)",
        named=pieces,
    )
    hashes = snapshot.query(
        "SELECT sha256 FROM file_log WHERE corpus = $corpus OR piece_id IN (FROM named) UNION "
        "SELECT sha256 FROM contents WHERE piece_id IN (FROM named) UNION "
        "SELECT sha256 FROM sidecar_log WHERE corpus = $corpus OR piece_id IN (FROM named)",
        named=pieces,
        corpus=corpus,
    )["sha256"].drop_null()
    for table in filter(lake.store.exists, ERASED):
        lake.update(partial(_rewrite, table=table, hashes=hashes))
        _delete_leftovers(lake, table, hashes)
    erased = purged_audio(lake.snapshot()) | set(pieces["piece_id"].to_pylist())
    for file in lake.store.list(AUDIO_FOLDER):  # separated stems are named after their piece
        if file.base_name.partition(".")[0] in erased:
            lake.store.delete(f"{AUDIO_FOLDER}/{file.base_name}")
    _delete_inner_shards(lake.snapshot(), pieces)


def purged_audio(snapshot: Snapshot) -> set[str]:
    """The SHA-256 of each purged file, unless a recording that remains has it too."""
    query = (
        "SELECT sha256 FROM file_log GROUP BY sha256 HAVING bool_and(coalesce("
        "piece_id IN (SELECT piece_id FROM contents WHERE reason = $purged), "
        "reason = $purged OR corpus IN (SELECT corpus FROM block_log WHERE is_purged), false))"
    )
    return set(snapshot.query(query, purged=PURGED)[0].to_pylist())


def _holds(lake: Lake, table: str, name: str, hashes: pa.ChunkedArray) -> np.ndarray:
    stored = lake.read(table, name, ["sha256"])["sha256"]
    among = pc.SetLookupOptions(hashes.combine_chunks())
    return pc.call_function("is_in", [stored], among).to_numpy()


def _rewrite(snapshot: Snapshot, table: str, hashes: pa.ChunkedArray) -> None:
    lake, names, written = snapshot.lake, snapshot.file_names(table), {}
    with progress(f"Purging {table}", len(names)) as advance:
        for name in names:
            if (doomed := _holds(lake, table, name, hashes)).any():
                rows = lake.read(table, name)
                gone = rows.filter(doomed)
                if any(gone[column].null_count < gone.num_rows for column in ERASED[table]):
                    parts = [rows.filter(~doomed), _remains(table, gone)]
                    rows = pa.concat_tables(parts, promote_options="default")
                    written[name] = lake.write(table, rows, successor_of=name)
            advance()
    if written:
        snapshot.commit(table, list(written.values()), {"command": "purge"}, remove=list(written))


def _remains(table: str, rows: pa.Table) -> pa.Table:
    if table != "contents":
        return rows.drop_columns(ERASED[table])
    stones = rows.select(TOMBSTONE).append_column("reason", pa.repeat(PURGED, rows.num_rows))
    return stones.append_column("trace", pa.repeat(b"", rows.num_rows))


def _delete_leftovers(lake: Lake, table: str, hashes: pa.ChunkedArray) -> None:
    """The files just replaced, and any that a killed run wrote and never committed."""
    names = {file.base_name for file in lake.store.list(table) if file.is_file}
    for name in names - set(lake.snapshot().file_names(table)):
        with suppress(FileNotFoundError):
            if not name.endswith(".parquet") or _holds(lake, table, name, hashes).any():
                lake.store.delete(f"{table}/{name}")


def _delete_inner_shards(snapshot: Snapshot, pieces: pa.Table) -> None:
    """Shards in the lake's own folder go too, unless they are known not to hold these pieces."""
    lake = snapshot.lake
    sets = snapshot.query(
        "SELECT location, bool_or(piece_id IN (FROM named)) AS is_affected FROM lineage "
        "WHERE kind = 'shards' AND is_present GROUP BY location",
        named=pieces,
    )
    is_affected = dict(zip(*sets.to_pydict().values(), strict=True))
    for folder in lake.store.list("shards"):
        location = f"{lake.store.location}/shards/{folder.base_name}"
        if (
            not folder.is_file
            and store_at(location).exists(JOB_FILE)
            and is_affected.get(location, True)
        ):
            lake.store.delete(f"shards/{folder.base_name}")
            if location in is_affected:
                register_deletion(lake, location)
