"""A lake: Delta tables in one folder, read through snapshots and changed through commits.

Delta commits one table at a time. So a stage first commits the rows that others refer to, and last
the table through which the views reach them; a snapshot opens the tables in the opposite order.
"""

import json
import random
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, Schema
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from deltalake.transaction import (
    AddAction,
    CommitProperties,
    PostCommitHookProperties,
    RemoveAction,
    create_table_with_add_actions,
)

from ..support.errors import NotelakeError
from ..support.provenance import read_json, write_json
from ..support.store import Store, store_at
from ..support.tables import Frame
from .delta_log import NOTE_KEY, history_of, read_commit
from .readiness import with_true_tiers
from .schemas import SCHEMAS, parquet_options

if TYPE_CHECKING:
    from .queries import Queries

FORMAT = 1
MARKER = "lake.json"
MAX_ATTEMPTS = 12
LAKE_FIRST = "The lake is the first argument."

Result = TypeVar("Result")
Rows = pa.Table | dict[str, Any]


class Conflict(Exception):
    """Another writer changed the table after the snapshot that a commit was checked against."""


@dataclass(frozen=True)
class DataFile:
    """Parquet written into a table's folder. It counts for nothing until it is committed."""

    name: str
    size_bytes: int
    n_rows: int


@dataclass(frozen=True)
class Lake:
    store: Store

    def snapshot(self, as_of_version: int | None = None) -> "Snapshot":
        """Every table as it stands now, or as it stood at a version listed by `history`."""
        tables: dict[str, DeltaTable | None] = {}
        # In S3, listing is far quicker than trying every table. One may appear meanwhile.
        while (names := self._table_folders()) != list(tables):
            tables = {name: self._open(name) for name in names}
        now = Snapshot(self, {name: table for name, table in tables.items() if table})
        return now if as_of_version is None else now.rewound(as_of_version)

    def sql(self, query: str, as_of_version: int | None = None, **frames: Frame) -> pa.Table:
        """Run one read-only query over the views, and over your own frames by their names."""
        queries = self.snapshot_for(query, as_of_version).queries
        for name, frame in frames.items():
            queries.add_frame(name, frame)
        return queries.answer(query)

    def snapshot_for(self, query: str, as_of_version: int | None = None) -> "Snapshot":
        """The snapshot that answers a user's query truly."""
        from .queries import names_needed

        snapshot = self.snapshot(as_of_version)
        if as_of_version is None and "piece_tiers" in names_needed(query):
            return with_true_tiers(snapshot)
        return snapshot

    def write(self, table: str, rows: Rows, successor_of: str | None = None) -> DataFile:
        schema, name = SCHEMAS[table], f"{uuid.uuid4().hex}.parquet"
        name = f"{successor_of.partition('.')[0]}.{name}" if successor_of else name
        given = pa.table(rows)  # the columns that it lacks stay empty
        columns = pa.table(
            [
                given[f.name] if f.name in given.column_names else pa.nulls(len(given), f.type)
                for f in schema
            ],
            schema=schema,
        )
        with self.store.create(f"{table}/{name}") as file:
            pq.write_table(columns, file, **parquet_options(table))
            return DataFile(name, file.tell(), columns.num_rows)

    def read(self, table: str, file_name: str, columns: Sequence[str] | None = None) -> pa.Table:
        try:
            with self.store.open(f"{table}/{file_name}") as file:
                return pq.ParquetFile(file, pre_buffer=False).read(columns, use_threads=False)
        except pa.ArrowInvalid as error:
            raise self.damaged(f"{table}/{file_name}: {error}") from error

    def damaged(self, cause: object) -> NotelakeError:
        return NotelakeError(
            f"A file of {self.store.location} cannot be read. Restore it from a copy, or ingest the "
            f"sources into a new lake.\n{cause}"
        )

    def update(self, change: Callable[["Snapshot"], Result]) -> Result:
        """Run `change` on a snapshot, and again on a newer one if another writer came first."""
        for attempt in range(MAX_ATTEMPTS):
            try:
                return change(self.snapshot())
            except Conflict:
                time.sleep(random.uniform(0, 0.05 * 1.5**attempt))
        raise NotelakeError(f"{self.store.location} is busy with other writers. Try again.")

    def _table_folders(self) -> list[str]:
        """In the order in which a snapshot opens them."""
        names = {file.base_name for file in self.store.list()}
        return [table for table in reversed(SCHEMAS) if table in names]

    def _open(self, table: str) -> DeltaTable | None:
        try:
            return DeltaTable(self.table_uri(table))
        except TableNotFoundError:  # its first commit is under way, or was cut short
            return None
        except DeltaError as error:
            raise self.damaged(f"{table}/_delta_log: {error}") from error

    def table_uri(self, table: str) -> str:
        location = f"{self.store.location}/{table}"
        return Path(location).as_uri() if self.store.is_local else quote(location, "/:")


