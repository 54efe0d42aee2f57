"""The lake's pieces that have chords, as songs: a melody and its chords on the piece's beats."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from ...catalog.lake import Snapshot
from ...catalog.queries import sql_files
from ...music.chords import parse_chord
from ...music.grid import grid_of
from ...music.keys import key_of_signature
from ...music.melody_track import melody_of
from ...music.midi_reader import read_midi
from ...music.piece import US_PER_S, Notes, Piece, columns
from ...music.song import ChordSpan, Song, one_voice
from ...music.timeline import Timeline
from ...support.errors import NotelakeError

PIECES_PER_QUERY = 2000
FEWEST_NOTES, FEWEST_BARS = 8, 2

_chord = cache(parse_chord)


def pieces_with_chords(snapshot: Snapshot, split: str, version: int) -> pa.Table:
    query = (
        "SELECT piece_id, part, corpus, license_tier FROM split_log JOIN pieces USING (piece_id) "
        "SEMI JOIN (FROM chords WHERE label != 'N' AND source IN ('annotation', 'score')) "
        "USING (piece_id) WHERE name = $name AND version = $version AND part != 'excluded' "
        "AND n_notes > 0 ORDER BY piece_id"
    )
    return snapshot.query(query, name=split, version=version)


def songs_of(snapshot: Snapshot, pieces: pa.Table) -> Iterator[tuple[str, Song | None]]:
    """Each piece's id and song, or None if it has no melody under its chords."""
    for first in range(0, pieces.num_rows, PIECES_PER_QUERY):
        asked = pieces.slice(first, PIECES_PER_QUERY).select(["piece_id"])
        rows = snapshot.query(sql_files("queries")["harmony_songs"], asked_pieces=asked)
        for batch in rows.to_batches(64):
            for row in batch.to_pylist():
                try:
                    yield row["piece_id"], _song(row)
                except NotelakeError:
                    yield row["piece_id"], None


def _song(row: dict[str, Any]) -> Song | None:
    """Every beat becomes a quarter note, which is all the same to the harmoniser."""
    if row["midi"] is None:
        n_notes = len(row["pitch"])
        timed = (row["onset_us"], row["duration_us"], row["pitch"])
        piece = Piece(columns(Notes, *timed, [1] * n_notes, [0] * n_notes))
    else:
        piece = read_midi(row["midi"])
    notes = melody_of(piece).notes
    beats_s, is_downbeat = (
        (row["beats_s"], row["is_downbeat"]) if row["beats_s"] else _beats(piece, notes)
    )
    downbeats = np.flatnonzero(is_downbeat)
    if len(downbeats) < FEWEST_BARS:
        return None

    # The pickup and the last bar are made whole.
    lengths = np.diff(downbeats).tolist()
    before = -downbeats[0] % lengths[0] + lengths[0]
    lengths = [lengths[0]] * ((before + downbeats[0]) // lengths[0]) + lengths
    lengths.append(max(lengths[-1], len(beats_s) - downbeats[-1]))
    end_q = sum(lengths)
    places_q = np.array([0, *(before + np.arange(len(beats_s))), end_q], float)
    first_s = beats_s[0] - before * (beats_s[1] - beats_s[0])
    last_s = beats_s[-1] + (end_q - places_q[-2]) * (beats_s[-1] - beats_s[-2])

    def quarters(times_s: Any) -> np.ndarray:
        return np.interp(times_s, [first_s, *beats_s, last_s], places_q)

    start_q = quarters(notes.onset_us / US_PER_S)
    inside = (start_q > 0) & (start_q < end_q)
    stop_q = quarters((notes.onset_us + notes.duration_us) / US_PER_S)
    starts_q, ends_q = np.round([quarters(row["starts_s"]), quarters(row["ends_s"])], 2)
    ends_q = np.minimum(ends_q, np.append(starts_q[1:], end_q))
    spans = zip(starts_q.tolist(), ends_q.tolist(), map(_chord, row["labels"]), strict=True)
    chords = tuple(ChordSpan(*span) for span in spans if span[1] > span[0] and span[2])
    if inside.sum() < FEWEST_NOTES or not chords:
        return None
    signatures = zip(quarters(np.array(row["key_time_us"]) / US_PER_S), row["keys"], strict=True)
    return Song(
        Timeline(tuple((int(n), 4) for n in lengths)),
        one_voice(start_q[inside], stop_q[inside], notes.pitch[inside]),
        tuple(
            (float(at_q) * bool(n), key_of_signature(sharps, bool(is_minor)))
            for n, (at_q, (sharps, is_minor)) in enumerate(signatures)
        ),
        chords=chords,
    )


def _beats(piece: Piece, tune: Notes) -> tuple[np.ndarray, np.ndarray]:
    """For a MIDI file whose beats nobody annotated: their times, and which begin a bar."""
    grid = grid_of(piece, tune.onset_us)
    timeline = grid.timeline
    beats_s = timeline.seconds(timeline.beats_q) - timeline.seconds(grid.origin_q)
    return beats_s, np.diff(timeline.bar_at(timeline.beats_q), prepend=-1) > 0
