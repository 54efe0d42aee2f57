"""Which pieces a checkpoint learned from, and where they can still be read."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from ...features.epc.decoder import decode
from ...features.shard_format import Shards, open_shards
from ...support.errors import NotelakeError
from ...support.provenance import Provenance
from ...support.store import store_at
from .figures import TICK_S, strikes_of
from .index_files import Entry, Source
from .lake_source import known_source, snapshot_of

PIECES_AT_ONCE = 256


def checkpoint_of(made: Provenance | None) -> Provenance | None:
    """The one that made a generation."""
    return next((p for p in made.parents if p.kind == "checkpoint"), None) if made else None


def training_shards(made: Provenance) -> dict[str, Provenance]:
    """The shard sets of every stage and every earlier checkpoint, by id. A prompt teaches nothing.

    A checkpoint that names neither stands for itself, so that it is reported and not passed over.
    """
    if made.kind == "shards":
        return {made.artifact_id: made}
    teachers = [parent for parent in made.parents if parent.kind in ("shards", "checkpoint")]
    found = {id: shards for each in teachers for id, shards in training_shards(each).items()}
    return found or {made.artifact_id: made}


def training_sources(
    checkpoint: Provenance, lake: str | None, shard_folders: Sequence[str]
) -> tuple[list[Source], str | None]:
    """What can be searched, and why the rest cannot. Lakes come first: they know titles and terms."""
    wanted, sources, reasons = training_shards(checkpoint), [], []
    if any(each.kind == "shards" and each.details.get("kind") == "sag" for each in wanted.values()):
        return [], "The checkpoint was trained on recordings, and only notes can be searched."
    folders = [open_shards(folder) for folder in shard_folders]
    named = (shards.lake for shards in wanted.values())
    for location in dict.fromkeys(filter(None, (lake and store_at(lake).location, *named))):
        if not wanted:
            break
        try:
            snapshot = snapshot_of(location)
        except (NotelakeError, OSError) as error:
            reasons.append(str(error))
            continue
        source, found = known_source(snapshot, list(wanted.values()))
        wanted = {id: shards for id, shards in wanted.items() if id not in found}
        sources += [source] if source else []
        reasons.append("The lake does not know them.")
    for shards in folders:
        if wanted.pop(shards.provenance.artifact_id, None):
            sources.append(shard_source(shards))
        else:
            reasons.append(f"{shards.store.location} holds other shards.")
    if not wanted:
        return sources, None
    names = " and ".join(f"the {each.kind} {id}" for id, each in wanted.items())
    lost = f"The training pieces of {names} cannot be reached."
    return sources, " ".join([lost, *(dict.fromkeys(reasons) or ["The provenance names no lake."])])


def shard_source(shards: Shards) -> Source:
    """The train part. Shards hold no titles, and the terms are those of the whole set."""
    rows, made = shards.rows_of("train"), shards.provenance
    licenses = f"{'one of ' * (len(made.licenses) > 1)}{', '.join(made.licenses)}"
    ids = shards.index["piece_id"].take(rows).sort()
    about = {"title": None, "path": None, "license": licenses or None}
    about["license_tier"] = made.license_tier
    columns = {
        name: pa.repeat(pa.scalar(text, pa.string()), len(ids)) for name, text in about.items()
    }
    return Source(
        f"the {len(rows):,} training pieces in {shards.store.location}",
        pa.table({"piece_id": ids} | columns),
        shards.manifest["parts"]["train"]["n_notes"],
        shards.store.location,
        "train",
        made.artifact_id,
        partial(_read_shards, shards, rows),
    )


def _read_shards(shards: Shards, rows: np.ndarray) -> Iterator[list[Entry]]:
    for first in range(0, len(rows), PIECES_AT_ONCE):
        yield [_entry(shards, row) for row in rows[first : first + PIECES_AT_ONCE].tolist()]


def _entry(shards: Shards, row: int) -> Entry:
    arrays = shards.arrays(row)
    strikes, bar_ticks = strikes_of(decode(arrays["epc"]).notes), arrays.get("bar_ticks", ())
    return Entry(shards.index["piece_id"][row].as_py(), strikes, np.multiply(bar_ticks, TICK_S))
