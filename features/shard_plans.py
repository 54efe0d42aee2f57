"""The plans that EPC samples carry wherever the lake has analysis."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyarrow as pa

from ..catalog.lake import Lake, Snapshot
from ..catalog.piece_ids import Places, id_bytes, rows_in
from ..support.provenance import TIERS, Provenance
from .analysis.analyzer import kept_analyzer, kept_provenance
from .analysis.plan_contract import VERSION
from .analysis.prompts import prompt_arrays
from .analysis.stored import plan_arrays
from .analyze_notes import TABLE, rows_from

SECONDS_PER_PIECE = 0.008  # nearly all for its prompts


@dataclass(frozen=True)
class Analyses:
    places: Places  # of each piece's analysis; its file is -1 if it has none that may be used
    analyzers: list[Provenance]
    about: dict[str, object]
    n_too_restricted: int  # made by an analyser above the split's tier limit

    @property
    def python_s(self) -> float:
        return SECONDS_PER_PIECE * np.count_nonzero(self.places.file >= 0)


def find_analyses(snapshot: Snapshot, pieces: pa.Table, max_tier: str) -> Analyses:
    lake, piece_ids, names = snapshot.lake, id_bytes(pieces["piece_id"]), snapshot.file_names(TABLE)
    file, row = np.full((2, len(pieces)), -1, np.int32)
    latest, made_by = np.zeros(len(pieces), "M8[us]"), np.full(len(pieces), "", object)
    for number, name in enumerate(names):
        stored = lake.read(TABLE, name, ["piece_id", "recorded_at", "analyzer_id"])
        at, times = rows_in(piece_ids, stored["piece_id"]), stored["recorded_at"].to_numpy()
        theirs = np.flatnonzero((at >= 0) & (times > latest[at]))
        ours = at[theirs]
        file[ours], row[ours], latest[ours] = number, theirs, times[theirs]
        made_by[ours] = stored["analyzer_id"].to_numpy()[theirs]

    used = [kept_provenance(lake.store, each) for each in sorted(set(made_by) - {""})]
    allowed = [each for each in used if TIERS.index(each.license_tier) <= TIERS.index(max_tier)]
    is_usable = np.isin(made_by, [each.artifact_id for each in allowed])
    query = (
        "SELECT hex(bit_xor(md5_number(piece_id || inputs))) "
        "FROM latest_music SEMI JOIN used_pieces USING (piece_id)"
    )
    checksum = snapshot.query(query, used_pieces=pieces.select(["piece_id"]))[0][0].as_py()
    about = {"plan_version": VERSION, "analysis_checksum": checksum} if checksum else {}
    places = Places(names, np.where(is_usable, file, -1), row)
    return Analyses(places, allowed, about, int(((file >= 0) & ~is_usable).sum()))


def plan_members(
    lake: Lake, places: Places, encoded: list[np.ndarray]
) -> list[dict[str, np.ndarray]]:
    """For each piece's tokens. Only piano pieces get prompts, which are slow to analyse."""
    members: list[dict[str, np.ndarray]] = [{} for _ in encoded]
    analyzer = cache(partial(kept_analyzer, lake.store))
    for name, theirs, ours in places.by_file(np.flatnonzero(places.file >= 0)):
        rows = rows_from(lake.read(TABLE, name).take(theirs))
        for i, row in zip(ours.tolist(), rows, strict=True):
            prompter = analyzer(row["analyzer_id"]) if row["is_piano"] else None
            members[i] = plan_arrays(row, encoded[i]) | prompt_arrays(encoded[i], prompter)
    return members
