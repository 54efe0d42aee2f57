"""Blocking pieces, families and corpora."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from ..support.errors import NotelakeError
from .corrections import check_reason
from .families import up_to_date
from .lake import Lake, Snapshot, open_lake, stamped
from .lineage import bound_to, made_from
from .lookup import check_corpus, find_piece
from .purge import purge_contents

LIFTED = "NOT is_purged AND if($corpus IS NULL, piece_id IN (FROM named), corpus = $corpus)"


@dataclass(frozen=True)
class Blocked:
    n_pieces: int
    n_copies: int  # copies and excerpts, which are blocked with them but never purged unasked
    n_renders: int  # of them and their copies; a purge erases those of the named pieces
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
    """Take down a piece, its whole `family`, or a `corpus`. `purge` erases them and their renders."""
    check_reason(reason)
    lake = open_lake(lake)

    def record(snapshot: Snapshot) -> pa.Table:
        pieces = _pieces(snapshot, target, family, corpus)
        named = {"piece_id": [None]} if corpus else pieces
        rows = stamped(named, corpus=corpus, reason=reason, is_whole_family=family, is_purged=purge)
        snapshot.append("block_log", rows, {"command": "block", "reason": reason})
        return pieces

    # Copies are found first, while the notes are still there to compare.
    pieces = lake.update(lambda _: record(up_to_date(lake)))
    if purge:
        purge_contents(lake, pieces, corpus)
    snapshot = lake.snapshot()
    bound = Counter(bound_to(snapshot, pieces)["held_as"].to_pylist())
    n_copies, n_renders = bound["a copy or excerpt"], bound["a render"]
    return Blocked(pieces.num_rows, n_copies, n_renders, purge, made_from(snapshot, pieces))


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
        values = {"named": _pieces(snapshot, target, family, corpus), "corpus": corpus}
        lifted = snapshot.query(f"FROM block_log WHERE {LIFTED}", **values)
        if lifted.num_rows == 0:
            raise NotelakeError(
                "There is no such block that can be lifted. A purge is for good, and a copy or a "
                "render is freed with what it came from. The view blocks lists all."
            )
        if not family and any(lifted["is_whole_family"].to_pylist()):
            raise NotelakeError(f"{target} was blocked with its whole family. Add --family.")
        kept = snapshot.query(f"FROM block_log WHERE ({LIFTED}) IS NOT TRUE", **values)
        snapshot.replace("block_log", kept, {"command": "unblock", "reason": reason})
        return lifted.num_rows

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
