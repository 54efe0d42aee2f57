"""The leaks in anyone's existing split."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from ..support.errors import NotelakeError
from ..support.path_matching import PathFinder
from ..support.tables import Frame, NoHeader, Table, name_of, rows_of
from ..support.text import decode
from .declarations import COLUMN_NAMES, PATH_COLUMNS, checked, fact_in, path_in
from .families import up_to_date
from .lake import Lake, open_lake
from .queries import sql_files

KEY_COLUMNS = (*PATH_COLUMNS, "piece_id", "sha256")
PART_IN_NAME = re.compile(r"(?<![a-z])(train(ing)?|val(id(ation)?)?|dev|test(ing)?)(?![a-z])", re.I)

Entry = tuple[str, str]  # a path or id as typed, and its part


@dataclass(frozen=True)
class Leaks:
    rows: pa.Table  # a held-out file, and its closest relative in an earlier part
    n_checked: int
    n_held_out: int
    not_in_lake: list[str]


def check_split(lake: Lake | str | Path, listing: Table) -> Leaks:
    """`listing` is a table with paths and parts, JSON with a list per part, or a folder of lists."""
    entries, listing = list(dict.fromkeys(_entries(listing))), name_of(listing)
    if not entries:
        raise NotelakeError(f"{listing} puts no file in a part named train, validation or test.")
    snapshot = up_to_date(open_lake(lake))
    files = snapshot.query("SELECT corpus || '/' || path, path, sha256, piece_id FROM files")
    pieces: dict[str, set[str]] = defaultdict(set)
    for *names, piece_id in zip(*files.to_pydict().values(), strict=True):
        for key in filter(None, (*names, piece_id)):
            pieces[key] |= {piece_id} - {None}
    finder, listed, absent = PathFinder(files[0].to_pylist() + files[1].to_pylist()), [], []
    for typed, part in entries:
        # A file at hand is known by its bytes, whatever it has been renamed to.
        key = (
            hashlib.sha256(Path(typed).read_bytes()).hexdigest() if os.path.isfile(typed) else typed
        )
        names = [key] if key in pieces else finder.find(typed)
        if len({piece for name in names for piece in pieces[name]}) > 1:
            raise NotelakeError(
                f"{listing}: {typed} could be several files. Give it as CORPUS/PATH."
            )
        absent += [typed] * (not names)
        listed += [
            {"path": typed, "part": part, "piece_id": p} for name in names[:1] for p in pieces[name]
        ]
    if not listed:
        raise NotelakeError(f"No file that {listing} names is in the lake. Ingest them first.")
    rows = snapshot.query(sql_files("queries")["leaks"], listed=pa.Table.from_pylist(listed))
    return Leaks(rows, len(listed), sum(row["part"] != "train" for row in listed), absent)


def _entries(listing: Table) -> Iterator[Entry]:
    if isinstance(listing, Frame):
        yield from _table(listing)
        return
    if not (listing := Path(listing)).is_dir():
        yield from _by_part_lists(listing) or _table(listing)
        return
    for child in sorted(listing.iterdir()):
        if (word := PART_IN_NAME.search(child.stem)) and not child.name.startswith("."):
            part = str(checked("official_split", word[0]))
            yield from ((path, part) for path in _paths_in(child))


def _paths_in(child: Path) -> list[str]:
    if child.is_dir():
        return [str(path.absolute()) for path in sorted(child.rglob("*.[mM][iI][dD]*"))]
    with suppress(NoHeader):
        return list(filter(None, map(path_in, rows_of(child, PATH_COLUMNS))))
    lines = (line.strip().strip('"') for line in decode(child.read_bytes()).splitlines())
    return list(filter(None, lines))


def _by_part_lists(listing: Path) -> list[Entry]:
    with suppress(ValueError):
        lists = json.loads(listing.read_bytes()) if listing.suffix.lower() == ".json" else None
        if isinstance(lists, dict) and all(isinstance(paths, list) for paths in lists.values()):
            return [
                (str(p), str(checked("official_split", part)))
                for part in lists
                for p in lists[part]
            ]
    return []


def _table(table: Table) -> Iterator[Entry]:
    rows, listing = rows_of(table, KEY_COLUMNS), name_of(table)
    if rows and not any(
        column in row.cells for row in rows for column in COLUMN_NAMES["official_split"]
    ):
        raise NotelakeError(f"{listing} has no column named split or part.")
    for row in rows:
        key = row.cells.get("piece_id") or row.cells.get("sha256") or path_in(row)
        is_excluded = row.cells.get("part", "").lower() == "excluded"
        if key and not is_excluded and (part := fact_in(row, "official_split", listing)):
            yield key, part
