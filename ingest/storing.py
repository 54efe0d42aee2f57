"""New contents into the lake: workers parse and write, and one process commits."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import pyarrow as pa

from ..catalog.contents import Content, rows_of
from ..catalog.lake import DataFile, Lake, Snapshot
from ..catalog.purge import purged_audio
from ..catalog.recordings import AUDIO_FOLDER
from ..support.parallel import Workers

# Small batches keep every core busy on a small corpus; large ones keep a large lake's files few.
MIN_BATCH_BYTES, MAX_BATCH_BYTES = 6 << 20, 24 << 20
# What is slow to read counts as so many bytes more, to share out the work and show progress.
SLOW_BYTES = {"midi": 0, "sheet": 256 << 10, "recording": 1 << 20}
BATCHES_PER_COMMIT = 32  # what a killed run can lose

Reasons = dict[str, str | None]  # by piece id: why the content is no piece, or None if it is one


@dataclass(frozen=True)
class Written:
    file: DataFile
    reasons: Reasons


def store_contents(lake: Lake, contents: Iterable[Content], workers: Workers) -> Reasons:
    """Store those that the lake lacks. Gives the reasons of all that it then holds."""
    snapshot = lake.snapshot()
    reasons = _stored(snapshot, snapshot.file_names("contents"))
    known_files, pending, theirs = set(snapshot.file_names("contents")), [], {}

    def commit(snapshot: Snapshot) -> None:
        """Another ingest may have stored some of the same contents in the meantime."""
        new_files = set(snapshot.file_names("contents")) - known_files
        theirs.update(_stored(snapshot, new_files))
        pending[:] = [kept for written in pending if (kept := _without(lake, written, theirs))]
        known_files.update(new_files)
        if pending:
            snapshot.commit(
                "contents", [written.file for written in pending], {"command": "ingest"}
            )
        known_files.update(written.file.name for written in pending)
        pending.clear()

    try:
        for written in workers.map(partial(_write, lake), batches(contents, set(reasons))):
            reasons |= written.reasons
            pending.append(written)
            if len(pending) == BATCHES_PER_COMMIT:
                lake.update(commit)
        lake.update(commit)
    except Exception:
        # Files that count for nothing should not keep a full disk full.
        committed = set(lake.snapshot().file_names("contents"))
        for name in {written.file.name for written in pending} - committed:
            lake.store.delete(f"contents/{name}")
        raise
    return reasons


def audio_keeper(lake: Lake) -> Callable[[bytes], str]:
    """Stores an audio file under its SHA-256, unless it is there already or was purged."""
    purged = cache(lambda: purged_audio(lake.snapshot()))

    def keep(data: bytes) -> str:
        sha256 = hashlib.sha256(data).hexdigest()
        if not lake.store.exists(name := f"{AUDIO_FOLDER}/{sha256}") and sha256 not in purged():
            lake.store.write(name, data)
        return sha256

    return keep


def batches(contents: Iterable[Content], known: set[str]) -> Iterator[list[Content]]:
    batch, batch_bytes, total_bytes = [], 0, 0
    for content in contents:
        if content.piece_id not in known:
            known.add(content.piece_id)
            batch.append(content)
            batch_bytes += len(content.data) + SLOW_BYTES[content.kind]
            if batch_bytes >= min(max(MIN_BATCH_BYTES, total_bytes // 24), MAX_BATCH_BYTES):
                yield batch
                batch, batch_bytes, total_bytes = [], 0, total_bytes + batch_bytes
    if batch:
        yield batch


def _write(lake: Lake, batch: list[Content]) -> Written:
    rows = rows_of(batch, lake.store)
    return Written(lake.write("contents", rows), _reasons(rows))


def _reasons(rows: pa.Table) -> Reasons:
    return dict(zip(rows["piece_id"].to_pylist(), rows["reason"].to_pylist(), strict=True))


def _stored(snapshot: Snapshot, file_names: Iterable[str]) -> Reasons:
    reasons: Reasons = {}
    for name in file_names:
        reasons |= _reasons(snapshot.lake.read("contents", name, ["piece_id", "reason"]))
    return reasons


def _without(lake: Lake, written: Written, unwanted: Reasons) -> Written | None:
    keep = [piece_id not in unwanted for piece_id in written.reasons]
    if all(keep):
        return written
    rows = lake.read("contents", written.file.name).filter(keep)
    lake.store.delete(f"contents/{written.file.name}")
    return Written(lake.write("contents", rows), _reasons(rows)) if rows.num_rows else None
