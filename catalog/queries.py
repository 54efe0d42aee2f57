"""DuckDB over one snapshot of the lake, with the views of sql/views."""

import difflib
import glob
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from ..support.errors import NotelakeError
from ..support.parallel import N_CORES
from ..support.tables import Frame
from .schemas import SCHEMAS

if TYPE_CHECKING:
    from .lake import Snapshot

ROWS_PER_BATCH = 65_536
COMMENT_OR_LABEL = re.compile(r"(?m)^\s*--.*|'\w+'")  # either may hold a view's name
ONLY_QUERIES = "The lake takes one read-only query at a time, such as SELECT."
LISTS_VIEWS = re.compile(
    r"\b(show|pragma|information_schema|duckdb_\w+|sqlite_\w+|query\w*)\b", re.I
)


@cache
def sql_files(folder: str) -> dict[str, str]:
    """The text of each file in sql/<folder>, by name."""
    found = sorted(files("notelake.sql").joinpath(folder).iterdir(), key=lambda file: file.name)
    return {file.name[:-4]: file.read_text("utf-8") for file in found if file.name.endswith(".sql")}


def names_needed(sql: str) -> list[str]:
    """The views and tables that a query may use, each after those that it uses itself."""
    needed: dict[str, None] = {}
    for word in re.findall(r"\w+", sql.lower()):
        needed |= dict.fromkeys(_with_sources(word) if word in _all_names() else ())
    return list(needed)


@cache
def _all_names() -> tuple[str, ...]:
    return (*sql_files("views"), *SCHEMAS, "history")


@cache
def _with_sources(name: str) -> list[str]:
    text = COMMENT_OR_LABEL.sub("", sql_files("views").get(name, ""))
    return [*names_needed(re.sub(rf"\b{name}\b", "", text)), name]


