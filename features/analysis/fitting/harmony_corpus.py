"""The lake's pieces whose chords, keys or phrases are annotated."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ....catalog.contents import PIECE_COLUMNS, pieces_from
from ....catalog.lake import Snapshot
from ....music.chords import parse_chord
from ....music.keys import parse_key
from ....music.piece import Piece
from ....support.errors import NotelakeError
from ..results import Beats, Chords, Keys, Phrases

MOST_PIECES = 4000  # all are held in memory

# A split leaves out all copies of a piece but one, and the labels may belong to another.
PIECES = """
WITH placed AS (
    SELECT piece_id, family_id, part, reason FROM split_log JOIN families USING (piece_id)
    WHERE name = $name AND version = $version
)
SELECT piece_id, family_id, corpus
FROM placed JOIN (SELECT piece_id, corpus FROM pieces WHERE medium = 'midi') USING (piece_id)
SEMI JOIN (FROM placed WHERE part = $part) USING (family_id)
SEMI JOIN (FROM beats WHERE source = 'annotation') USING (piece_id)
WHERE (part = $part OR reason = 'copy') AND piece_id IN (
    SELECT piece_id FROM chords WHERE source = 'annotation'
    UNION SELECT piece_id FROM label_sets WHERE source = 'annotation' AND kind IN ('keys', 'phrases'))
ORDER BY family_id, piece_id LIMIT $most
"""
# POP909's own chords were found by a program, so they yield to any that a person gave.
LABELS = """
WITH marked AS (
    SELECT * FROM labels JOIN asked USING (piece_id) WHERE source = 'annotation' AND kind != 'beats'
)
SELECT piece_id, kind, list(start_s ORDER BY start_s) AS start_s, list(end_s ORDER BY start_s) AS end_s,
       list(text ORDER BY start_s) AS text, list(value ORDER BY start_s) AS value
FROM (SELECT piece_id, kind, start_s, end_s, text, value FROM marked
      UNION ALL
      SELECT piece_id, 'chords', start_s, end_s, label, 0 FROM chords JOIN asked USING (piece_id)
      ANTI JOIN (FROM marked WHERE kind = 'chords') USING (family_id) WHERE source = 'annotation'
      UNION ALL
      SELECT piece_id, 'beats', time_s, time_s, '', bool_or(is_downbeat IS TRUE)::INT
      FROM beats SEMI JOIN asked USING (piece_id) WHERE source = 'annotation' GROUP BY piece_id, time_s)
WHERE end_s IS NOT NULL AND text IS NOT NULL GROUP BY piece_id, kind
"""

_chord, _key = cache(parse_chord), cache(parse_key)


@dataclass(frozen=True)
class Annotated:
    piece: Piece
    beats: Beats
    chords: Chords | None = None
    keys: Keys | None = None
    phrases: Phrases | None = None
    phrase_beats: Beats | None = None  # in the bars that the phrases' annotator counted
    second_phrases: Phrases | None = None
    piece_id: str = ""
    corpus: str = ""


def annotated_pieces(snapshot: Snapshot, split: str, version: int, part: str) -> list[Annotated]:
    asked = snapshot.query(PIECES, name=split, version=version, part=part, most=MOST_PIECES)
    if not asked.num_rows:
        return []
    labels: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in snapshot.query(LABELS, asked=asked).to_pylist():
        labels[row["piece_id"]][row["kind"]] = row
    rows = snapshot.query(
        f"SELECT piece_id, corpus, {', '.join(PIECE_COLUMNS)} FROM contents "
        "JOIN asked USING (piece_id) ORDER BY piece_id",
        asked=asked,
    )
    names = zip(rows["piece_id"].to_pylist(), rows["corpus"].to_pylist(), strict=True)
    return [
        _annotated(piece, labels[piece_id], piece_id, corpus)
        for piece, (piece_id, corpus) in zip(pieces_from(rows), names, strict=True)
        if len(labels[piece_id]["beats"]["start_s"]) > 1
    ]


def beats_at(time_s: np.ndarray, is_downbeat: np.ndarray) -> Beats:
    return Beats(time_s, is_downbeat, np.ones(len(time_s)), np.ones(len(time_s)), "annotation")


def _annotated(piece: Piece, labels: dict[str, Any], piece_id: str, corpus: str) -> Annotated:
    def spans(kind: str, parse: Any) -> Any:
        row = labels.get(kind)
        try:
            parsed = row and list(map(parse, row["text"]))
        except NotelakeError:
            return None
        return row and (np.array(row["start_s"]), np.array(row["end_s"]), parsed)

    beats = beats_at(np.array(labels["beats"]["start_s"]), np.array(labels["beats"]["value"]) == 1)
    chords, keys = spans("chords", _chord), spans("keys", _key)
    phrases, second = (
        found and Phrases(*found) for found in (spans("phrases", str), spans("second_phrases", str))
    )
    return Annotated(
        piece,
        beats,
        chords and Chords(chords[0], chords[1], chords[2], np.ones(len(chords[0])), "annotation"),
        keys and Keys(keys[0], keys[1], keys[2], np.ones(len(keys[0])), "annotation"),
        phrases,
        phrases and _counted(beats, phrases, labels["phrases"]["value"]),
        second,
        piece_id,
        corpus,
    )


def _counted(beats: Beats, phrases: Phrases, n_bars: list[float]) -> Beats:
    """POP909's own downbeats are often two beats from those of its phrases."""
    counted = np.arange(len(beats.time_s))
    starts, ends = (np.interp(times_s, beats.time_s, counted) for times_s in phrases[:2])
    per_bar = max(round(np.median((ends - starts) / np.maximum(n_bars, 1))), 2)
    lines = [np.arange(start, end - 1.5, per_bar) for start, end in zip(starts, ends, strict=True)]
    places = counted[:-1] + np.round(starts[len(starts) // 2] % 1, 2) % 1
    is_downbeat = np.isin(counted[:-1], np.rint(np.concatenate(lines) - places[0]))
    return beats_at(np.interp(places, counted, beats.time_s), is_downbeat)
