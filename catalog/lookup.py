"""Finding the piece that a user means."""

import hashlib
import os
import re
from pathlib import Path

from ..support.errors import NotelakeError
from ..support.path_matching import PathFinder
from .lake import Snapshot

PIECE_ID = re.compile(r"[0-9a-f]{8,64}")
WAYS_TO_NAME = "Give one file on disk, a path as the view files has it, or a piece id."
FILES = "SELECT corpus || '/' || path AS name, piece_id FROM files WHERE piece_id IS NOT NULL"


def find_piece(snapshot: Snapshot, target: str | Path) -> str:
    """By a file on disk, the start of a piece id or SHA-256, or a path inside a corpus."""
    typed, sha256 = str(target), sha256_on_disk(target)
    key = sha256 or typed.lower()
    found: list[dict[str, str]] = []
    if PIECE_ID.fullmatch(key):
        found = snapshot.query(f"{FILES} AND starts_with(sha256, $key)", key=key).to_pylist()
    if not found and not sha256:
        name = typed.replace("\\", "/").rpartition("/")[2]
        near = snapshot.query(
            f"{FILES} AND contains(nfc_normalize(lower(path)), nfc_normalize(lower($name)))",
            name=name,
        ).to_pylist()
        names = PathFinder(row["name"] for row in near).find(typed)
        found = [row for row in near if row["name"] in names]
    if not found:
        hint = "`notelake match` finds its copies." if sha256 else WAYS_TO_NAME
        raise NotelakeError(f"The lake has no piece that is {typed}. {hint}")
    choices = {row["piece_id"]: row["name"] for row in found}
    if len(choices) > 1:
        listed = ", ".join(f"{name} ({piece_id})" for piece_id, name in list(choices.items())[:4])
        raise NotelakeError(f"{typed} could be {listed}. Give the piece id.")
    return found[0]["piece_id"]


def sha256_on_disk(path: str | Path) -> str | None:
    """A file at hand is known by its bytes, whatever it has been renamed to."""
    if not os.path.isfile(path := os.path.expanduser(path)):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_corpus(snapshot: Snapshot, corpus: str) -> None:
    names = snapshot.query("SELECT DISTINCT corpus FROM file_log ORDER BY corpus")[0].to_pylist()
    if corpus not in names:
        raise NotelakeError(
            f"The lake has no corpus named {corpus}. It has {', '.join(names) or 'none'}."
        )
