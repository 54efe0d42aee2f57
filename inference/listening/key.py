"""A test's key, which lies beside the raters' folder and never in it.

The test's id is the digest of its key: the conditions, the questions, the rules of screening,
and the checksum of every file that raters get. Answers name that id.
"""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...support.errors import NotelakeError
from ...support.provenance import digest, read_json, write_json
from ...support.store import store_at
from .design import Clip, Trial

KEY_FILE, FORMAT = "key.json", 1
PAGE, CLIPS = "index.html", "clips"
ID_PLACE = "0" * 24  # stands in the page for the id, which depends on the page


@dataclass(frozen=True)
class Key:
    kind: str
    title: str
    batch_id: str
    batch_path: str  # from the key's folder
    settings: dict[str, Any]
    systems: list[str]
    questions: list[dict[str, str]]  # id, name and text, in the order asked
    trials: list[Trial]
    max_failed_share: float  # of a rater's checks
    flags: list[str]
    n_left_out: int  # requests that some system did not answer
    tier: str
    credits: list[str]
    checksums: dict[str, str]  # by path in the raters' folder

    @property
    def id(self) -> str:
        return digest(asdict(self))


def key_folder(test: str | Path) -> Path:
    path = Path(test).resolve()
    return path.with_name(f"{path.name}-key")


def checksum(path: Path, test_id: str = ID_PLACE) -> str:
    data = path.read_bytes().replace(test_id.encode(), ID_PLACE.encode())
    return hashlib.sha256(data).hexdigest()


def write_key(key: Key, test: str | Path) -> None:
    write_json(store_at(key_folder(test)), KEY_FILE, FORMAT, {"id": key.id, **asdict(key)})


def read_key(test: str | Path) -> Key:
    """It refuses a test whose key or files have changed since it was made."""
    folder = key_folder(test)
    if not (folder / KEY_FILE).exists():
        raise NotelakeError(
            f"{test} is not a listening test, or its key has been moved: {folder / KEY_FILE} is "
            "missing. Give the raters' folder that `listen` made, with its key's folder beside it."
        )
    content = read_json(store_at(folder), KEY_FILE, FORMAT, "a listening test's key")
    try:
        test_id = content.pop("id")
        content["trials"] = [
            Trial(**each | {"clips": tuple(Clip(**clip) for clip in each["clips"])})
            for each in content["trials"]
        ]
        key = Key(**content)
    except (KeyError, TypeError) as error:
        raise NotelakeError(f"{folder / KEY_FILE} is damaged: {error!r}") from error
    if key.id != test_id:
        raise NotelakeError(f"{folder / KEY_FILE} has been changed since the test was frozen.")
    for name, expected in key.checksums.items():
        path = Path(test) / name
        if not path.exists() or checksum(path, test_id) != expected:
            what = "changed" if path.exists() else "removed"
            raise NotelakeError(f"{path} has been {what} since the test was frozen. Put it back.")
    return key
