"""A composition or a continuation, planned and made ready for the renderer."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...features.analysis import plan_contract as contract
from ...features.analysis.plan_contract import FIELDS, Plan
from ...features.analysis.results import NEW
from ...features.analysis.stored import plan_of, row_of
from ...features.analysis.whole import analyze_piece, prefix_of
from ...features.cadence import schedule as timing
from ...features.cadence.routes import BARS_AHEAD
from ...features.cadence.schedule import BEATS, CHORD_TONES, PIANO_KEYS, chord_row, told
from ...features.epc import contract as epc
from ...features.epc.encoder import encode
from ...features.epc.files import cut_tick
from ...features.epc.performance import ONSET, Performance, performance_of
from ...music.piece import US_PER_S, Piece
from ...support.errors import NotelakeError
from ...support.jit import interpreted
from . import wishes as wishing
from .planning import Planned, complete_plan
from .player import Player
from .rendering import Passage
from .rules import BARRED
from .sampling import Sampling
from .wishes import Numbers, Wishes

MAX_SECONDS, MAX_BARS, DEFAULT_BARS = 1800, 512, 32
TICK_S = epc.TICK_US / US_PER_S
FEWEST_HEARD_NOTES = 8  # fewer tell nothing of a prompt's bars
STEADY_SPREAD = 0.02  # a prompt whose last bars' tempos are this close goes on in strict time
FORMS = ("AABA", "AABA", "ABAB", "AA'BA", "ABAC")  # of a composition for which nothing is given
ON_THE_PIANO = np.where(
    np.isin(np.arange(epc.N_KEYS), range(PIANO_KEYS[0], PIANO_KEYS[1] + 1)), 0, BARRED
)
OPENING = np.array([[epc.START] + [0] * (epc.N_FIELDS - 1)], np.uint8)
NO_BARS = np.zeros((0, len(FIELDS)), np.uint8)


@dataclass(frozen=True)
class Request:
    passage: Passage
    plan: Plan
    tempos: np.ndarray
    bar_lines_s: np.ndarray
    heard: np.ndarray  # the whole prompt, of which the passage has the end
    source: Piece | None = None  # of a continuation
    join_s: float | None = None


def composition(player: Player, n_bars: int | None, wishes: Wishes, sampling: Sampling) -> Request:
    """Without `n_bars`, as many as the plan or the form has."""
    if n_bars is None:
        n_planned = len(wishing.plan_numbers(wishes)["key"])
        n_bars = wishing.n_form_bars(wishes.form) or n_planned or DEFAULT_BARS
    if not 1 <= n_bars <= MAX_BARS:
        raise NotelakeError(f"A composition has from 1 to {MAX_BARS} bars, not {n_bars}.")
    _check_plans(player, wishes)
    if not player.has_plans:
        return _unplanned(player, OPENING, OPENING, n_bars * timing.BLANK_BAR_TICKS, sampling)
    if wishes.plan is None and wishes.form is None and n_bars % 16 == 0:
        wishes = replace(wishes, form=FORMS[sampling.seed % len(FORMS)])
    fixed = wishing.fixed_numbers(wishes, n_bars)
    if wishes.form is not None:  # the last section breaks off to make its cadence
        for bar in range(n_bars)[-2:]:
            wishing.set_pointer(fixed, bar, NEW, np.nan)
    return planned_request(player, complete_plan(player, fixed, NO_BARS, True, sampling), sampling)


def planned_request(player: Player, planned: Planned, sampling: Sampling) -> Request:
    """A whole piece to this plan. Its last bar keeps to its chords."""
    lines_s = np.append(0, np.cumsum(_lengths_s(planned)))
    if lines_s[-1] > MAX_SECONDS + 60:
        raise NotelakeError(f"The plan lasts {lines_s[-1]:.0f} s, and the limit is {MAX_SECONDS}.")
    plan = Plan(planned.values, np.where(planned.values, 255, 0).astype(np.uint8))
    lines = np.rint(lines_s / TICK_S).astype(np.int64)
    rows = [interpreted(chord_row)(plan.values.astype(int), -1, half) for half in (0, 1)]
    closing = [ON_THE_PIANO + BARRED * ~CHORD_TONES[row] * (row > 0) for row in rows]
    ticks = np.array([0, lines[-2], lines[-2:].mean()])
    schedule, biases = timing.schedule_of(told(plan), lines), np.array([ON_THE_PIANO, *closing])
    passage = Passage(OPENING, schedule, int(lines[-1]), ticks, biases, sampling)
    return Request(passage, plan, planned.tempos, lines_s, OPENING)


def continuation(
    player: Player,
    source: Piece,
    at_s: float | None,
    seconds: float,
    wishes: Wishes,
    sampling: Sampling,
) -> Request:
    """Nothing of `source` at or after `at_s` has a part in it. By default that is its end."""
    if not 0 < seconds <= MAX_SECONDS:
        raise NotelakeError(f"--seconds must be above 0 and at most {MAX_SECONDS}.")
    if at_s is not None and at_s > source.seconds + 1:
        raise NotelakeError(f"The prompt ends at {source.seconds:.1f} s, before --at {at_s:g}.")
    _check_plans(player, wishes)
    cut = cut_tick(source.seconds + TICK_S if at_s is None else at_s)
    performance, n_ticks = performance_of(source), max(cut_tick(seconds), 1)
    if len(performance.notes) == 0:
        raise NotelakeError("The prompt has only drums, and CADENCE plays the piano.")
    heard = encode(performance, cut_tick=cut, stop_at_cut=True)
    recent, start = _recent(performance, heard, cut, player.context * 3 // 4)
    if not player.has_plans:
        made = _unplanned(player, heard, recent, n_ticks, sampling)
        return replace(made, source=source, join_s=cut * TICK_S)

    is_heard = (performance.notes[:, ONSET] < cut).sum() >= FEWEST_HEARD_NOTES
    before, starts_s, going_on = (
        _heard_bars(source, (cut - 0.5) * TICK_S)
        if is_heard
        else (Plan(NO_BARS, NO_BARS), np.array([cut * TICK_S]), wishing.no_numbers(1))
    )
    n_heard, end_s = len(before.values), (cut + n_ticks) * TICK_S
    left_s = end_s - starts_s[-1]
    # Bars are planned until they reach past the end, as far as the renderer looks ahead.
    bar_s = np.nan_to_num(going_on["beats"][0] * 60 / going_on["tempo"][0], nan=2.0)
    n_new, n_begun = math.ceil(left_s / bar_s), int(cut * TICK_S - starts_s[-1] > bar_s / 4)
    while True:
        fixed = _fixed_after(wishes, going_on, n_heard, n_begun, n_new)
        if _is_steady(before, starts_s) and np.isnan(fixed["tempo"][n_heard + 1 :]).all():
            fixed["tempo"][n_heard:] = fixed["tempo"][n_heard]
        planned = complete_plan(player, fixed, before.values, False, sampling)
        lines_s = np.append(starts_s, starts_s[-1] + np.cumsum(_lengths_s(planned)[n_heard:]))
        if lines_s[-BARS_AHEAD // 2] >= end_s:
            break
        n_new = math.ceil(n_new * left_s / (lines_s[n_heard + n_new] - starts_s[-1])) + 1

    sure = np.concatenate([before.confidences, np.where(planned.values[n_heard:], 255, 0)])
    plan, lines = Plan(planned.values, sure.astype(np.uint8)), np.rint(lines_s / TICK_S) - start
    first = lines[1:-1].searchsorted(0, "right")
    schedule = timing.schedule_of(told(plan)[first:], lines[first:])
    passage = Passage(
        recent, schedule, cut + n_ticks - start, np.zeros(1), ON_THE_PIANO[None], sampling
    )
    n_played = int(lines_s.searchsorted(end_s))
    played = Plan(plan.values[:n_played], plan.confidences[:n_played])
    return Request(
        passage,
        played,
        planned.tempos[:n_played],
        lines_s[: n_played + 1],
        heard,
        source,
        cut * TICK_S,
    )


def _check_plans(player: Player, wishes: Wishes) -> None:
    if not player.has_plans and wishes != Wishes():
        raise NotelakeError(
            "This checkpoint learnt from shards without plans, so it cannot follow one. "
            "Train it on shards from `notelake build --analyze`."
        )


def _unplanned(
    player: Player, heard: np.ndarray, recent: np.ndarray, n_ticks: int, sampling: Sampling
) -> Request:
    last_tick = int(epc.clocks_of(recent)[-1]) + n_ticks
    schedule = timing.blank_schedule(last_tick + BARS_AHEAD * timing.BLANK_BAR_TICKS)
    passage = Passage(recent, schedule, last_tick, np.zeros(1), ON_THE_PIANO[None], sampling)
    whole = timing.blank_schedule(int(epc.clocks_of(heard)[-1]) + n_ticks - 1)
    blank = whole.values.astype(np.uint8)
    return Request(
        passage, Plan(blank, blank), np.full(len(blank), np.nan), whole.lines * TICK_S, heard
    )


def _lengths_s(planned: Planned) -> np.ndarray:
    return planned.values[:, BEATS] * (60 / planned.tempos)


def _recent(
    performance: Performance, heard: np.ndarray, cut: int, n_records: int
) -> tuple[np.ndarray, int]:
    """As much of the prompt's end as the model has room for, and the tick at which that starts."""
    start = int(epc.clocks_of(heard)[-n_records]) if len(heard) > n_records else 0
    if 0 < start < cut:
        return encode(performance, start, cut, stop_at_cut=True), start
    return heard, 0


