"""A song's melody, words and timeline as a Piece, ready to be written as MIDI."""

from dataclasses import replace
from typing import Any

import numpy as np

from .piece import MIN_NOTE_US, US_PER_S, Keys, Meters, Notes, Piece, Tempos, Tracks, Words, columns
from .song import Song, lyric_lines, text_of
from .timeline import EPSILON_Q, meter_of

TICKS_PER_QUARTER = 960
VOICE_PROGRAM, VELOCITY = 53, 96


def piece_of(song: Song, start_q: float = 0.0) -> Piece:
    """Its clock reads 0 at `start_q`: give `song.origin_q` for the clock of the score."""
    melody, lines = song.melody, lyric_lines(song.syllables)
    onset_us, end_us = _us(song, melody.start_q, start_q), _us(song, melody.end_q, start_q)
    n = len(onset_us)
    duration_us = np.maximum(end_us - onset_us, MIN_NOTE_US)
    # As the MIDI Association recommends: a space ends a word, and a carriage return a line.
    cues = [
        (int(onset_us[s.first_note]), s.text + ("\r" if s is line[-1] else " " * s.ends_word))
        for line in lines
        for s in line
    ]
    piece = Piece(
        columns(Notes, onset_us, duration_us, melody.pitch, [VELOCITY] * n, [0] * n),
        tracks=columns(Tracks, [0], [0], [VOICE_PROGRAM]),
        words=Words(("Melody",), lyrics="\n".join(map(text_of, lines)) or None),
        sung_cues=tuple(cues),
    )
    return on_timeline(piece, song, start_q)


def on_timeline(piece: Piece, song: Song, start_q: float = 0.0) -> Piece:
    """The piece with the song's tempos, meters, keys and section markers. No note moves."""
    timeline = song.timeline
    meters = dict(zip(timeline.bar_starts_q.tolist(), timeline.meters, strict=False))
    first = int(timeline.bar_at(start_q))
    if start_q > timeline.bar_starts_q[first] + EPSILON_Q:
        pickup_q = round((timeline.bar_starts_q[first + 1] - start_q) * 16) / 16
        meters[start_q] = meter_of(pickup_q, timeline.meters[first][1])
    tempos = {q: (round(60 * US_PER_S / per_minute),) for q, per_minute in timeline.tempos}
    keys = {q: (key.sharps, key.is_minor) for q, key in song.keys}
    markers = [(int(_us(song, song.span_q(s)[0], start_q)), s.label) for s in song.sections]
    return replace(
        piece,
        tempos=columns(Tempos, *_changes(song, tempos, start_q)),
        meters=columns(Meters, *_changes(song, meters, start_q)),
        keys=columns(Keys, *_changes(song, keys, start_q)),
        ticks_per_quarter=TICKS_PER_QUARTER,
        markers=tuple(markers),
    )


def _us(song: Song, position_q: Any, start_q: float) -> np.ndarray:
    seconds = song.timeline.seconds(position_q) - song.timeline.seconds(start_q)
    return np.rint(np.maximum(seconds, 0) * US_PER_S).astype(np.int64)


def _changes(song: Song, values: dict[float, Any], start_q: float) -> list[tuple[int, ...]]:
    """Columns of time and value, with a row wherever the value changes."""
    at_us = {int(_us(song, q, start_q)): values[q] for q in sorted(values)}
    rows: list[tuple[int, ...]] = []
    for time_us, value in at_us.items():
        if not rows or rows[-1][1:] != value:
            rows.append((time_us, *value))
    return list(zip(*rows, strict=True))
