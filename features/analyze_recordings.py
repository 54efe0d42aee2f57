"""Labels for the lake's recordings, worked out once and kept."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any

import pyarrow as pa

from ..catalog.lake import Lake, Snapshot, now
from ..catalog.queries import sql_files
from ..catalog.schemas import SCHEMAS
from ..music.label_files import Label
from ..support.errors import NotelakeError
from ..support.parallel import Workers
from ..support.progress import progress
from ..support.provenance import digest
from .audio.separation import why_unusable
from .recording_analysis import VERSION, Labels, Recording, analyze_recording

PIECES_PER_QUERY = 256
COMMIT_EVERY_S = 60  # what a killed run can lose


@dataclass(frozen=True)
class AnalyzedRecordings:
    n_recordings: int
    n_new: int
    refused: dict[str, int]  # by reason: recordings without a vocal and a backing


def analyze_recordings(
    snapshot: Snapshot, chosen: pa.Table, separator: str, pool: Workers
) -> AnalyzedRecordings:
    """Each of the `chosen` pieces that is a recording, and is new or has new labels."""
    lake = snapshot.lake
    rows = snapshot.query(sql_files("queries")["analysis_inputs"], asked_pieces=chosen).to_pylist()
    due = [row for row in rows if row["inputs"] != _inputs(row)]
    retried = [row for row in rows if row["inputs"] == _inputs(row) and row["is_unseparated"]]
    has_mixes = any(row["kind"] == "mix" for row in due + retried)
    refusal = why_unusable(separator) if has_mixes else None
    due += [] if refusal else retried

    pending: list[pa.Table] = []

    def commit() -> None:
        if pending:
            written = lake.write("analysis_log", pa.concat_tables(pending))
            lake.update(
                lambda latest: latest.commit("analysis_log", [written], {"command": "analyze"})
            )
            pending.clear()

    with progress("Analysing recordings", sum(r["seconds"] for r in due)) as advance:
        committed_at = monotonic()
        results = pool.map(partial(_analyzed, lake), _jobs(snapshot, due, separator, refusal))
        for row, result in zip(due, results, strict=True):
            pending.append(result)
            advance(row["seconds"])
            if monotonic() - committed_at > COMMIT_EVERY_S:
                commit()
                committed_at = monotonic()
    commit()
    query = "SELECT refusal FROM recordings SEMI JOIN asked_pieces USING (piece_id) WHERE refusal IS NOT NULL"
    reasons = lake.snapshot().query(query, asked_pieces=chosen)[0].to_pylist()
    return AnalyzedRecordings(len(rows), len(due), dict(Counter(reasons).most_common()))


def labels_by_piece(
    snapshot: Snapshot, piece_ids: list[str], only_given: bool = False
) -> dict[str, Labels]:
    query = (
        "SELECT piece_id, kind, items FROM label_sets SEMI JOIN asked_pieces USING (piece_id) "
        "WHERE source = 'annotation' OR NOT $only_given"
    )
    sets = snapshot.query(
        query, asked_pieces=pa.table({"piece_id": piece_ids}), only_given=only_given
    )
    found: dict[str, Labels] = {piece_id: {} for piece_id in piece_ids}
    for piece_id, kind, items in zip(*sets.columns, strict=True):
        columns = (
            column.to_numpy(zero_copy_only=False).tolist() for column in items.values.flatten()
        )
        found[piece_id.as_py()][kind.as_py()] = list(map(Label, *columns))
    return found


def _inputs(row: dict[str, Any]) -> str:
    return digest(VERSION, row["label_files"], row["metadata"])


def _jobs(
    snapshot: Snapshot, rows: list[dict[str, Any]], separator: str, refusal: str | None
) -> Iterator[tuple[Recording, dict[str, str]]]:
    for first in range(0, len(rows), PIECES_PER_QUERY):
        part = rows[first : first + PIECES_PER_QUERY]
        given = labels_by_piece(snapshot, [row["piece_id"] for row in part], only_given=True)
        for row in part:
            facts: dict[str, str] = {}
            for text in row["metadata"] or ():
                with suppress(ValueError):
                    facts |= json.loads(text)
            declared = ", ".join(
                str(facts[name]) for name in ("genre", "instruments") if facts.get(name)
            )
            caption = facts.get("caption") or facts.get("prompt", "")
            piece_id = row["piece_id"]
            recording = Recording(
                piece_id, row["manifest"], given[piece_id], declared, caption, separator, refusal
            )
            yield recording, {"piece_id": piece_id, "sha256": row["sha256"], "inputs": _inputs(row)}


def _analyzed(lake: Lake, job: tuple[Recording, dict[str, str]]) -> pa.Table:
    recording, stamp = job
    try:
        found = analyze_recording(lake.store, recording)
    except NotelakeError as error:  # one bad recording must not stop the others
        found = {"stems": ("refused", [Label(0, 0, str(error))])}
    rows = [
        stamp | {"kind": kind, "source": source, "items": labels, "recorded_at": now()}
        for kind, (source, labels) in found.items()
    ]
    return pa.Table.from_pylist(rows, SCHEMAS["analysis_log"])
