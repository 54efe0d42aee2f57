"""The leaks in anyone's existing split."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from ..support.errors import NotelakeError
from ..support.path_matching import PathFinder
from .families import up_to_date
from .lake import Lake, Snapshot, open_lake
from .lookup import sha256_on_disk
from .queries import sql_files
from .split_lists import Listing, entries_of, name_of_listing

MOST_CHOICES_SHOWN = 3
ALL_PARTS = "Give a folder that holds every part's list, or --check once for each."


@dataclass(frozen=True)
class Leaks:
    rows: pa.Table  # a held-out file, and its closest relative in an earlier part
    n_checked: int
    n_held_out: int
    not_in_lake: list[str]  # or refused by it


def check_split(lake: Lake | str | Path, listing: Listing, *more: Listing) -> Leaks:
    """Each listing is a table of files and parts, a list for each part, or a folder of lists."""
    lake, listings = open_lake(lake), (listing, *more)
    entries = dict.fromkeys(entry for each in listings for entry in entries_of(each))
    name = " with ".join(map(name_of_listing, listings))
    snapshot = up_to_date(lake)
    files, listed, absent = _Files(snapshot), [], []
    for typed, part in entries:
        found = files.named(typed, name)
        listed += [{"path": path, "part": part, "piece_id": id} for path, id in found.items()]
        absent += [] if found else [typed]
    if not listed:
        raise NotelakeError(
            f"No file that {name} names is in the lake, such as {absent[0]}. Ingest them first."
        )
    if len(parts := {row["part"] for row in listed}) == 1:
        hint = f"The lake lacks {len(absent):,}, such as {absent[0]}." if absent else ALL_PARTS
        raise NotelakeError(
            f"Every file of {name} that was found is in {parts.pop()}, so nothing can be "
            f"compared. {hint}"
        )
    rows = snapshot.query(sql_files("queries")["leaks"], listed=pa.Table.from_pylist(listed))
    return Leaks(rows, len(listed), sum(row["part"] != "train" for row in listed), absent)


class _Files:
    """The lake's readable files, by all the names that a split may give them."""

    def __init__(self, snapshot: Snapshot) -> None:
        rows = snapshot.query(
            "SELECT corpus || '/' || path, sha256, piece_id FROM files WHERE piece_id IS NOT NULL "
            "ORDER BY recorded_at"  # so that a path means its latest bytes
        )
        paths, hashes, piece_ids = rows.to_pydict().values()
        self.by_path = dict(zip(paths, piece_ids, strict=True))
        self.by_id = dict(zip(hashes + piece_ids, piece_ids * 2, strict=True))
        # A typed path may begin with other folders than the corpus's name.
        self.in_corpora = defaultdict(list)
        for path in self.by_path:
            for name in (path, path.partition("/")[2]):
                self.in_corpora[name].append(path)
        self.finder = PathFinder(self.in_corpora)

    def named(self, typed: str, listing: str) -> dict[str, str]:
        """The piece that is meant, or all those of a folder, each under a path to show."""
        if sha256 := sha256_on_disk(typed):
            return {typed: self.by_id[sha256]} if sha256 in self.by_id else {}
        if typed in self.by_id:
            return {typed: self.by_id[typed]}
        if paths := sorted({p for name in self.finder.find(typed) for p in self.in_corpora[name]}):
            if len({self.by_path[path] for path in paths}) > 1:
                raise _ambiguous(listing, typed, paths)
            return {typed: self.by_path[paths[0]]}
        if len(folders := self._folder_finder.find(typed)) > 1:
            raise _ambiguous(listing, typed, folders)
        return {path: self.by_path[path] for folder in folders for path in self._by_folder[folder]}

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        by_folder = defaultdict(list)
        for path in self.by_path:
            folder = path
            while folder := folder.rpartition("/")[0]:
                by_folder[folder].append(path)
        return by_folder

    @cached_property
    def _folder_finder(self) -> PathFinder:
        return PathFinder(self._by_folder)


def _ambiguous(listing: str, typed: str, paths: list[str]) -> NotelakeError:
    shown = " or ".join(paths[:MOST_CHOICES_SHOWN])
    return NotelakeError(f"{listing}: {typed} could be {shown}. Give it as CORPUS/PATH.")
