"""A split for other tools: a table, a data card with Croissant metadata, or its files."""

import io
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..support.errors import NotelakeError
from ..support.output_folder import claim
from ..support.progress import progress
from ..support.store import Store, store_at, write_file
from ..support.tables import write_csv
from .audits import refuse_if_blocking, run_audits
from .data_card import card_files
from .families import up_to_date
from .lake import Lake, Snapshot, open_lake
from .piece_ids import id_bytes, places_of
from .queries import sql_files
from .recordings import AUDIO_FOLDER, parts_of
from .sheets import begins_as_score
from .splits import existing_version

FORMATS = ("csv", "parquet", "card", "midi")
AUDIO_SUFFIXES = {
    b"RIFF": ".wav",
    b"RF64": ".wav",
    b"fLaC": ".flac",
    b"OggS": ".ogg",
    b"FORM": ".aiff",
}


def export(
    lake: Lake | str | Path, out: str | Path, format: str | None = None, split: str = "main"
) -> int:
    """`out` is a file for a table, and a folder otherwise. Gives the number of pieces.

    The `format` is by default the suffix of `out`, or CSV if it has none.
    """
    format = (format or Path(out).suffix.removeprefix(".") or "csv").lower()
    if format not in FORMATS:
        raise NotelakeError(
            f"A split is exported as {' or '.join(FORMATS)}, not as {format}. Give --format."
        )
    snapshot = up_to_date(open_lake(lake))
    version = existing_version(snapshot, split)
    refuse_if_blocking(run_audits(snapshot, blocking_only=True), split)
    rows = snapshot.query(sql_files("queries")["split_export"], name=split, version=version)
    if format == "csv":
        write_file(out, _csv(rows))
    elif format == "parquet":
        pq.write_table(rows, buffer := io.BytesIO())
        write_file(out, buffer.getvalue())
    else:
        store, source = store_at(out), snapshot.lake.store.location
        job = {"kind": format, "lake": source, "split": split, "version": version}
        claim(store, job, overwrite=None)
        if format == "midi":
            rows = _write_originals(snapshot, rows, store)
        for name, data in card_files(snapshot, split, version, rows, _csv(rows)).items():
            store.write(name, data)
    return rows.num_rows


def _csv(rows: pa.Table) -> bytes:
    write_csv(rows.to_reader(), text := io.StringIO())
    return text.getvalue().encode()


def _suffix(data: bytes) -> str:
    return ".mxl" if data.startswith(b"PK") else ".musicxml" if begins_as_score(data) else ".mid"


def _write_recording(lake: Lake, manifest: bytes, store: Store, folder: str) -> None:
    for number, (role, sha256) in enumerate(parts_of(manifest), 1):
        audio = lake.store.read(f"{AUDIO_FOLDER}/{sha256}")
        store.write(f"{folder}/{role} {number}{AUDIO_SUFFIXES.get(audio[:4], '.mp3')}", audio)


def _write_originals(snapshot: Snapshot, rows: pa.Table, store: Store) -> pa.Table:
    """Files are named by id, since a source's own names must never reach the file system."""
    names = [f"{r['part']}/{r['piece_id']}" for r in rows.select(["part", "piece_id"]).to_pylist()]
    order = np.argsort(piece_ids := id_bytes(rows["piece_id"]))
    places = places_of(snapshot, piece_ids[order])[1]
    with progress("Writing files", len(names)) as advance:
        for name, theirs, ours in places.by_file(np.arange(len(names))):
            originals = snapshot.lake.read("contents", name, ["original"])["original"].take(theirs)
            for row, data in zip(order[ours], originals.to_pylist(), strict=True):
                if data.startswith(b"{"):  # a recording becomes a folder
                    _write_recording(snapshot.lake, data, store, names[row])
                else:
                    names[row] += _suffix(data)
                    store.write(names[row], data)
            advance(len(ours))
    return rows.rename_columns({"path": "source_path"}).add_column(0, "path", pa.array(names))
