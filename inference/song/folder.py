"""The song folder: which files are current, which the writer has edited, and which to make again.

Nothing is written until every stage has succeeded, and an edited file is never written over.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from ...support.errors import NotelakeError
from ...support.output_folder import UNFINISHED
from ...support.provenance import digest, read_json, write_json
from ...support.store import store_at, write_file
from .credits import Credit, credit_from

STATE_FILE, FORMAT = "song.json", 1


@dataclass(frozen=True)
class Kept:
    """A file of the folder, as it will be after this run."""

    data: bytes
    sha256: str
    credits: tuple[Credit, ...]
    is_edited: bool = False
    changed: tuple[str, ...] = ()  # the inputs that have changed since it was edited


@dataclass(frozen=True)
class _Record:
    sha256: str  # of what we wrote
    inputs: dict[str, str]  # digests, by a name that a user understands
    credits: list[str]
    # An edit made after a warning is taken as the answer to it.
    warned_sha256: str | None = None
    warned_inputs: dict[str, str] = field(default_factory=dict)


class SongFolder:
    def __init__(self, location: str | Path, starts_anew: bool = False) -> None:
        self.path, self.starts_anew = Path(location), starts_anew
        self.settings: dict[str, Any] = {}
        self.made: dict[str, bytes] = {}
        self.edited: list[str] = []
        self.stale: dict[str, tuple[str, ...]] = {}
        self._records: dict[str, _Record] = {}
        self._credits: dict[str, Credit] = {}
        if self.path.is_file():
            raise NotelakeError(f"{location} is a file, where a folder is needed.")
        if (self.path / STATE_FILE).exists():
            self._read_state()
        elif self.path.exists() and any(map(_is_visible, self.path.iterdir())):
            raise NotelakeError(f"{location} holds other files. Give a new or empty folder.")
        self._on_disk = dict(self._records)

    def keep(
        self,
        name: str,
        inputs: dict[str, Any],
        make: Callable[[], bytes],
        credits: Iterable[Credit] = (),
        frame: Collection[str] = (),
    ) -> Kept:
        """The file as the writer left it, or else as `make` gives it for these inputs.

        An edited file is still used after its inputs change, unless one of them is in `frame`:
        then it no longer lines up with the song.
        """
        digests = {key: digest(value) for key, value in inputs.items()}
        data, record = self._read(name), self._records.get(name)
        found = None if data is None else sha256_of(data)
        own = {digest(asdict(credit)): credit for credit in credits}
        self._credits |= own
        is_ours = record is not None and found == record.sha256
        if (
            data is None
            or found is None
            or self.starts_anew
            or (record and is_ours and record.inputs != digests)
        ):
            made = make()
            self._records[name] = _Record(sha256_of(made), digests, list(own))
            if self._records[name].sha256 != found:
                self.made[name] = made
            return Kept(made, self._records[name].sha256, tuple(own.values()))

        record = record or _Record("", digests, list(own))
        if is_ours:  # it is what these sources give, whichever gave it first
            record = replace(record, credits=list(own))
        if record.warned_sha256 not in (None, found):
            record = _Record(record.sha256, record.warned_inputs, record.credits)
        changed = tuple(key for key in digests if digests[key] != record.inputs.get(key))
        self._records[name] = (
            replace(record, warned_sha256=found, warned_inputs=digests) if changed else record
        )
        self.edited += [name] * (not is_ours)
        if misfits := [key for key in changed if key in frame]:
            self._on_disk[name] = self._records[name]
            self._write_state(self._on_disk, {})
            raise NotelakeError(
                f"{self.path / name} was edited, and has gone stale: it no longer fits the song's "
                f"{' and '.join(misfits)}. Nothing was changed. Undo that change, edit the file to "
                "fit, or move it away to have it made again."
            )
        self.stale |= {name: changed} if changed else {}
        return Kept(
            data, found, tuple(self._credits[key] for key in record.credits), not is_ours, changed
        )

    def keep_first(
        self,
        name: str,
        inputs: dict[str, Any],
        make: Callable[[], tuple[bytes, list[Credit]]],
        again: bool,
    ) -> Kept:
        """A file that is made once, and then only if it is missing or asked for `again`."""
        digests = {key: digest(value) for key, value in inputs.items()}
        data, record = self._read(name), self._records.get(name)
        if data is None or record is None or again or self.starts_anew:
            before, (data, made_with) = data, make()
            own = {digest(asdict(credit)): credit for credit in made_with}
            self._credits |= own
            record = self._records[name] = _Record(sha256_of(data), digests, list(own))
            self.made |= {name: data} if data != before else {}
        is_edited = sha256_of(data) != record.sha256
        self.edited += [name] * is_edited
        changed = tuple(key for key in digests if digests[key] != record.inputs.get(key))
        credits = tuple(self._credits[key] for key in record.credits)
        return Kept(data, sha256_of(data), credits, is_edited, changed)

    def copy(self, name: str, data: bytes) -> None:
        """A file that the writer gave. Theirs is the original, so it always replaces ours."""
        self._records[name] = _Record(sha256_of(data), {}, [])
        if self._read(name) != data:
            self.made[name] = data

    def commit(self, settings: dict[str, Any]) -> list[str]:
        """Write what was made. Gives the new names of any edited files that had to make way."""
        self.settings, moved = settings, []
        # Told first, so that after a kill our own files are not taken for the writer's.
        self._write_state(self._on_disk, {name: self._records[name] for name in self.made})
        for name, data in self.made.items():
            path, before = self.path / name, self._on_disk.get(name)
            present = self._read(name)  # again: it may have been saved while the song was made
            if present is not None and sha256_of(present) != (before and before.sha256):
                names = (path.with_stem(f"{path.stem}.edited-{n}") for n in count(1))
                moved.append(path.rename(next(p for p in names if not p.exists())).name)
            write_file(path, data)
        for path in self.path.glob("*.partial"):
            if UNFINISHED.fullmatch(path.name):
                path.unlink()
        self._write_state(self._records, {})
        return moved

    def _read(self, name: str) -> bytes | None:
        return (self.path / name).read_bytes() if (self.path / name).exists() else None

    def _read_state(self) -> None:
        state = read_json(store_at(self.path), STATE_FILE, FORMAT, "a song folder")
        try:
            self.settings = dict(state["settings"])
            self._credits = {key: credit_from(fields) for key, fields in state["credits"].items()}
            self._records = {name: _Record(**fields) for name, fields in state["files"].items()}
            for name, fields in state["pending"].items():
                if sha256_of(self._read(name) or b"") == fields["sha256"]:
                    self._records[name] = _Record(**fields)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise NotelakeError(f"{self.path / STATE_FILE} is damaged: {error!r}") from error

    def _write_state(self, files: dict[str, _Record], pending: dict[str, _Record]) -> None:
        used = sorted({key for r in (*files.values(), *pending.values()) for key in r.credits})
        state = {
            "settings": self.settings,
            "files": {name: asdict(files[name]) for name in sorted(files)},
            "pending": {name: asdict(record) for name, record in pending.items()},
            "credits": {key: asdict(self._credits[key]) for key in used},
        }
        write_json(store_at(self.path), STATE_FILE, FORMAT, state)


def sha256_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _is_visible(path: Path) -> bool:
    return not path.name.startswith(".") and not UNFINISHED.fullmatch(path.name)
