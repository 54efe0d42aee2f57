"""The lake's pieces whose beats are known: from annotations, or from a grid that is beyond doubt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....catalog.contents import PIECE_COLUMNS, pieces_from
from ....catalog.lake import Snapshot
from ....music.piece import US_PER_S, Piece
from ..onsets import first_notes, played_of
from ..tick_grid import lock_of, seconds_of, written_beats
from .beat_lessons import Lesson, lesson_of

PIECES_PER_QUERY = 500
MOST_PIECES = 4000  # with annotations, and again without: all are held in memory
FEWEST_BEATS, FEWEST_NOTES = 16, 32
SURE_LOCK = 0.6
USUAL_BEAT_S = (0.3, 1.2)
# Of the excerpts, by whether the beats were annotated and whether they keep to a click.
SHARES = {(True, False): 0.56, (True, True): 0.27, (False, True): 0.17}

PIECES = """
SELECT piece_id, family_id, corpus, is_annotated FROM (
    SELECT *, piece_id IN (SELECT piece_id FROM given_beats WHERE source = 'annotation') AS is_annotated
    FROM (SELECT piece_id FROM split_log WHERE name = $name AND version = $version AND part = $part)
    JOIN (SELECT piece_id, corpus FROM pieces WHERE medium = 'midi' AND n_notes >= $fewest) USING (piece_id)
    JOIN (SELECT piece_id, family_id FROM families) USING (piece_id)
) QUALIFY row_number() OVER (PARTITION BY is_annotated ORDER BY piece_id) <= $most ORDER BY piece_id
"""
CONTENTS = f"""
SELECT piece_id, family_id, asked.corpus, beats_s, is_downbeat, {", ".join(PIECE_COLUMNS)}
FROM asked JOIN readable_contents USING (piece_id) LEFT JOIN (
    SELECT piece_id, list(time_s ORDER BY time_s) AS beats_s,
           list(is_downbeat IS TRUE ORDER BY time_s) AS is_downbeat
    FROM given_beats SEMI JOIN asked USING (piece_id) WHERE source = 'annotation' GROUP BY piece_id
) USING (piece_id) ORDER BY piece_id
"""


class Known(NamedTuple):
    piece_id: str
    family_id: str
    corpus: str
    piece: Piece
    beats_s: np.ndarray
    is_downbeat: np.ndarray
    is_annotated: bool
    is_strict: bool  # in time with the file's tempo map


def known_pieces(snapshot: Snapshot, split: str, version: int, part: str) -> Iterator[Known]:
    asked = {"name": split, "version": version, "part": part}
    pieces = snapshot.query(PIECES, **asked, fewest=FEWEST_NOTES, most=MOST_PIECES)
    for first in range(0, pieces.num_rows, PIECES_PER_QUERY):
        rows = snapshot.query(CONTENTS, asked=pieces.slice(first, PIECES_PER_QUERY))
        labels = rows.drop_columns(PIECE_COLUMNS).to_pylist()
        for row, piece in zip(labels, pieces_from(rows), strict=True):
            if known := _known(row, piece):
                yield known


def lessons_of(pieces: Sequence[Known]) -> tuple[list[Lesson], np.ndarray]:
    """And how often to draw each. A work that many have played counts for little more than one."""
    lessons = [
        lesson_of(played_of(k.piece), k.piece.notes.track, k.beats_s, k.is_downbeat, k.is_strict)
        for k in pieces
    ]
    kinds = [(k.is_annotated, k.is_strict) for k in pieces]
    versions = Counter((kind, k.family_id) for kind, k in zip(kinds, pieces, strict=True))
    shares = np.array(
        [
            len(lesson.firsts) ** 0.5 / versions[kind, k.family_id] ** 0.8
            for kind, k, lesson in zip(kinds, pieces, lessons, strict=True)
        ]
    )
    for kind in set(kinds):
        is_of_kind = np.array([other == kind for other in kinds])
        shares[is_of_kind] *= SHARES[kind] / shares[is_of_kind].sum()
    return lessons, shares / shares.sum()


def _known(row: dict, piece: Piece) -> Known | None:
    is_annotated = row["beats_s"] is not None
    start_s = piece.notes.onset_us / US_PER_S
    lock = lock_of(piece, start_s[first_notes(start_s)[:-1]])
    if is_annotated:
        beats_s, unique = np.unique(row["beats_s"], return_index=True)
        is_downbeat = np.array(row["is_downbeat"])[unique]
    elif lock and lock.strength > SURE_LOCK and lock.is_in_phase:
        beats_q, is_downbeat, _ = written_beats(lock.grid)
        beats_s = seconds_of(lock.grid, beats_q)
        beat_s = (beats_s[-1] - beats_s[0]) / len(beats_s)
        if is_downbeat.mean() > 0.4 or not USUAL_BEAT_S[0] < beat_s < USUAL_BEAT_S[1]:
            return None
    else:
        return None
    if len(beats_s) < FEWEST_BEATS or is_downbeat.sum() < 2:
        return None
    names = (row["piece_id"], row["family_id"], row["corpus"])
    return Known(*names, piece, beats_s, is_downbeat, is_annotated, lock is not None)
