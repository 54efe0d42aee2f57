"""Short ways to look into a lake and to run the command."""

import subprocess
import sys

from notelake.catalog.lake import open_lake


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
