"""Dedup: link the pieces that are related, and group them into families and copy sets."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..support.parallel import Workers, workers
from .audio_search import audio_links
from .grouping import group
from .lake import Lake, Snapshot, open_lake
from .library import Library, load_library
from .links import (
    COPY,
    EXCERPT,
    KINDS,
    RENDER,
    SAME_RECORDING,
    SAME_WORK,
    USER,
    Links,
    certain,
    merged,
    only,
)
from .piece_ids import id_texts, rows_in
from .readiness import dedup_inputs, has_current_families
from .search import add_links, same_notes, sharing
from .word_search import word_links


@dataclass(frozen=True)
class Families:
    n_pieces: int
    n_families: int
    n_copies: int  # beyond the first of each set
    largest_family: int


def dedup(
    lake: Lake | str | Path, notes_only: bool = False, scheduler: str | None = None
) -> Families:
    """Compare the pieces that are new with all others. `notes_only` ignores lyrics and all ids."""
    with workers(scheduler) as pool:
        return open_lake(lake).update(lambda snapshot: _dedup(snapshot, notes_only, pool))


def up_to_date(lake: Lake, scheduler: str | None = None) -> Snapshot:
    """A snapshot whose families cover all its files, so that its tiers and splits can be trusted."""
    while True:
        snapshot = lake.snapshot()
        if has_current_families(snapshot):
            return snapshot
        dedup(lake, scheduler=scheduler)


def _dedup(snapshot: Snapshot, notes_only: bool, pool: Workers) -> Families:
    note: dict[str, Any] = {
        "command": "dedup",
        "inputs": dedup_inputs(snapshot),
        "notes_only": notes_only,
    }
    last = snapshot.last_note("family_rows")
    if note.items() <= last.items():
        return Families(**last["result"])

    library = load_library(snapshot)
    piece_ids, n = library.piece_ids, len(library.piece_ids)
    with library.spill:
        links = _from_music(snapshot, library, pool)
    del library
    if not notes_only:
        links = merged(links, _from_metadata(snapshot, piece_ids), word_links(snapshot, piece_ids))
    renders = snapshot.query("SELECT DISTINCT piece_id, rendered_from FROM renders")
    links = merged(
        links, certain(*(rows_in(piece_ids, end) for end in renders.columns), kind=RENDER)
    )
    overrules = snapshot.query("SELECT piece_a, piece_b, is_related FROM overrules")
    pairs = np.column_stack([rows_in(piece_ids, overrules[end]) for end in ("piece_a", "piece_b")])
    is_related = overrules["is_related"].to_numpy()
    together, apart = pairs[is_related], pairs[~is_related]
    links = merged(links, certain(together[:, 0], together[:, 1], USER))

    families, is_joined = group(n, links, apart)
    copy_sets = group(n, only(links, is_joined & (links.kind <= COPY)))[0]
    rights_groups = group(n, only(links, is_joined & (links.kind <= EXCERPT)))[0]
    sizes = np.bincount(families, minlength=1)
    result = Families(
        n, int((sizes > 0).sum()), int((copy_sets != np.arange(n)).sum()), int(sizes.max())
    )

    texts = id_texts(piece_ids)
    is_alone = np.bincount(rights_groups)[rights_groups] == 1
    link_rows = {
        "piece_a": texts.take(links.a),
        "piece_b": texts.take(links.b),
        "kind": pa.array(KINDS).take(links.kind),
        "score": links.score,
        "semitones": pa.array(links.semitones, mask=links.semitones < 0),
        "is_joined": is_joined,
    }
    family_rows = {
        "piece_id": texts,
        "family_id": texts.take(families),
        "copy_set_id": texts.take(copy_sets),
        "rights_group_id": texts.take(pa.array(rights_groups, mask=is_alone)),
    }
    snapshot.replace("link_rows", link_rows, {"command": "dedup"})
    snapshot.replace("family_rows", family_rows, note | {"result": asdict(result)})
    return result


def _from_music(snapshot: Snapshot, library: Library, pool: Workers) -> Links:
    """Links found earlier are kept, and only the pieces without a family are searched for."""
    piece_ids, n = library.piece_ids, len(library.piece_ids)
    is_new = np.ones(n, bool)
    known = same_notes(library)
    if "family_rows" in snapshot.tables:
        is_new[rows_in(piece_ids, snapshot.query("SELECT piece_id FROM family_rows")[0])] = False
        stored = snapshot.query(
            "SELECT piece_a, piece_b, (list_position($kinds, kind) - 1)::TINYINT, score, semitones "
            "FROM link_rows WHERE kind IN ('copy', 'excerpt', 'relative')",
            kinds=list(KINDS),
        )
        ends = (rows_in(piece_ids, column) for column in stored.columns[:2])
        earlier = Links(*ends, *(column.to_numpy() for column in stored.columns[2:]))
        # A run that was cut short may have left links of pieces that are still new.
        known = merged(known, only(earlier, ~is_new[earlier.a] & ~is_new[earlier.b]))
    recorded = snapshot.query("SELECT piece_id FROM contents WHERE kind IN ('mix', 'stems')")[0]
    recordings = np.setdiff1d(rows_in(piece_ids, recorded), [-1])
    known = merged(known, audio_links(snapshot.lake, library.places, recordings, is_new, pool))
    is_new[recordings] = False
    return add_links(library, np.flatnonzero(is_new), known, pool)


def _from_metadata(snapshot: Snapshot, piece_ids: np.ndarray) -> Links:
    parts = []
    for kind, column in ((SAME_RECORDING, "recording_id"), (SAME_WORK, "work_id")):
        # A user's own ids mean something only within their corpus, unless they have a prefix.
        named = snapshot.query(
            f"SELECT piece_id, dense_rank() OVER (ORDER BY hash({column}, "
            f"CASE WHEN {column} NOT LIKE '%:%' THEN corpus END)) AS key "
            f"FROM files WHERE piece_id IS NOT NULL AND {column} IS NOT NULL"
        )
        rows = rows_in(piece_ids, named["piece_id"])
        parts.append(sharing(rows, named["key"].to_numpy(), kind))
    return merged(*parts)
