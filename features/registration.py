"""Asking and telling the lake, for code that must also run where there is no lake."""

import hashlib
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq

from ..support.errors import NotelakeError
from ..support.provenance import FILE_NAME, Provenance, digest, read_provenance
from ..support.store import store_at
from .shard_format import INDEX


def register_if_reachable(provenance: Provenance, location: str | Path) -> bool:
    with suppress(NotelakeError, OSError):
        if provenance.lake and _may_be_there(provenance.lake):
            from ..catalog.artifacts import register

            register(provenance.lake, location)
            return True
    return False


def refuse_blocked(shards: str | Path, parents: list[Provenance]) -> None:
    """Shards outlive a takedown, so their lake is asked, where it can be reached."""
    blocked: list[str] = []
    with suppress(NotelakeError, OSError):
        lake = next((parent.lake for parent in parents if parent.kind == "shards"), None)
        if lake and _may_be_there(lake):
            from ..catalog.artifacts import blocked_among

            with store_at(shards).open(INDEX) as file:
                blocked = blocked_among(lake, pq.ParquetFile(file).read(["piece_id"]))
    if blocked:
        raise NotelakeError(
            f"{shards} holds music that has been blocked since ({len(blocked):,} of its pieces, such "
            f"as {blocked[0]}). Run `notelake split` and `notelake shards` again, and train on those."
        )


def prompt_provenance(path: Path, lake: str | None) -> Provenance:
    """A prompt binds what is made from it. Its tier is unknown, unless the lake or we know it."""
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    with suppress(NotelakeError, OSError):
        made = read_provenance(store_at(path.parent), f"{path.name}.{FILE_NAME}")
        if made.details.get("sha256") == sha256:
            return made
    with suppress(NotelakeError, OSError):
        if lake and _may_be_there(lake):
            from ..catalog.artifacts import provenance_of_pieces

            if known := provenance_of_pieces(lake, [sha256]).get(sha256):
                return known
    return Provenance(
        digest(sha256), "prompt", "unknown", None, [], [], [], details={"sha256": sha256}
    )


def _may_be_there(lake: str) -> bool:
    return "://" in lake or Path(lake).is_dir()