def _heard_bars(source: Piece, at_s: float) -> tuple[Plan, np.ndarray, Numbers]:
    """The prompt's whole bars; where they and the bar of the join start; and how that bar goes on."""
    analysis = analyze_piece(prefix_of(source, at_s))
    plan, bars = plan_of(row_of(analysis), is_whole=False), analysis.bars
    numbers, going_on = contract.numbers_of(plan), wishing.no_numbers(1)
    lately = bars.n_beats[-5:-1] if len(bars.n_beats) > 2 else np.array([4])
    going_on["beats"][0] = beats = np.clip(np.sort(lately)[len(lately) // 2], 2, timing.MOST_BEATS)
    tempo = np.median(bars.tempo[-4:]).clip(timing.TEMPOS[1], timing.TEMPOS[-1])
    going_on["tempo"][0] = tempo
    share = (at_s - bars.start_s[-1]) / (beats * 60 / tempo)
    # The analysis halves the bar as far as it was heard.
    for name in ["division", "key", *wishing.CHORD_FIELDS[: 3 * ((share > 0.2) + (share > 0.8))]]:
        going_on[name][0] = numbers[name][-1]
    return Plan(plan.values[:-1], plan.confidences[:-1]), bars.start_s, going_on


def _is_steady(heard: Plan, starts_s: np.ndarray) -> bool:
    beats_s = (np.diff(starts_s) / heard.values[:, BEATS].clip(1))[-4:]
    return len(beats_s) > 1 and np.ptp(beats_s) < STEADY_SPREAD * beats_s.mean()


def _fixed_after(
    wishes: Wishes, going_on: Numbers, n_heard: int, n_begun: int, n_new: int
) -> Numbers:
    """A bar that is well under way at the join goes on as it began, whatever is wished."""
    n_bars = n_heard + max(n_new, n_begun + max(1, wishing.n_form_bars(wishes.form)))
    wished = wishing.fixed_numbers(wishes, n_bars, n_heard + n_begun, is_open_ended=True)
    fixed = {
        name: np.append(column, np.full(BARS_AHEAD, np.nan)) for name, column in wished.items()
    }
    for name, (number,) in going_on.items():
        if np.isnan(fixed[name][n_heard]):
            fixed[name][n_heard] = number
    if wishes.tempo is not None:
        fixed["tempo"][n_bars:] = fixed["tempo"][n_bars - 1]
    return fixed
