"""The song folder: which files are current, which the writer has edited, and which to make again.

Nothing is written until every stage has succeeded, and an edited file is never written over.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from ...support.errors import NotelakeError
from ...support.output_folder import UNFINISHED
from ...support.provenance import digest, read_json, write_json
from ...support.store import store_at
from .credits import Credit, credit_from

STATE_FILE, FORMAT = "song.json", 1
START_AGAIN = (
    "Put it back, or make the song in a new folder from the files in sources/, and then copy the "
    "files that you edited into that."
)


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
        self.path, self.starts_anew = Path(location).expanduser(), starts_anew
        self.settings: dict[str, Any] = {}
        self.made: dict[str, bytes] = {}
        self.edited: list[str] = []
        self.stale: dict[str, tuple[str, ...]] = {}
        self._records: dict[str, _Record] = {}
        self._credits: dict[str, Credit] = {}
        self._memory: dict[str, list[str]] = {}  # by subject: a digest, and a value as JSON
        self._superseded: dict[str, bytes] = {}  # by the files that `edit` has changed
        if "://" in str(location):
            raise NotelakeError(f"{location} is not on this machine. Give a local folder.")
        if self.path.is_file():
            raise NotelakeError(f"{location} is a file, where a folder is needed.")
        if (self.path / STATE_FILE).exists():
            self._read_state()
        elif (self.path / "plan.csv").exists():
            raise NotelakeError(f"{location} has lost its {STATE_FILE}. {START_AGAIN}")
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
        digests, keys = _digests(inputs), self._keys_of(credits)
        data, record = self.read(name), self._records.get(name)
        found = None if data is None else sha256_of(data)
        if data is not None and found is not None and not self.starts_anew:
            if record is None or found != record.sha256:
                record = record or _Record("", digests, keys)
                changed = self._note_edit(name, found, record, digests, frame)
                return Kept(data, found, self._credits_of(record.credits), True, changed)
            if record.inputs == digests:  # it is what these sources give, whichever gave it first
                self._records[name] = _Record(found, digests, keys)
                return Kept(data, found, self._credits_of(keys))
        del data  # it may be long audio
        made = make()
        record = self._records[name] = _Record(sha256_of(made), digests, keys)
        if record.sha256 != found:
            self.made[name] = made
        return Kept(made, record.sha256, self._credits_of(keys))

    def keep_first(
        self,
        name: str,
        inputs: dict[str, Any],
        make: Callable[[], tuple[bytes, list[Credit]]],
        again: bool,
    ) -> Kept:
        """A file that is made once, and then only if it is missing or asked for `again`."""
        data, record = self.read(name), self._records.get(name)
        if data is None or record is None or again or self.starts_anew:
            before, (data, credits) = data, make()
            record = _Record(sha256_of(data), _digests(inputs), self._keys_of(credits))
            self._records[name] = record
            if data != before:
                self.made[name] = data
        if is_edited := sha256_of(data) != record.sha256:
            self.edited.append(name)
        credits = self._credits_of(record.credits)
        return Kept(data, sha256_of(data), credits, is_edited, self.changed(name, inputs))

    def changed(self, name: str, inputs: dict[str, Any]) -> tuple[str, ...]:
        """The inputs that are no longer those that the file was made from."""
        record = self._records.get(name)
        return _differing(_digests(inputs), record.inputs) if record else ()

    def copy(self, name: str, data: bytes) -> None:
        """A file that the writer gave. Theirs is the original, so it always replaces ours."""
        self._records[name] = _Record(sha256_of(data), {}, [])
        if self.read(name) != data:
            self.made[name] = data

    def edit(self, name: str, before: bytes, after: bytes) -> None:
        """Change a file for the writer. If theirs holds more than `before`, it is set aside."""
        if after != before:
            self.made[name], self._superseded[name] = after, before

    def read(self, name: str) -> bytes | None:
        return self.made[name] if name in self._superseded else self._read_from_disk(name)

    def remember(self, subject: str, inputs: Any, value: Any) -> None:
        """Keep a JSON value for the next run."""
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        self._memory[subject] = [digest(inputs, text), text]

    def recall(self, subject: str, inputs: Any) -> Any:
        """What was remembered for the same inputs, or None."""
        expected, text = self._memory.get(subject, ("", ""))
        is_current = expected == digest(inputs, text) and not self.starts_anew
        return json.loads(text) if is_current else None

    def commit(self, settings: dict[str, Any]) -> list[str]:
        """Write what was made. Gives the new names of any edited files that had to make way."""
        store = store_at(self.path)
        if not store.exists(STATE_FILE):
            self._write_state({}, {})  # whatever a kill leaves, the folder is known as ours
        # The files take their names together, at the end of this block, when all are whole.
        with ExitStack() as files:
            for name, data in self.made.items():
                files.enter_context(store.create(name)).write(data)
            self.settings = settings
            # Told first, so that after a kill our own files are not taken for the writer's.
            self._write_state(self._on_disk, {name: self._records[name] for name in self.made})
            moved = [self._set_aside(name) for name in self.made if self._holds_an_edit(name)]
        for path in self.path.rglob("*.partial"):
            if UNFINISHED.fullmatch(path.name):
                path.unlink()
        self._write_state(self._records, {})
        return moved

    def _note_edit(
        self,
        name: str,
        sha256: str,
        record: _Record,
        digests: dict[str, str],
        frame: Collection[str],
    ) -> tuple[str, ...]:
        """Gives the inputs that have changed since the edit."""
        if record.warned_sha256 not in (None, sha256):
            record = _Record(record.sha256, record.warned_inputs, record.credits)
        if changed := _differing(digests, record.inputs):
            record = replace(record, warned_sha256=sha256, warned_inputs=digests)
            self.stale[name] = changed
        self._records[name] = record
        if name not in self.edited:
            self.edited.append(name)
        if misfits := [key for key in changed if key in frame]:
            self._on_disk[name] = record
            self._write_state(self._on_disk, {})
            raise NotelakeError(
                f"{self.path / name} was edited, and has gone stale: it no longer fits the song's "
                f"{' and '.join(misfits)}. Nothing was changed. Undo that change, edit the file to "
                "fit, or move it away to have it made again."
            )
        return changed

    def _holds_an_edit(self, name: str) -> bool:
        """It is read again, since it may have been saved while the song was made."""
        present, record = self._read_from_disk(name), self._on_disk.get(name)
        if present is None or present == self._superseded.get(name):
            return False
        return record is None or sha256_of(present) != record.sha256

    def _set_aside(self, name: str) -> str:
        path = self.path / name
        names = (path.with_stem(f"{path.stem}.edited-{n}") for n in count(1))
        return path.rename(next(other for other in names if not other.exists())).name

    def _keys_of(self, credits: Iterable[Credit]) -> list[str]:
        by_key = {digest(asdict(credit)): credit for credit in credits}
        self._credits |= by_key
        return list(by_key)

    def _credits_of(self, keys: list[str]) -> tuple[Credit, ...]:
        return tuple(self._credits[key] for key in keys)

    def _read_from_disk(self, name: str) -> bytes | None:
        return (self.path / name).read_bytes() if (self.path / name).exists() else None

    def _read_state(self) -> None:
        state = read_json(store_at(self.path), STATE_FILE, FORMAT, "a song folder")
        try:
            self.settings = dict(state["settings"])
            self._credits = {key: credit_from(fields) for key, fields in state["credits"].items()}
            self._records = {name: _Record(**fields) for name, fields in state["files"].items()}
            self._memory = {
                subject: [key, text] for subject, (key, text) in state["memory"].items()
            }
            for name, fields in state["pending"].items():
                if sha256_of(self.read(name) or b"") == fields["sha256"]:
                    self._records[name] = _Record(**fields)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise NotelakeError(f"{self.path / STATE_FILE} is damaged. {START_AGAIN}") from error

    def _write_state(self, files: dict[str, _Record], pending: dict[str, _Record]) -> None:
        used = sorted({key for r in (*files.values(), *pending.values()) for key in r.credits})
        state = {
            "settings": self.settings,
            "files": {name: asdict(files[name]) for name in sorted(files)},
            "pending": {name: asdict(record) for name, record in pending.items()},
            "credits": {key: asdict(self._credits[key]) for key in used},
            "memory": dict(sorted(self._memory.items())),
        }
        write_json(store_at(self.path), STATE_FILE, FORMAT, state)


def sha256_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _digests(inputs: dict[str, Any]) -> dict[str, str]:
    return {key: digest(value) for key, value in inputs.items()}


def _differing(now: dict[str, str], before: dict[str, str]) -> tuple[str, ...]:
    return tuple(key for key in now if now[key] != before.get(key))


def _is_visible(path: Path) -> bool:
    return not path.name.startswith(".") and not UNFINISHED.fullmatch(path.name)
