"""How far two sets of chords for one melody agree."""

from collections.abc import Sequence

import numpy as np

from ...music.chords import harte
from ...music.song import ChordSpan, Song


def agreement(reference: Song, estimate: Sequence[ChordSpan]) -> float | None:
    """mir_eval's majmin, weighted by time, where the melody sounds and the reference has a chord.

    None if no such chord is major or minor.
    """
    from mir_eval.chord import majmin

    notes = np.column_stack(reference.melody[:2])
    layers = [
        np.array([(span.start_q, span.end_q) for span in spans]).reshape(-1, 2)
        for spans in (reference.chords, estimate)
    ]
    edges_q = np.unique(np.concatenate([notes, *layers]))
    middles_q = (edges_q[:-1] + edges_q[1:]) / 2
    note, right, found = (_holding(spans, middles_q) for spans in (notes, *layers))
    counts = (note >= 0) & (right >= 0)
    pairs, pair_at = np.unique(np.stack([right, found])[:, counts], axis=1, return_inverse=True)
    seconds = np.bincount(pair_at.ravel(), np.diff(reference.timeline.seconds(edges_q))[counts])
    if not len(seconds):
        return None
    labels = [[*(harte(span.chord) for span in s), "N"] for s in (reference.chords, estimate)]
    scores = majmin(*([names[i] for i in at] for names, at in zip(labels, pairs, strict=True)))
    is_comparable = scores >= 0
    if not is_comparable.any():
        return None
    return float(np.average(scores[is_comparable], weights=seconds[is_comparable]))


def _holding(spans: np.ndarray, positions_q: np.ndarray) -> np.ndarray:
    """The span that holds each position, or -1."""
    at = np.searchsorted(spans[:, 0], positions_q) - 1
    return np.where(positions_q < np.append(spans[:, 1], -np.inf)[at], at, -1)
