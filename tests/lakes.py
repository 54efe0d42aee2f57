"""Short ways to look into a lake and to run the command."""

import subprocess
import sys

from notelake.catalog.lake import open_lake
from notelake.support.store import store_at


def rows(lake, query):
    return [tuple(row.values()) for row in open_lake(lake).sql(query).to_pylist()]


def one(lake, query):
    [(value,)] = rows(lake, query)
    return value


def by_path(lake, column, view):
    return dict(rows(lake, f"SELECT path, v.{column} FROM files JOIN {view} v USING (piece_id)"))


def command(*arguments):
    return [sys.executable, "-m", "notelake.cli.main", *map(str, arguments)]


def notelake(*arguments, status=0, **options):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr and "Warning" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def everything(lake, shards):
    """All that must be equal between two builds from the same sources."""
    views = ("pieces", "notes", "family_rows", "links", "repairs")
    queries = [f"FROM {view}" for view in views] + [
        "SELECT * EXCLUDE (source, run_id, recorded_at) FROM files",
        "SELECT * EXCLUDE recorded_at FROM split_history",
        "SELECT artifact_id FROM artifacts",
        "SELECT sha256 FROM contents",
    ]
    store = store_at(shards)
    names = sorted(
        file.base_name for file in store.list() if not file.base_name.startswith("provenance")
    )
    return [rows(lake, f"{query} ORDER BY ALL") for query in queries], {
        name: store.read(name) for name in names
    }