@dataclass(frozen=True)
class Snapshot:
    lake: Lake
    tables: dict[str, DeltaTable]
    latest: "Snapshot | None" = None  # if this one was rewound

    @cached_property
    def queries(self) -> "Queries":
        from .queries import Queries

        return Queries(self)

    def query(self, sql: str, **values: Any) -> pa.Table:
        """For the product's own queries. Each value is a `$parameter` or an Arrow table."""
        return self.queries.run(sql, values)

    def version(self, table: str) -> int:
        return self.tables[table].version() if table in self.tables else -1

    def file_names(self, table: str) -> list[str]:
        uris = self.tables[table].file_uris() if table in self.tables else []
        names = sorted(uri.replace("\\", "/").rpartition("/")[2] for uri in uris)
        if self.latest is None:
            return names
        # A purge deletes a file, and writes what remains of it under a name that begins the same.
        successors = {name.partition(".")[0]: name for name in self.latest.file_names(table)}
        replaced = (name for name in names if name.partition(".")[0] not in successors)
        if not all(self.lake.store.exists(f"{table}/{name}") for name in replaced):
            raise NotelakeError(
                f"This query needs an old version of {table}, which `notelake vacuum` has deleted. "
                "Ask for a later version, or use file_history and split_history."
            )
        return [successors.get(name.partition(".")[0], name) for name in names]

    def last_note(self, table: str) -> dict[str, Any]:
        """What the table's latest commit said about itself."""
        if table not in self.tables:
            return {}
        return json.loads(read_commit(self.lake.store, table, self.version(table)).note or "{}")

    def commit(
        self,
        table: str,
        files: Sequence[DataFile],
        note: dict[str, Any],
        remove: Sequence[str] = (),
    ) -> None:
        """Add and remove files, unless the table has moved on since this snapshot."""
        # Delta does not look, and a table that names a missing file cannot be read.
        if lost := [f.name for f in files if not self.lake.store.exists(f"{table}/{f.name}")]:
            raise NotelakeError(
                f"{self.lake.store.location}/{table}/{lost[0]} was written but is not there, so it "
                "was not committed. A cluster's workers must share the lake's folder. If a purge or "
                "a vacuum ran meanwhile, run this again."
            )
        now_ms = int(time.time() * 1000)
        actions: list[Any] = [
            AddAction(f.name, f.size_bytes, {}, now_ms, True, json.dumps({"numRecords": f.n_rows}))
            for f in files
        ]
        actions += [RemoveAction(name, True, now_ms) for name in remove]
        options: dict[str, Any] = {
            "commit_properties": CommitProperties(
                {NOTE_KEY: json.dumps(note)}, max_commit_retries=0
            ),
            # Old log entries are the lake's history, so they never expire.
            "post_commithook_properties": PostCommitHookProperties(cleanup_expired_logs=False),
        }
        schema, version = Schema.from_arrow(SCHEMAS[table]), self.version(table)
        try:
            if table in self.tables:
                self.tables[table].create_write_transaction(actions, "append", schema, **options)
            else:
                create_table_with_add_actions(
                    self.lake.table_uri(table), schema, actions, **options
                )
        except (CommitFailedError, DeltaError) as error:
            if self.lake.snapshot().version(table) > version:
                raise Conflict(table) from error
            raise NotelakeError(
                f"Could not commit to {self.lake.store.location}: {error}"
            ) from error

    def append(self, table: str, rows: Rows, note: dict[str, Any]) -> None:
        self.commit(table, [self.lake.write(table, rows)], note)

    def replace(self, table: str, rows: Rows, note: dict[str, Any]) -> None:
        self.commit(table, [self.lake.write(table, rows)], note, remove=self.file_names(table))

    @cached_property
    def history(self) -> pa.Table:
        return history_of(self.lake.store, {name: self.version(name) for name in self.tables})

    def rewound(self, version: int) -> "Snapshot":
        if not 1 <= version <= len(self.history):
            raise NotelakeError(
                f"This lake has versions 1 to {len(self.history)}, not {version}. "
                "The view `history` lists them."
            )
        commits = self.history.slice(0, version).to_pydict()
        versions = dict(zip(commits["table_name"], commits["table_version"], strict=True))
        tables = {name: DeltaTable(self.lake.table_uri(name), v) for name, v in versions.items()}
        return Snapshot(self.lake, tables, self)


def open_lake(location: str | Path | Lake, create: bool = False) -> Lake:
    if isinstance(location, Lake):
        return location
    try:
        store = store_at(location)
    except NotelakeError as error:
        raise NotelakeError(f"{error} {LAKE_FIRST}") from error
    if create:
        _mark(store)
    elif not store.exists(MARKER):
        why = f"it has no {MARKER}" if store.exists("") else "there is no such folder"
        raise NotelakeError(
            f"{location} is not a lake: {why}. {LAKE_FIRST} `notelake ingest` makes one."
        )
    read_json(store, MARKER, FORMAT, "a lake")
    return Lake(store)


def _mark(store: Store) -> None:
    # One listing, so that a lake that another process is just making is not taken for other files.
    names = [file.base_name for file in store.list() if not file.base_name.startswith(".")]
    if names and not any(name.startswith(MARKER) for name in names):
        raise NotelakeError(
            f"{store.location} holds other files. Give a new or empty folder for a lake. {LAKE_FIRST}"
        )
    if MARKER not in names:
        write_json(store, MARKER, FORMAT, {})


def stamped(rows: Rows, **values: Any) -> pa.Table:
    """The rows, each with these values and the time as `recorded_at`."""
    table = pa.table(rows)
    same = (values | {"recorded_at": now()}).items()
    columns = dict(zip(table.column_names, table.columns, strict=True))
    return pa.table(columns | {name: pa.repeat(value, len(table)) for name, value in same})


def now() -> datetime:
    return datetime.now(UTC)
