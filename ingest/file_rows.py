"""The rows that say which files a source held. Only what is new or changed is added."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from ..catalog.lake import Snapshot, now
from ..catalog.schemas import DECLARED, SCHEMAS
from ..music.midi_reader import PARSER_VERSION
from ..support.errors import NotelakeError
from .describe import Description
from .scan import Scan
from .storing import Reasons

MAX_KEPT_BYTES = 8 << 20  # of an annotation or an index
ROWS_PER_BATCH = 50_000


@dataclass(frozen=True)
class Described:
    """A source, read to its end."""

    corpus: str
    source: str
    scan: Scan
    descriptions: dict[str, Description]
    sidecars: list[dict[str, Any]]


def sidecar_rows(scan: Scan) -> list[dict[str, Any]]:
    """A row for each file that is not music, and for labels inside one that is.

    Only files with a role are read.
    """
    listing, rows = scan.listing, []
    piece_ids = {file.path: file.content_id for file in scan.files}
    for path, member in listing.others.items():
        role, piece_path = listing.roles.get(path, (None, None))
        row = {"path": path, "size_bytes": member.size_bytes, "role": role, "sha256": None}
        row["piece_id"] = piece_ids.get(piece_path or "")
        try:
            data = listing.read(path) if role else None
        except NotelakeError as error:
            listing.notices.append(str(error))
            continue
        if data is not None:
            row["sha256"] = hashlib.sha256(data).hexdigest()
            row["bytes"] = data if len(data) <= MAX_KEPT_BYTES else None
            row["items"] = listing.labels.get(path)
        rows.append(row)
    for (path, kind), labels in listing.inner_labels.items():
        row = {"path": f"{path}#{kind}", "size_bytes": 0, "role": kind, "items": labels}
        sha256 = hashlib.sha256(repr(labels).encode()).hexdigest()  # they may come from a table
        rows.append(row | {"piece_id": piece_ids[path], "sha256": sha256})
    return rows


def new_sidecars(snapshot: Snapshot, source: Described, run_id: str) -> pa.Table:
    key = ("path", "piece_id", "sha256", "size_bytes")
    query = f"SELECT {', '.join(key)} FROM other_files WHERE corpus = $corpus"
    known = {tuple(row.values()) for row in _earlier(snapshot, "sidecar_log", query, source)}
    stamp = {"corpus": source.corpus, "run_id": run_id, "recorded_at": now()}
    rows = [row for row in source.sidecars if tuple(row[name] for name in key) not in known]
    return _table("sidecar_log", rows, stamp)


def new_files(snapshot: Snapshot, source: Described, reasons: Reasons, run_id: str) -> pa.Table:
    columns = ", ".join(("file_id", "revision", "correction", *DECLARED))
    query = f"SELECT {columns} FROM files WHERE corpus = $corpus"
    earlier = _earlier(snapshot, "file_log", query, source)
    by_id = {row["file_id"]: row for row in earlier}
    stamp = {"corpus": source.corpus, "source": source.source, "run_id": run_id}
    stamp |= {"parser_version": PARSER_VERSION, "recorded_at": now()}
    rows, tables = [], []
    for file in {(file.path, file.sha256): file for file in source.scan.files}.values():
        # A stem that joins another recording is another file, as one whose bytes changed is.
        name = f"{source.corpus}\0{file.path}\0{file.sha256}{file.recording_sha256 or ''}".encode()
        file_id = int.from_bytes(hashlib.sha256(name).digest()[:8], signed=True)
        description, before = source.descriptions[file.path], by_id.get(file_id)
        kept = {fact: before[fact] for fact in DECLARED if before[fact]} if before else {}
        row: dict[str, Any] = description.usual | kept | description.stated
        if before and before["correction"]:  # or the mistaken table would undo it on every run
            row |= {fact: before[fact] for fact in ("license", "rights", "correction")}
        if before and all((row.get(fact) or None) == (before[fact] or None) for fact in DECLARED):
            continue
        content_id = file.content_id
        reason = reasons[content_id] if content_id else file.reason
        row.update(path=file.path, sha256=file.sha256, size_bytes=file.size_bytes, reason=reason)
        row.update(piece_id=None if reason else content_id, layout=description.layout)
        row.update(file_id=file_id, revision=before["revision"] + 1 if before else 1)
        rows.append(row)
        if len(rows) == ROWS_PER_BATCH:
            tables.append(_table("file_log", rows, stamp))
            rows = []
    return pa.concat_tables([*tables, _table("file_log", rows, stamp)])


def _earlier(
    snapshot: Snapshot, table: str, query: str, source: Described
) -> Iterator[dict[str, Any]]:
    if table in snapshot.tables:
        for batch in snapshot.query(query, corpus=source.corpus).to_batches(ROWS_PER_BATCH):
            yield from batch.to_pylist()


def _table(name: str, rows: list[dict[str, Any]], stamp: dict[str, Any]) -> pa.Table:
    columns = [
        pa.repeat(pa.scalar(stamp[field.name], field.type), len(rows))
        if field.name in stamp
        else pa.array([row.get(field.name) for row in rows], field.type)
        for field in SCHEMAS[name]
    ]
    return pa.table(columns, schema=SCHEMAS[name])
