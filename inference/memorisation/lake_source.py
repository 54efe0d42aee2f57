"""A lake's pieces for the index. The catalog is imported late, since inference needs no lake."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ...features.epc.performance import performance_of
from ...music.grid import declared_grid
from ...music.piece import Piece
from ...support.provenance import Provenance
from .figures import strikes_of
from .index_files import Entry, Source

if TYPE_CHECKING:
    from ...catalog.lake import Snapshot


def snapshot_of(lake: str) -> "Snapshot":
    from ...catalog.lake import open_lake

    return open_lake(lake).snapshot()


def declared_bar_lines_s(piece: Piece) -> np.ndarray:
    """The bars that a sequencer shows for the file."""
    grid = declared_grid(piece)
    return grid.timeline.seconds(grid.timeline.bar_starts_q) - grid.timeline.seconds(grid.origin_q)


def known_source(snapshot: "Snapshot", wanted: list[Provenance]) -> tuple[Source | None, set[str]]:
    """The training pieces of those shard sets that this lake knows, and the ids of those sets."""
    from ...catalog.artifacts import split_checksum

    # A batch also records the shards of other lakes' checkpoints, but without a split.
    ours = "SELECT artifact_id FROM artifacts WHERE split_name IS NOT NULL"
    registered = set(snapshot.query(ours)[0].to_pylist())
    found, parts = set(), []
    for shards in wanted:
        name, version = shards.details.get("split", ""), shards.details.get("split_version", 0)
        if shards.kind != "shards":
            continue
        if shards.artifact_id in registered:
            query = "SELECT piece_id FROM lineage WHERE artifact_id = $id AND part = 'train'"
            parts.append(snapshot.query(query, id=shards.artifact_id))
        elif (
            version and split_checksum(snapshot, name, version) == shards.details["split_checksum"]
        ):
            query = "SELECT piece_id FROM split_log WHERE (name, version, part) = ($name, $version, 'train')"
            parts.append(snapshot.query(query, name=name, version=version))
        else:
            continue
        found.add(shards.artifact_id)
    if not found:
        return None, found
    return lake_source(snapshot, pa.concat_tables(parts), "training pieces", sorted(found)), found


def whole_source(snapshot: "Snapshot") -> Source:
    pieces = snapshot.query("SELECT piece_id FROM pieces")
    return lake_source(snapshot, pieces, "pieces", [])


def lake_source(snapshot: "Snapshot", asked: pa.Table, what: str, scope: list[str]) -> Source:
    """Blocked pieces are searched too: a quotation of one matters most of all."""
    from ...catalog.queries import sql_files

    location = snapshot.lake.store.location
    rows = snapshot.query(sql_files("queries")["quotable_pieces"], asked_pieces=asked)
    totals = (
        "SELECT hex(bit_xor(md5_number(piece_id || inputs))), coalesce(sum(n_notes), 0)::BIGINT, "
        "(SELECT count(*) FROM contents SEMI JOIN asked_pieces USING (piece_id) WHERE reason = 'purged') "
        "FROM quotable"
    )
    checksum, n_notes, n_purged = (c[0].as_py() for c in snapshot.query(totals, quotable=rows))
    purged = f" ({n_purged:,} more were purged, and cannot be searched)" if n_purged else ""
    return Source(
        f"the {len(rows):,} {what} in {location}{purged}",
        rows.drop_columns(["inputs", "n_notes"]).combine_chunks(),
        n_notes,
        f"{location}/shards",
        " ".join([what, *scope]),
        str(checksum),
        partial(_read_lake, snapshot, rows["piece_id"]),
    )


def _read_lake(snapshot: "Snapshot", piece_ids: pa.ChunkedArray) -> Iterator[list[Entry]]:
    from ...catalog.contents import PIECE_COLUMNS, pieces_from
    from ...catalog.piece_ids import id_bytes, places_of, rows_in

    ids, places = places_of(snapshot, id_bytes(piece_ids))
    bars = snapshot.query(
        "SELECT piece_id, list_append(bar_start_s, bar_end_s[-1])::FLOAT[] FROM latest_music "
        "SEMI JOIN read_pieces USING (piece_id)",
        read_pieces=pa.table({"piece_id": piece_ids}),
    )
    bar_row = np.full(len(ids), -1)
    bar_row[rows_in(ids, bars["piece_id"])] = np.arange(len(bars))
    for name, theirs, ours in places.by_file(np.arange(len(ids))):
        pieces = pieces_from(snapshot.lake.read("contents", name, PIECE_COLUMNS).take(theirs))
        yield [
            Entry(
                id.decode(),
                strikes_of(performance_of(piece).notes),
                bars[1][row].values.to_numpy() if row >= 0 else declared_bar_lines_s(piece),
            )
            for id, row, piece in zip(ids[ours], bar_row[ours].tolist(), pieces, strict=True)
        ]
