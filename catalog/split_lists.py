"""Reading a split as people keep it: a table, a list for each part, or a folder for each part."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..support.errors import NotelakeError
from ..support.provenance import PARTS
from ..support.tables import Frame, NoHeader, Row, Table, column_name, name_of, rows_of
from ..support.text import decode
from .declarations import COLUMN_NAMES, NOTHING, PATH_COLUMNS, SYNONYMS

FILE_COLUMNS = (*PATH_COLUMNS, "sha256", "piece_id")
PART_COLUMNS = (*COLUMN_NAMES["official_split"], "set", "partition")
PART_WORDS = {w: part for w, part in (SYNONYMS | {p: p for p in PARTS}).items() if part in PARTS}
LIST_SUFFIXES = (
    *("", ".txt", ".lst", ".list", ".csv", ".tsv", ".xlsx", ".parquet"),
    *(".json", ".jsonl", ".yaml", ".yml"),
)
MUSIC_NAME = re.compile(r".*\.(midi?|kar|rmi|mxl|musicxml|wav|flac|mp3|ogg)", re.I)
HASH = re.compile(r"[0-9a-f]{24,64}")

Listing = Table | Mapping[str, Any]
Entry = tuple[str, str]  # a path or id as typed, and its part


def name_of_listing(listing: Listing) -> str:
    return "The dictionary" if isinstance(listing, Mapping) else name_of(listing)


def entries_of(listing: Listing) -> list[Entry]:
    name = name_of_listing(listing)
    if isinstance(listing, Mapping):
        entries = _from_mapping(listing, name)
    elif isinstance(listing, Frame):
        entries = _from_table(listing)
    else:
        path = Path(listing).expanduser()
        paths = _parts_in(path) if path.is_dir() else [path]
        if not paths and _parts_named(path.name):  # the folder of one part
            paths = [path]
        entries = [entry for each in paths for entry in _from_path(each)]
    if not entries:
        raise NotelakeError(
            f"{name} puts no file in a part named train, validation or test. Give a table with the "
            "columns path and split, or a folder of lists or folders with those names."
        )
    return entries


def _parts_named(text: str) -> set[str]:
    words = re.findall(r"[a-z]+", text.lower())
    return {PART_WORDS[word] for word in words if word in PART_WORDS}


def _part_named(text: str, where: str) -> str:
    if len(parts := _parts_named(text)) != 1:
        raise NotelakeError(f"{where}: is {text!r} train, validation or test? Give it that name.")
    return parts.pop()


def _parts_in(folder: Path) -> list[Path]:
    """The lists and folders in it that are named after a part."""
    return [
        child
        for child in sorted(folder.iterdir())
        if _parts_named(child.stem)
        and not child.name.startswith(".")
        and (child.is_dir() or child.suffix.lower() in LIST_SUFFIXES)
    ]


def _from_path(path: Path) -> list[Entry]:
    if path.is_dir():
        part, files = _part_named(path.name, str(path)), sorted(path.absolute().rglob("[!.]*"))
        return [(str(file), part) for file in files if MUSIC_NAME.fullmatch(file.name)]
    if not path.read_bytes().strip():
        return []
    data = _structure_of(path)
    is_columns = isinstance(data, dict) and set(map(column_name, data)) & set(FILE_COLUMNS)
    if isinstance(data, dict) and not is_columns:
        return _from_mapping(data, str(path))
    if len(_parts_named(path.stem)) != 1:
        return _from_table(path)
    part = _part_named(path.stem, str(path))
    if isinstance(data, list) and not any(isinstance(item, dict) for item in data):
        return [(str(item), part) for item in data]
    with suppress(NoHeader):
        return _from_table(path, part)
    lines = (line.strip().strip('"') for line in decode(path.read_bytes()).splitlines())
    return [(line, part) for line in lines if line and not line.startswith("# ")]


def _structure_of(path: Path) -> Any:
    """None for what is neither YAML nor JSON. The reader of tables explains broken JSON."""
    if path.suffix.lower() in (".yaml", ".yml"):
        import yaml

        try:
            return yaml.load(decode(path.read_bytes()), yaml.BaseLoader)  # which keeps 010 as text
        except yaml.YAMLError as error:
            raise NotelakeError(f"{path} cannot be read as YAML: {error}") from error
    if path.suffix.lower() == ".json":
        with suppress(ValueError):
            return json.loads(decode(path.read_bytes()))
    return None


def _from_mapping(data: Mapping[str, Any], name: str) -> list[Entry]:
    """Files by part, beside which a seed or the like may stand; or a part for each file."""
    if all(isinstance(value, str) for value in data.values()):
        return [(file, part) for file, typed in data.items() if (part := _part_in(typed, name))]
    lists = {key: value for key, value in data.items() if isinstance(value, list | tuple | set)}
    return [
        (_file_in(item, name), part)
        for key, items in lists.items()
        if not all(isinstance(item, float) for item in items) and (part := _part_in(key, name))
        for item in items
    ]


def _file_in(item: Any, name: str) -> str:
    if not isinstance(item, dict):
        return str(item)
    row = Row(0, {column_name(key): str(value) for key, value in item.items()})
    return row.cells[_file_column([row], name)]


def _part_in(typed: str, where: str) -> str | None:
    """None for what says that a file is in no part."""
    is_unused = column_name(typed) in {*NOTHING, "excluded", "unused"}
    return None if is_unused else _part_named(typed, where)


def _from_table(table: Table, only_part: str | None = None) -> list[Entry]:
    """`only_part` is that of all rows, if no column gives theirs."""
    name = name_of(table)
    try:
        rows = rows_of(table, (*FILE_COLUMNS, *PART_COLUMNS))
    except NoHeader:
        return list(_from_columns(table))
    if not rows:
        return []
    part_column = next((c for c in PART_COLUMNS if any(c in row.cells for row in rows)), "")
    if not part_column and not only_part:
        raise NotelakeError(f"{name} has no column named split or part.")
    file_column, entries = _file_column(rows, name), []
    for row in rows:
        typed = row.cells.get(part_column, "")
        part = _part_in(typed, f"{name}, row {row.number}") if part_column else only_part
        if part and file_column in row.cells:
            entries.append((row.cells[file_column], part))
    return entries


def _from_columns(table: Table) -> Iterator[Entry]:
    """A column for each part."""
    rows = []
    with suppress(NoHeader):
        rows = rows_of(table, PART_WORDS)
    if not rows or not all(column in PART_WORDS for row in rows for column in row.cells):
        raise NoHeader(
            f"{name_of(table)} has no header row that names its columns. Add one, such as path,split."
        )
    return ((file, PART_WORDS[column]) for row in rows for column, file in row.cells.items())


def _file_column(rows: list[Row], name: str) -> str:
    """Our own ids are surest. Then comes a column's name, and then what it holds."""
    firsts: dict[str, str] = {}
    for row in rows:
        for column, cell in row.cells.items():
            firsts.setdefault(column, cell)
    others = [column for column in firsts if column not in PART_COLUMNS]
    ids = [column for column in ("piece_id", "sha256") if HASH.fullmatch(firsts.get(column, ""))]
    if named := ids or [column for column in PATH_COLUMNS if column in firsts]:
        return named[0]
    likely = [column for column in others if MUSIC_NAME.fullmatch(firsts[column])] or others
    if len(likely) != 1:
        raise NotelakeError(
            f"{name}: which column names the files? It has {', '.join(likely or firsts)}. "
            "Rename that one to path."
        )
    return likely[0]
