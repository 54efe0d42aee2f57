"""Blocking pieces, families and corpora."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from ..support.errors import NotelakeError
from .corrections import check_reason
from .families import up_to_date
from .lake import Lake, Snapshot, now, open_lake
from .lineage import made_from
from .lookup import check_corpus, find_piece
from .purge import purge_contents


@dataclass(frozen=True)
class Blocked:
    n_pieces: int
    n_copies: int  # copies and excerpts, which are blocked with them but never purged unasked
    is_purged: bool
    affected: pa.Table  # the splits and outputs that hold any of them


def block(
    lake: Lake | str | Path,
    target: str | Path | None,
    reason: str,
    family: bool = False,
    corpus: str | None = None,
    purge: bool = False,
) -> Blocked:
    """Take down a piece, its whole `family`, or a `corpus`. `purge` also erases their content."""
    check_reason(reason)
    lake = open_lake(lake)

    def record(snapshot: Snapshot) -> pa.Table:
        pieces = _pieces(snapshot, target, family, corpus)
        rows = {"piece_id": [None] if corpus else pieces["piece_id"].to_pylist()}
        stamp = {"corpus": corpus, "reason": reason, "is_whole_family": family, "is_purged": purge}
        for column, value in (stamp | {"recorded_at": now()}).items():
            rows[column] = [value] * len(rows["piece_id"])
        snapshot.append("block_log", rows, {"command": "block", "reason": reason})
        return pieces

    # Copies are found first, while the notes are still there to compare.
    pieces = lake.update(lambda _: record(up_to_date(lake)))
    if purge:
        purge_contents(lake, pieces, corpus)
    snapshot = lake.snapshot()
    n_copies = snapshot.query(
        "SELECT count(*) FROM family_rows ANTI JOIN named USING (piece_id) WHERE rights_group_id IN "
        "(SELECT rights_group_id FROM family_rows SEMI JOIN named USING (piece_id))",
        named=pieces,
    )[0][0].as_py()
    return Blocked(pieces.num_rows, n_copies, purge, made_from(snapshot, pieces))


def unblock(
    lake: Lake | str | Path,
    target: str | Path | None,
    reason: str,
    family: bool = False,
    corpus: str | None = None,
) -> int:
    """Lift the blocks on these, unless they were purged. Gives how many were lifted."""
    check_reason(reason)

    def lift(snapshot: Snapshot) -> int:
        lifted = "corpus = $corpus" if corpus else "piece_id IN (FROM named) AND $corpus IS NULL"
        query = f"FROM block_log WHERE is_purged OR ({lifted}) IS NOT TRUE"
        kept = snapshot.query(query, named=_pieces(snapshot, target, family, corpus), corpus=corpus)
        n_lifted = snapshot.query("FROM block_log").num_rows - kept.num_rows
        if n_lifted == 0:
            raise NotelakeError(
                "There is no such block that can be lifted. The view blocks lists all."
            )
        snapshot.replace("block_log", kept, {"command": "unblock", "reason": reason})
        return n_lifted

    return open_lake(lake).update(lift)


def _pieces(
    snapshot: Snapshot, target: str | Path | None, family: bool, corpus: str | None
) -> pa.Table:
    if corpus and not target and not family:
        check_corpus(snapshot, corpus)
        query = (
            "SELECT DISTINCT piece_id FROM files WHERE corpus = $corpus AND piece_id IS NOT NULL"
        )
        return snapshot.query(query, corpus=corpus)
    if corpus or not target:
        raise NotelakeError("Name either one piece, with or without --family, or a --corpus.")
    return snapshot.query(
        "SELECT piece_id FROM families WHERE piece_id = $id OR $family AND "
        "family_id = (SELECT family_id FROM families WHERE piece_id = $id)",
        id=find_piece(snapshot, target),
        family=family,
    )
