"""Delta's log entries, read directly: `DeltaTable.history` finds nothing under a path with # or ?."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pyarrow as pa

from ..support.store import Store
from .schemas import SCHEMAS

NOTE_KEY = "notelake"


@dataclass(frozen=True)
class Commit:
    time_ms: int
    note: str | None  # JSON; another engine's commit has none
    removed: list[str]


def read_commit(store: Store, table: str, version: int) -> Commit:
    lines = store.read(f"{table}/_delta_log/{version:020}.json").splitlines()
    actions = [json.loads(line) for line in lines]
    # The protocol makes commitInfo optional.
    info = next((action["commitInfo"] for action in actions if "commitInfo" in action), {})
    removed = [action["remove"]["path"] for action in actions if "remove" in action]
    return Commit(info.get("timestamp", 0), info.get(NOTE_KEY), removed)


def commits_of(store: Store, table: str, last_version: int) -> Iterator[Commit]:
    """Their times never go back, although the clocks of two writers may differ."""
    time_ms = 0
    for version in range(last_version + 1):
        commit = read_commit(store, table, version)
        time_ms = max(time_ms, commit.time_ms)
        yield Commit(time_ms, commit.note, commit.removed)


def history_of(store: Store, last_versions: Mapping[str, int]) -> pa.Table:
    """Every commit to every table, in order. A commit's place in it is the lake's version."""
    tables = list(SCHEMAS)
    commits = sorted(
        (commit.time_ms, tables.index(table), version, commit.note)
        for table, last_version in last_versions.items()
        for version, commit in enumerate(commits_of(store, table, last_version))
    )
    return pa.table(
        {
            "version": pa.array(range(1, len(commits) + 1), pa.int32()),
            "committed_at": pa.array([c[0] for c in commits], pa.timestamp("ms", "UTC")),
            "table_name": pa.array([tables[c[1]] for c in commits], pa.string()),
            "table_version": pa.array([c[2] for c in commits], pa.int32()),
            "note": pa.array([c[3] for c in commits], pa.string()),
        }
    )
