"""What holds a piece together: like bars, returning figures, tension, cadences and an ending.

NaN means that the piece is too short to tell.
"""

from typing import NamedTuple

import numpy as np

from ...features.analysis.bars import EARLY_S
from ...features.analysis.voices import damped_s, pitched_notes, tune_of
from ...features.analysis.whole import Analysis, analyze_piece
from ...music.chords import Chord
from ...music.keys import Key
from ...music.piece import US_PER_S, Piece

SLOTS_PER_BAR = 4
FIGURE_NOTES = 5
LAST_CHORD_S = 0.3  # a spread chord counts as one
LONG_CHORD_S, CLOSING_S, THINNER = 1.5, 2.0, 0.75


class Recurrence(NamedTuple):
    """Shares of the tune's figures."""

    recurring: float  # heard before, in any key
    transposed: float  # heard before, but only in other keys
    from_prompt: float  # heard before `from_s`, in any key


def heard_analysis(piece: Piece) -> Analysis:
    """From the notes alone. A tempo map would give some systems their bars for free."""
    return analyze_piece(Piece(piece.notes, piece.pedals, piece.tracks))


def bar_similarity(piece: Piece, bar_lines_s: np.ndarray) -> np.ndarray:
    """Bars by bars: the correlation of the pitch classes struck in each quarter, or 0 if negative."""
    notes, n_bars = pitched_notes(piece), len(bar_lines_s) - 1
    place = np.interp(notes.onset_s + EARLY_S, bar_lines_s, np.arange(n_bars + 1))
    slot = np.minimum(place * SLOTS_PER_BAR, n_bars * SLOTS_PER_BAR - 1).astype(int)
    counts = np.bincount(slot * 12 + notes.pitch % 12, minlength=n_bars * SLOTS_PER_BAR * 12)
    patterns = np.sqrt(counts).reshape(n_bars, -1)
    patterns -= patterns.mean(axis=1, keepdims=True)
    patterns /= np.maximum(np.linalg.norm(patterns, axis=1, keepdims=True), 1e-9)
    return (patterns @ patterns.T).clip(0, 1)


def self_similarity(piece: Piece, bar_lines_s: np.ndarray, from_s: float = 0.0) -> float:
    """The mean, over the bars from `from_s` on, of the likeness to the most similar earlier bar."""
    best = np.tril(bar_similarity(piece, bar_lines_s), -1).max(axis=1)
    best = best[1:][bar_lines_s[1:-1] >= from_s - EARLY_S]
    return float(best.mean()) if len(best) else np.nan


def recurrence(piece: Piece, from_s: float = 0.0) -> Recurrence:
    """Of the figures that start at `from_s` or later. A figure cannot recur while it still sounds."""
    notes = pitched_notes(piece)
    is_tune = tune_of(notes)[0]
    pitch, onset_s = notes.pitch[is_tune], notes.onset_s[is_tune]
    first_heard: dict[tuple[int, ...], dict[int, int]] = {}  # by intervals, then by pitch class
    rows = []
    for at in range(len(pitch) - FIGURE_NOTES + 1):
        hearings = first_heard.setdefault(tuple(np.diff(pitch[at : at + FIGURE_NOTES])), {})
        earlier = {key: first for key, first in hearings.items() if first + FIGURE_NOTES <= at}
        if onset_s[at] >= from_s:
            is_given = any(onset_s[i + FIGURE_NOTES - 1] < from_s for i in earlier.values())
            rows.append((bool(earlier), bool(earlier) and pitch[at] % 12 not in earlier, is_given))
        hearings.setdefault(pitch[at] % 12, at)
    return Recurrence(*(np.mean(rows, axis=0).tolist() if rows else (np.nan,) * 3))


def tension(analysis: Analysis, from_s: float = 0.0) -> tuple[float, float]:
    """The mean over bars, and the distance from their 10th to their 90th percentile."""
    values = analysis.bars.tension[analysis.bars.start_s >= from_s - EARLY_S]
    if not len(values):
        return np.nan, np.nan
    return float(values.mean()), float(np.ptp(np.percentile(values, (10, 90))))


def cadences(analysis: Analysis, from_s: float = 0.0) -> float:
    """In eight bars: how often one opens on the local tonic, straight after its dominant."""
    bars, chords = analysis.bars, [*analysis.chords.chord, None]
    keys = [*analysis.keys.key, None]
    arrivals = [
        _is_cadence(chords[bars.chords[bar - 1, 1]], chords[bars.chords[bar, 0]], keys[key])
        for bar, key in enumerate(bars.key)
        if bar and bars.start_s[bar] >= from_s - EARLY_S
    ]
    return 8 * float(np.mean(arrivals)) if arrivals else np.nan


def ending(piece: Piece, analysis: Analysis) -> float:
    """The share of four signs: tonic bass, tonic chord, a long last chord, and thinning out."""
    notes = pitched_notes(piece)
    if not len(notes.pitch) or not analysis.keys.key:
        return np.nan
    key, last_s = analysis.keys.key[-1], notes.onset_s[-1]
    ends_s = np.minimum(damped_s(piece, notes), max(piece.seconds, _last_pedal_s(piece)))
    pitch = notes.pitch[(ends_s > last_s + EARLY_S) | (notes.onset_s > last_s - LAST_CHORD_S)]
    n_closing = (notes.onset_s > last_s - CLOSING_S).sum()
    usual_n = CLOSING_S * len(notes.pitch) / max(last_s - notes.onset_s[0], CLOSING_S)
    signs = (
        pitch.min() % 12 == key.tonic,
        np.isin((pitch - key.tonic) % 12, (0, 3 if key.is_minor else 4, 4, 7)).mean() > 0.9,
        ends_s.max() - last_s >= LONG_CHORD_S,
        n_closing < THINNER * usual_n,
    )
    return float(np.mean(signs))


def _is_cadence(before: Chord | None, after: Chord | None, key: Key | None) -> bool:
    if not (before and after and key) or after.root != key.tonic:
        return False
    has_leading_note = (key.tonic - 1) % 12 in before.pitch_classes
    return has_leading_note and (before.root - key.tonic) % 12 in (7, 11)


def _last_pedal_s(piece: Piece) -> float:
    return float(piece.pedals.time_us.max(initial=0)) / US_PER_S
