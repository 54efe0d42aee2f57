"""A user's own table about the files of a source."""

import json
import unicodedata
from dataclasses import dataclass

from ..catalog.declarations import COLUMN_NAMES, PATH_COLUMNS, fact_in, path_in
from ..support.errors import NotelakeError
from ..support.path_matching import PathFinder
from ..support.tables import Row
from .listing import Facts, Listing

KNOWN_COLUMNS = {*PATH_COLUMNS, *(name for names in COLUMN_NAMES.values() for name in names)}


@dataclass(frozen=True)
class Entry:
    row_number: int
    path: str
    facts: Facts


@dataclass(frozen=True)
class MetadataTable:
    name: str
    entries: list[Entry]


def metadata_table(rows: list[Row], name: str) -> MetadataTable:
    """Columns that the lake has no name for are kept together as JSON."""
    entries = []
    for row in rows:
        if path := path_in(row):
            facts = {fact: fact_in(row, fact, name) for fact in COLUMN_NAMES}
            rest = {key: cell for key, cell in row.cells.items() if key not in KNOWN_COLUMNS}
            facts["metadata"] = (
                json.dumps(rest, ensure_ascii=False, sort_keys=True) if rest else None
            )
            # A Mac writes accents apart from their letters, which would make one work two.
            known: Facts = {k: unicodedata.normalize("NFC", v) for k, v in facts.items() if v}
            entries.append(Entry(row.number, path, known))
    return MetadataTable(name, entries)


def facts_by_path(table: MetadataTable, listing: Listing, folder: str = "") -> dict[str, Facts]:
    """`folder` is where the table lies in its source; it speaks only of the files below."""
    finder = PathFinder(p[len(folder) :] for p in listing.piece_paths if p.startswith(folder))
    found: dict[str, Facts] = {}
    absent: list[Entry] = []
    for entry in table.entries:
        where, paths = f"{table.name}, row {entry.row_number}", finder.find(entry.path)
        if len(paths) > 1:
            raise NotelakeError(
                f"{where}: {entry.path} could be {paths[0]} or {paths[1]}. Give its whole path."
            )
        if not paths:
            absent.append(entry)
            continue
        facts = found.setdefault(folder + paths[0], {})
        for fact, value in entry.facts.items():
            if facts.setdefault(fact, value) != value:
                raise NotelakeError(
                    f"{where}: the {fact} of {entry.path} is {value!r}, but an earlier row says "
                    f"{facts[fact]!r}. Keep one of them."
                )
    if absent:
        listing.notices.append(
            f"{table.name}: {len(absent):,} of {len(table.entries):,} rows name no file of this "
            f"source, such as {absent[0].path} in row {absent[0].row_number}."
        )
    return found
