"""Deleting the files that a lake no longer needs.

Delta's own vacuum would add commits, which count as changes here, and would drop lifted blocks.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pyarrow.fs import FileInfo

from ..support.errors import NotelakeError
from ..support.store import UNFINISHED
from .delta_log import commits_of
from .lake import Lake, Snapshot, open_lake
from .recordings import AUDIO_FOLDER
from .schemas import SCHEMAS

KEEP_DAYS = 7.0
MS_PER_DAY = 86_400_000


@dataclass(frozen=True)
class Vacuumed:
    n_files: int
    size_bytes: int
    n_too_young: int  # unneeded as far as can be told, but a running command may still use them


def vacuum(lake: Lake | str | Path, keep_days: float = KEEP_DAYS) -> Vacuumed:
    """Delete what killed runs left and the families that were replaced, once `keep_days` old.

    It is safe beside any reader or writer that has run for less than that.
    """
    if not keep_days >= 0:
        raise NotelakeError(f"--keep-days is a number of days from 0 up, not {keep_days}.")
    snapshot = open_lake(lake).snapshot()
    cutoff_ms = time.time() * 1000 - keep_days * MS_PER_DAY
    unneeded = list(_unneeded(snapshot))
    old = [file for file, since_ms in unneeded if since_ms <= cutoff_ms]
    for file in old:
        snapshot.lake.store.delete(file.path.removeprefix(f"{snapshot.lake.store.root}/"))
    return Vacuumed(len(old), sum(file.size for file in old), len(unneeded) - len(old))


def _unneeded(snapshot: Snapshot) -> Iterator[tuple[FileInfo, float]]:
    """Each file that the snapshot does not use, and when it was written or, if later, replaced."""
    store = snapshot.lake.store
    for table in (*SCHEMAS, AUDIO_FOLDER):
        commits = commits_of(store, table, snapshot.version(table))
        removed_ms = {name: commit.time_ms for commit in commits for name in commit.removed}
        needed = set(snapshot.file_names(table))
        if table == "block_log":  # its earlier versions are the only record of a lifted block
            needed |= set(removed_ms)
        for file in store.list(table):
            name = file.base_name
            if UNFINISHED.fullmatch(name) or (name.endswith(".parquet") and name not in needed):
                yield file, max(file.mtime_ns / 1e6, removed_ms.get(name, 0))
