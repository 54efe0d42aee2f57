"""Where to cut a performance so as to test a continuation, and the excerpt around such a cut."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...features.analysis.bars import EARLY_S
from ...features.analysis.results import REPEAT
from ...features.analysis.stored import Row
from ...features.analysis.voices import pitched_notes
from ...features.analysis.whole import prefix_of
from ...music.piece import US_PER_S, Columns, Pedals, Piece, concatenate, select
from ..measures.playing import sustained_s
from .folder import CUTS

PROMPT_S, SHORTEST_PROMPT_S, LONGEST_PROMPT_S = 15.0, 4.0, 60.0
LONG_PRESS_S, HELD_S = 0.6, 0.05
LEAST_BARS_AWAY = 4  # before a motif can be said to return
STEADY_BARS, TEMPO_CHANGE = 3, 1.25
BARS_AFTER_CHANGE = 2  # so that the prompt shows the new tempo or meter


class Cuts(NamedTuple):
    at_s: np.ndarray
    needed_from_s: np.ndarray  # what the prompt must reach back to


def find_cuts(piece: Piece, row: Row, kind: str, seconds: float) -> list[tuple[float, float]]:
    """The start and end of each prompt of this kind that has `seconds` of music after it.

    `row` is the piece's analysis. A prompt starts on a bar line.
    """
    at_s, needed_s = FINDERS[kind](piece, row)
    lines_s = np.maximum(np.asarray(row["bar_start_s"]) - EARLY_S, 0)
    wanted_s = np.minimum(at_s - PROMPT_S, needed_s).clip(0)
    start_s = lines_s[np.searchsorted(lines_s, wanted_s, "right") - 1]
    fits = (at_s >= piece.notes.onset_us[0] / US_PER_S + SHORTEST_PROMPT_S) & (
        at_s + seconds <= piece.notes.onset_us[-1] / US_PER_S
    )
    fits &= at_s - start_s <= LONGEST_PROMPT_S
    return list(zip(start_s[fits].tolist(), at_s[fits].tolist(), strict=True))


def excerpt(piece: Piece, start_s: float, end_s: float) -> Piece:
    """The notes struck in that time, from 0 s, under the pedals, tempo and meter then in force."""
    piece, start_us = prefix_of(piece, end_s), round(start_s * US_PER_S)
    notes = select(piece.notes, piece.notes.onset_us >= start_us)
    controls = piece.pedals.controller.astype(int) * 16 + piece.pedals.channel
    pedals: Pedals = concatenate(
        [select(piece.pedals, slice(0))]
        + [_from(select(piece.pedals, controls == each), start_us) for each in np.unique(controls)]
    )
    return replace(
        piece,
        notes=notes._replace(onset_us=notes.onset_us - start_us),
        pedals=select(pedals, np.argsort(pedals.time_us, kind="stable")),
        **{name: _from(getattr(piece, name), start_us) for name in ("tempos", "meters", "keys")},
    )


def _from(changes: Columns, start_us: int) -> Columns:
    kept = select(changes, slice(max(np.searchsorted(changes[0], start_us, "right") - 1, 0), None))
    return type(kept)(np.maximum(kept[0] - start_us, 0), *kept[1:])


def _before_bars(row: Row, bars: np.ndarray, needed_bars: np.ndarray) -> Cuts:
    """A little early, since a pianist's chord is spread around its beat."""
    lines_s = np.asarray(row["bar_start_s"]) - EARLY_S
    return Cuts(lines_s[bars], lines_s[needed_bars])


def _bar_lines(piece: Piece, row: Row) -> Cuts:
    bars = np.arange(len(row["bar_start_s"]))
    return _before_bars(row, bars, bars)


def _mid_bars(piece: Piece, row: Row) -> Cuts:
    beats_s, n_beats = np.asarray(row["beat_time_s"]), np.asarray(row["bar_n_beats"])
    middles = np.searchsorted(beats_s, np.asarray(row["bar_start_s"]) - EARLY_S) + n_beats // 2
    at_s = beats_s[middles[(n_beats > 1) & (middles < len(beats_s))]] - EARLY_S
    return Cuts(at_s, at_s)


def _under_sustain(piece: Piece, row: Row) -> Cuts:
    """In the middle of a long press, while a key is down too."""
    (down_s, up_s), notes = sustained_s(piece), pitched_notes(piece)
    at_s = ((down_s + up_s) / 2)[(up_s - down_s >= LONG_PRESS_S) & np.isfinite(up_s)]
    held_until_s = np.append(0, np.maximum.accumulate(notes.release_s))
    at_s = at_s[held_until_s[np.searchsorted(notes.onset_s, at_s - HELD_S)] > at_s + HELD_S]
    return Cuts(at_s, at_s)


def _before_returns(piece: Piece, row: Row) -> Cuts:
    """Where two bars or more begin to repeat what the prompt holds."""
    earlier = np.asarray(row["bar_earlier_bar"])
    lags = np.where(earlier >= 0, np.arange(len(earlier)) - earlier, 0)
    starts = (lags >= LEAST_BARS_AWAY) & (lags == np.roll(lags, -1)) & (lags != np.roll(lags, 1))
    bars = np.flatnonzero(starts & (np.asarray(row["bar_relation"]) == REPEAT))
    return _before_bars(row, bars, earlier[bars])


def _after_changes(piece: Piece, row: Row) -> Cuts:
    tempo, n_beats, found = np.asarray(row["bar_tempo"]), np.asarray(row["bar_n_beats"]), []
    for bar in range(STEADY_BARS + 1, len(tempo) - STEADY_BARS):
        before, after = slice(bar - STEADY_BARS, bar), slice(bar, bar + STEADY_BARS)
        is_steady = np.ptp(n_beats[before]) == np.ptp(n_beats[after]) == 0
        slower, faster = sorted((tempo[before], tempo[after]), key=np.mean)
        is_new_meter = is_steady and n_beats[bar] != n_beats[bar - 1]
        found += [bar] * bool(is_new_meter or faster.min() > TEMPO_CHANGE * slower.max())
    bars = np.array(found, int)
    return _before_bars(row, bars + BARS_AFTER_CHANGE, bars - BARS_AFTER_CHANGE)


FINDERS: dict[str, Callable[[Piece, Row], Cuts]] = dict(
    zip(CUTS, (_bar_lines, _mid_bars, _under_sustain, _before_returns, _after_changes), strict=True)
)
