"""One self-contained page about a lake."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ..music.piece import DRUM_CHANNEL, US_PER_S
from ..support.pages import render
from ..support.provenance import TIERS
from ..support.store import write_file
from .audits import run_audits
from .families import up_to_date
from .lake import Lake, Snapshot, open_lake
from .piece_ids import ID_DTYPE, places_of
from .queries import sql_files
from .splits import summary

N_FAMILIES, N_MEMBERS, N_OVERLAP_CORPORA, N_AUDIT_ROWS = 8, 4, 12, 10
ROLL_S, ROLL_NOTES, ROLL_WIDTH = 20, 1200, 1000
ROLL_COLUMNS = ["note_onset_us", "note_duration_us", "note_pitch", "note_track", "track_channel"]


def report(lake: Lake | str | Path, out: str | Path) -> None:
    snapshot = up_to_date(open_lake(lake))

    def rows(query: str, **values: Any) -> list[dict[str, Any]]:
        return snapshot.query(sql_files("queries")[query], **values).to_pylist()

    corpora, families = defaultdict(list), defaultdict(list)
    for row in rows("report_hours"):
        corpora[row["corpus"]].append(row)
    members = rows("report_families", n_families=N_FAMILIES, n_members=N_MEMBERS)
    rolls = _rolls(snapshot, [m["piece_id"] for m in members if m["license_tier"] != "blocked"])
    for member in members:
        families[member["family_id"]].append(member | {"roll": rolls.get(member["piece_id"])})
    page = render(
        "catalog",
        "report.html",
        name=snapshot.lake.store.location.rpartition("/")[2],
        version=len(snapshot.history),
        totals=rows("report_totals")[0],
        tiers=TIERS,
        corpora=corpora,
        compared=list(corpora)[:N_OVERLAP_CORPORA],
        overlap={(row["corpus"], row["other"]): row for row in rows("report_overlap")},
        families=list(families.values()),
        splits=[summary(snapshot, **split) for split in rows("report_splits")],
        rejects=rows("report_rejects"),
        repairs=rows("report_repairs"),
        findings=sorted(run_audits(snapshot), key=lambda finding: finding.rows.num_rows == 0),
        n_audit_rows=N_AUDIT_ROWS,
        roll_s=ROLL_S,
    )
    write_file(out, page.encode())


def _rolls(snapshot: Snapshot, piece_ids: list[str]) -> dict[str, dict[str, Any]]:
    stored, places = places_of(snapshot, np.array(sorted(piece_ids), ID_DTYPE))
    rolls = {}
    for name, theirs, ours in places.by_file(np.arange(len(stored))):
        columns = snapshot.lake.read("contents", name, ROLL_COLUMNS).take(theirs).to_pydict()
        for piece_id, *lists in zip(stored[ours], *columns.values(), strict=True):
            rolls[piece_id.decode()] = _roll(*map(np.array, lists))
    return rolls


def _roll(
    onset_us: np.ndarray,
    duration_us: np.ndarray,
    pitch: np.ndarray,
    track: np.ndarray,
    channel: np.ndarray,
) -> dict[str, Any]:
    """An SVG path of the opening, a stroke a note, and the pitches that it spans."""
    shown = np.flatnonzero(channel[track] != DRUM_CHANNEL)[:ROLL_NOTES]
    scale = ROLL_WIDTH / (ROLL_S * US_PER_S)
    x = (onset_us[shown] - onset_us[shown].min(initial=onset_us[-1])) * scale
    shown, x = shown[x < ROLL_WIDTH], x[x < ROLL_WIDTH]
    strokes = zip(x, 127 - pitch[shown], np.maximum(3, duration_us[shown] * scale), strict=True)
    top, bottom = pitch[shown].max(initial=84) + 2, pitch[shown].min(initial=36) - 2
    return {
        "path": "".join(f"M{left:.0f} {y}h{width:.0f}" for left, y, width in strokes),
        "box": f"0 {127 - top} {ROLL_WIDTH} {top - bottom}",
    }