@lru_cache(4)
def _database(location: str) -> duckdb.DuckDBPyConnection:
    """It can reach no file outside the lake. Snapshots share it, and its cache of Parquet footers."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "threads": N_CORES,  # its own count ignores the cores that a job is pinned to
            "python_enable_replacements": False,
            "parquet_metadata_cache": True,
            "temp_directory": f"{tempfile.gettempdir()}/notelake-{uuid.uuid4().hex}",
        }
    )
    readable = [] if "://" in location else [f"{location}/", f"{glob.escape(location)}/"]
    database.execute(f"SET allowed_directories = {_list(readable)}")
    return database.execute("SET enable_external_access = false")


class Queries:
    """Views are made when a query first names them, since most need only a few."""

    def __init__(self, snapshot: "Snapshot") -> None:
        self.snapshot = snapshot
        self.connection = _database(snapshot.lake.store.location).cursor()
        self.connection.execute("SET enable_progress_bar = false")
        self._defined: set[str] = set()

    def run(self, sql: str, values: dict[str, Any]) -> pa.Table:
        parameters = {}
        for name, value in values.items():
            if isinstance(value, pa.Table):
                self.connection.register(name, value)
            else:
                parameters[name] = value
        try:
            self._define(names_needed(COMMENT_OR_LABEL.sub("", sql)))
            with self._interruptible():
                return self.connection.sql(sql, params=parameters or None).to_arrow_table()
        except (duckdb.IOException, duckdb.InvalidInputException) as error:
            if ".parquet" not in str(error):
                raise
            raise self.snapshot.lake.damaged(error) from error

    def add_frame(self, name: str, frame: Frame) -> None:
        if name.lower() in _all_names():
            raise NotelakeError(f"The lake has its own {name}. Give the frame another name.")
        if not isinstance(frame, Frame):
            raise NotelakeError(
                f"{name} is a {type(frame).__name__}. Give a frame of Polars, pandas or Arrow, and "
                "collect a lazy one first."
            )
        self.connection.register(name, pa.table(frame))

    def ask(self, sql: str) -> pa.RecordBatchReader:
        """Run a user's text, which must be a single query: even a sandboxed COPY could write."""
        try:
            types = [statement.type for statement in self.connection.extract_statements(sql)]
            if types != [duckdb.StatementType.SELECT]:
                hint = " PIVOT needs its values, as in ON corpus IN ('a', 'b')."
                raise NotelakeError(ONLY_QUERIES + hint * ("pivot" in sql.lower()))
            self._define(names_needed(" ".join(_all_names()) if LISTS_VIEWS.search(sql) else sql))
            if re.search(r"\bcopy\b", sql, re.I):
                # WITH c AS (COPY ...) SELECT counts as a query, but a view may not hold it.
                self.connection.execute(f"CREATE OR REPLACE TEMP VIEW your_query AS\n{sql}")
            with self._interruptible():
                return self.connection.sql(sql).to_arrow_reader(ROWS_PER_BATCH)
        except duckdb.Error as error:
            raise NotelakeError(_explained(error, sql)) from error

    def answer(self, sql: str) -> pa.Table:
        """All the rows of `ask`."""
        try:
            return self.ask(sql).read_all()
        except (OSError, pa.ArrowException) as error:  # it failed after its first rows
            raise NotelakeError(str(error)) from error

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """DuckDB turns Ctrl-C into a RuntimeError, which would show as a crash."""
        try:
            yield
        except RuntimeError as error:
            if str(error) != "Query interrupted":
                raise
            self.connection.interrupt()
            raise KeyboardInterrupt from None

    def _define(self, names: list[str]) -> None:
        views = sql_files("views")
        for name in (name for name in names if name not in self._defined):
            if name in views:
                self.connection.execute(f"CREATE TEMP VIEW {name} AS {views[name]}")
            elif name == "history":
                self.connection.register(name, self.snapshot.history)
            else:
                self._define_table(name)
            self._defined.add(name)

    def _define_table(self, table: str) -> None:
        store = self.snapshot.lake.store
        paths = [store.path(f"{table}/{name}") for name in self.snapshot.file_names(table)]
        if paths and store.is_local:
            source = (
                f"read_parquet({_list([glob.escape(p) for p in paths])}, hive_partitioning = false)"
            )
            self.connection.execute(f"CREATE TEMP VIEW {table} AS FROM {source}")
        elif paths:
            from pyarrow.dataset import dataset

            self.connection.register(
                table, dataset(paths, SCHEMAS[table], filesystem=store.filesystem)
            )
        else:
            # With LIMIT 0 the planner knows that it is empty, and drops the joins to it.
            empty = self.connection.from_arrow(SCHEMAS[table].empty_table())
            typed = zip(empty.columns, empty.types, strict=True)
            nulls = ", ".join(f'NULL::{type} AS "{name}"' for name, type in typed)
            self.connection.execute(f"CREATE TEMP VIEW {table} AS SELECT {nulls} LIMIT 0")


def _explained(error: duckdb.Error, sql: str) -> str:
    """DuckDB's own advice knows neither the views that were not made nor our settings."""
    text = str(error)
    if missing := re.search(r"Table with name (.+) does not exist", text):
        near = difflib.get_close_matches(missing[1].lower(), _all_names(), 1)
        guess = f" Did you mean {near[0]}?" if near else ""
        return f"The lake has no view named {missing[1]}.{guess} SHOW TABLES lists them."
    if (column := re.search(r'Referenced column ("[^"]+")', text)) and column[1] in sql:
        return f"{text}\nText goes in single quotes. Double quotes name a column."
    if "COPY statement" in text:
        return ONLY_QUERIES
    if isinstance(error, duckdb.PermissionException):
        return "A query reads only the lake. To join a table of your own, give `lake.sql` a frame."
    if "extension" in text and isinstance(error, duckdb.CatalogException):
        return f"{text.splitlines()[0]} Queries load no extensions."
    return text


def _list(texts: list[str]) -> str:
    return "[" + ", ".join("'" + text.replace("'", "''") + "'" for text in texts) + "]"
