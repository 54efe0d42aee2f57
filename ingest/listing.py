"""What a layout sees of a source, and what it answers."""

import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..music.label_files import Label
from ..support.errors import NotelakeError
from ..support.tables import NoHeader, Row, read_rows
from .sources import READ_ERRORS, Member

MAX_SIDECAR_BYTES = 1 << 30

Facts = dict[str, str | None]  # some of catalog.schemas.DECLARED


@dataclass
class Listing:
    name: str  # of the folder or archive
    layout: str | None = None  # that the user chose
    piece_paths: list[str] = field(default_factory=list)  # MIDI, lead sheets and audio
    audio_paths: list[str] = field(default_factory=list)
    recordings: dict[str, str] = field(default_factory=dict)  # by name, one of its files
    labels: dict[str, list[Label]] = field(default_factory=dict)  # by the path of their file
    # Labels that a music file holds itself, by its path and their kind.
    inner_labels: dict[tuple[str, str], list[Label]] = field(default_factory=dict)
    label_layouts: set[str] = field(default_factory=set)  # found here, with their music elsewhere
    headings: dict[str, Facts] = field(default_factory=dict)  # of each lead sheet
    others: dict[str, Member] = field(default_factory=dict)
    roles: dict[str, tuple[str, str | None]] = field(default_factory=dict)  # role, and for whom
    is_in_given_table: bool = False  # whether the metadata option names any of its files
    notices: list[str] = field(default_factory=list)

    def named(self, pattern: str) -> Iterator[tuple[str, str]]:
        """The files that are not music and have such a name, each as its folder and its path."""
        matches = re.compile(f"(.*/)?(?!\\._)(?:{pattern})", re.I).fullmatch
        for path in self.others:
            if found := matches(path):
                yield found[1] or "", path

    def matching(self, pattern: str) -> Iterator[tuple[str, re.Match[str]]]:
        """The music files whose paths, with the source's name in front, end in this way."""
        search = re.compile(f"(?:^|/)(?:{pattern})$").search
        for path in self.piece_paths:
            if found := search(f"{self.name}/{path}"):
                yield path, found

    def read(self, path: str) -> bytes:
        member = self.others[path]
        if member.size_bytes > MAX_SIDECAR_BYTES:
            raise NotelakeError(f"{path} is over the limit of {MAX_SIDECAR_BYTES >> 30} GiB.")
        try:
            with member.open() as file:
                return file.read()
        except READ_ERRORS as error:
            raise NotelakeError(f"{path} cannot be read: {error}") from error

    def index(self, path: str, key_columns: Collection[str]) -> list[Row]:
        """A corpus's own table, or no rows if the file is some other table."""
        try:
            rows = read_rows(self.read(path), path, key_columns)
        except NoHeader:
            return []
        self.roles[path] = ("index", None)
        return rows

    def json_index(self, pattern: str) -> dict[str, Any]:
        """The entries of a corpus's JSON object, from every file with such a name."""
        entries: dict[str, Any] = {}
        for _, path in self.named(pattern):
            try:
                entries |= json.loads(self.read(path))
            except (ValueError, TypeError) as error:
                raise NotelakeError(
                    f"{path} is not the JSON index of its corpus: {error}"
                ) from error
            self.roles[path] = ("index", None)
        return entries

    def annotates(self, path: str, piece_path: str | None, role: str) -> None:
        if path in self.others:
            self.roles[path] = (role, piece_path)


@dataclass(frozen=True)
class Layout:
    name: str
    terms: Facts  # true of every file of the corpus
    describe: Callable[[Listing], dict[str, Facts]]  # the files that it recognises, by path


def slug(text: str) -> str:
    """The same for a name however it is accented, spaced, punctuated or capitalised."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
