"""DuckDB over one snapshot of the lake, with the views of sql/views."""

import glob
import re
import tempfile
import uuid
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from ..support.errors import NotelakeError
from .schemas import SCHEMAS

if TYPE_CHECKING:
    from .lake import Snapshot

ROWS_PER_BATCH = 65_536
LISTS_VIEWS = re.compile(
    r"\b(show|pragma|information_schema|duckdb_\w+|sqlite_\w+|query\w*)\b", re.I
)


@cache
def sql_files(folder: str) -> dict[str, str]:
    """The text of each file in sql/<folder>, by name."""
    found = sorted(files("notelake.sql").joinpath(folder).iterdir(), key=lambda file: file.name)
    return {file.name[:-4]: file.read_text("utf-8") for file in found if file.name.endswith(".sql")}


@lru_cache(4)
def _database(location: str) -> duckdb.DuckDBPyConnection:
    """It can reach no file outside the lake. Snapshots share it, and its cache of Parquet footers."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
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
        self._define_all_in(sql)
        return self.connection.sql(sql, params=parameters or None).to_arrow_table()

    def add_frame(self, name: str, rows: pa.Table) -> None:
        if name.lower() in (*sql_files("views"), *SCHEMAS, "history"):
            raise NotelakeError(f"The lake has its own {name}. Give the frame another name.")
        self.connection.register(name, rows)

    def ask(self, sql: str) -> pa.RecordBatchReader:
        """Run a user's text, which must be a single query: even a sandboxed COPY could write."""
        try:
            statements = self.connection.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise NotelakeError("The lake takes one read-only query at a time, such as SELECT.")
            everything = " ".join([*sql_files("views"), "history"])
            self._define_all_in(f"{sql} {everything}" if LISTS_VIEWS.search(sql) else sql)
            return self.connection.sql(sql).to_arrow_reader(ROWS_PER_BATCH)
        except duckdb.Error as error:
            hint = "\nSHOW TABLES lists the views." * isinstance(error, duckdb.CatalogException)
            raise NotelakeError(f"{error}{hint}") from error

    def _define_all_in(self, sql: str) -> None:
        views = sql_files("views")
        for name in re.findall(r"\w+", re.sub(r"(?m)^\s*--.*", "", sql).lower()):
            if name in self._defined or not (name in views or name in SCHEMAS or name == "history"):
                continue
            self._defined.add(name)
            if name in views:
                self._define_all_in(
                    re.sub(r"'\w+'", "", views[name])
                )  # a label may be a view's name
                self.connection.execute(f"CREATE TEMP VIEW {name} AS {views[name]}")
            elif name == "history":
                self.connection.register(name, self.snapshot.history)
            else:
                self._define_table(name)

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
            self.connection.register(f"empty_{table}", SCHEMAS[table].empty_table())
            self.connection.execute(f"CREATE TEMP VIEW {table} AS FROM empty_{table} LIMIT 0")


def _list(texts: list[str]) -> str:
    return "[" + ", ".join("'" + text.replace("'", "''") + "'" for text in texts) + "]"
