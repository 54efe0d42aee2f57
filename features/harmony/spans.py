"""Laying chords into the stretches of a song that are still open."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...music.song import ChordSpan, Song
from ...music.timeline import EPSILON_Q
from .grid import major_tonic

Spans = Sequence[ChordSpan]


def gaps(spans: Spans, end_q: float) -> list[tuple[float, float]]:
    starts = [0.0, *(span.end_q for span in spans)]
    ends = [*(min(span.start_q, end_q) for span in spans), end_q]
    return [pair for pair in zip(starts, ends, strict=True) if pair[1] - pair[0] > EPSILON_Q]


def cut(spans: Spans, start_q: float, end_q: float) -> list[ChordSpan]:
    first = bisect_right(spans, start_q + EPSILON_Q, key=lambda span: span.end_q)
    stop = bisect_left(spans, end_q - EPSILON_Q, key=lambda span: span.start_q)
    return [
        ChordSpan(max(span.start_q, start_q), min(span.end_q, end_q), span.chord)
        for span in spans[first:stop]
    ]


def filled(song: Song, offered: Spans) -> Song:
    """The song's own chords stay as they are, and those offered take what is open."""
    open_q = gaps(song.chords, song.timeline.end_q)
    added = [span for gap in open_q for span in cut(offered, *gap)]
    return replace(song, chords=tuple(sorted([*song.chords, *added], key=lambda s: s.start_q)))


def is_open(song: Song, positions_q: np.ndarray) -> np.ndarray:
    edges_q = np.ravel(gaps(song.chords, song.timeline.end_q))
    return np.searchsorted(edges_q, positions_q, "right") % 2 == 1


def copied(song: Song, source_q: np.ndarray, target_q: np.ndarray) -> list[ChordSpan]:
    """The chords of one bar for another, in its key. Each is given as the edges of its beats."""
    semitones = major_tonic(song.key_at(target_q[0])) - major_tonic(song.key_at(source_q[0]))

    def moved(position_q: float) -> float:
        if len(source_q) == len(target_q):
            return float(np.interp(position_q, source_q, target_q))
        share = (position_q - source_q[0]) / (source_q[-1] - source_q[0])
        return float(target_q[round(share * (len(target_q) - 1))])

    return [
        ChordSpan(moved(span.start_q), moved(span.end_q), span.chord.transposed(semitones))
        for span in cut(song.chords, source_q[0], source_q[-1])
        if span.chord and moved(span.end_q) > moved(span.start_q)
    ]
