"""Short ways to look into a lake and to run the command."""

import io
import subprocess
import sys
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest import mock

import pytest
from sampling import IS_EXHAUSTIVE

from notelake.catalog.lake import open_lake
from notelake.cli.main import main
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


def run_here(*arguments, cwd="."):
    """The command in this process, which has already spent the seconds that its imports take."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch.object(sys, "argv", ["notelake", *map(str, arguments)]),
        chdir(cwd),
        redirect_stdout(out),
        redirect_stderr(err),
        warnings.catch_warnings(record=True) as warned,
        pytest.raises(SystemExit) as ended,
    ):
        main()
    hidden = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
    err.writelines(f"Warning: {w.message}\n" for w in warned if not issubclass(w.category, hidden))
    status = ended.value.code or 0
    return subprocess.CompletedProcess(
        arguments, status, out.buffer.getvalue(), err.buffer.getvalue()
    )


def notelake(*arguments, status=0, cwd=".", **options):
    """With `env` or another option of subprocess.run, it gets a process of its own."""
    if options or IS_EXHAUSTIVE:
        done = subprocess.run(
            command(*arguments), capture_output=True, text=True, cwd=cwd, **options
        )
    else:
        done = run_here(*arguments, cwd=cwd)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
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
