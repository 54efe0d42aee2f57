"""One step of the renderer's heads: each field is scored, drawn within the rules, and heard."""

import math
from typing import NamedTuple

import numpy as np

from ...features.cadence import cues, layout
from ...features.cadence.cues import Track
from ...features.cadence.schedule import N_BINS, Schedule
from ...features.epc import contract as epc
from ...features.epc import grammar
from ...models.packed import N_OUTPUTS, multiply
from ...support.jit import lean
from ...support.lanes import N_LANES, load, sigmoid, store
from . import rules
from .player import BLEND, Heads
from .rules import IS_CLOSING, N_PROMPT, N_RECORDS, Draft
from .sampling import Dice, draw

FIRST_ROWS = np.array(layout.FIRST_ROWS)
FIELD_ORDER = np.array(layout.FIELD_ORDER)
GROUP_STARTS = np.array([*sorted(layout.FIELD_COLUMNS), layout.N_COLUMNS])
N_MARKS = len(layout.MARKS)


class Desk(NamedTuple):
    """Room to work in."""

    context: np.ndarray
    head_input: np.ndarray
    outputs: np.ndarray
    is_open: np.ndarray


def new_desk(heads: Heads) -> Desk:
    context, head_input = np.zeros((2, 1, heads.embedding.shape[1]), np.float32)
    outputs = np.zeros((1, 2 * heads.layers.table[:, N_OUTPUTS].max()), np.float32)
    return Desk(context, head_input, outputs, np.zeros(max(epc.FIELD_SIZES), np.bool_))


@lean
def choose_step(
    heads: Heads,
    desk: Desk,
    draft: Draft,
    track: Track,
    schedule: Schedule,
    bins: np.ndarray,
    dice: Dice,
    hidden: np.ndarray,
    step: int,
    embedded: np.ndarray,
) -> None:
    """From the backbone's state after the step before. The new step is added to `embedded`."""
    context = desk.context
    multiply(heads.layers, np.int64(BLEND), hidden, context)
    for place in range(epc.N_FIELDS):
        field = FIELD_ORDER[place]
        row = step - epc.FIELD_DELAYS[field]
        if draft.progress[N_PROMPT] <= row < draft.progress[N_RECORDS]:
            is_open = desk.is_open[: epc.FIELD_SIZES[field]]
            if rules.find_options(draft, track, schedule, row, field, is_open) > 1:
                for i in range(0, hidden.shape[1], N_LANES):
                    seen = load(context, (0, i))
                    store(desk.head_input, (0, i), load(hidden, (0, i)) + seen * sigmoid(seen))
                multiply(heads.layers, field, desk.head_input, desk.outputs)
                _add_scores(desk.outputs[0], track, bins, draft.records[row], step, field)
                value = _drawn(desk.outputs[0], is_open, draft, track, dice, row, field)
            else:
                value = 0
                while not is_open[value]:
                    value += 1
            _put(draft, track, row, field, value)
        if row >= draft.progress[N_PROMPT]:
            cues.hear(track, schedule, draft.records[row], row, field)
        for column in range(GROUP_STARTS[place], GROUP_STARTS[place + 1]):
            at = FIRST_ROWS[column] + track.steps[step, column]
            for i in range(0, hidden.shape[1], N_LANES):
                lanes = load(heads.embedding, (at, i))
                store(context, (0, i), load(context, (0, i)) + lanes)
                store(embedded, (i,), load(embedded, (i,)) + lanes)


@lean
def _add_scores(
    outputs: np.ndarray, track: Track, bins: np.ndarray, record: np.ndarray, step: int, field: int
) -> None:
    """As `Renderer` does: times score as where they fall, and keys by their marks and anchors."""
    scores, clock = outputs[epc.FIELD_SIZES[field] :], track.state[grammar.CLOCK]
    if field == epc.DELTA_COARSE:
        for i in range(N_BINS):
            scores[i] = math.exp(min(max(scores[i], -20), 20))
        for digit in range(epc.DELTA_DIGITS):
            odds = 0.0
            for tick in range(clock + digit * epc.RADIX, clock + (digit + 1) * epc.RADIX):
                odds += scores[bins[min(tick, len(bins) - 1)]]
            outputs[1 + digit] += math.log(odds / epc.RADIX)
    elif field == epc.DELTA_FINE:
        clock += (record[epc.DELTA_COARSE] - 1) * epc.RADIX
        for digit in range(epc.RADIX):
            outputs[1 + digit] += scores[bins[min(clock + digit, len(bins) - 1)]]
    elif field == epc.PITCH:
        for key in range(epc.N_KEYS):
            for bit in range(N_MARKS):
                outputs[epc.KEY_0 + key] += scores[bit] * (track.marks[step, key] >> bit & 1)
            for i in range(track.anchors.shape[1]):
                score = layout.ANCHOR_SCORES[i, track.anchors[step, i], key]
                outputs[epc.KEY_0 + key] += scores[N_MARKS + score]
        for down in range(1, epc.N_KEYS):
            reached = max(track.places[step, cues.STEP_CEILING] - down, 0)
            outputs[epc.INTERVAL_0 + down] += outputs[reached]


@lean
def _drawn(
    outputs: np.ndarray,
    is_open: np.ndarray,
    draft: Draft,
    track: Track,
    dice: Dice,
    row: int,
    field: int,
) -> int:
    logits, steered = outputs[: len(is_open)], outputs[len(is_open) : 2 * len(is_open)]
    kind, biases, summed = draft.records[row, epc.KIND], rules.biases_now(draft, track), 0.0
    for value in range(len(is_open)):
        summed += math.exp(np.float64(logits[value]))
        steered[value] = logits[value] if is_open[value] else -np.inf
        if field == epc.PITCH and is_open[value] and kind != epc.RELEASE:
            steered[value] += biases[grammar.key_of(track.state, kind, value)]
    value = draw(steered, dice)
    draft.surprises[row, field] = math.log(summed) - logits[value]
    return value


@lean
def _put(draft: Draft, track: Track, row: int, field: int, value: int) -> None:
    record = draft.records[row]
    if field == epc.KIND and value == epc.END:  # once the pedals are up
        draft.progress[IS_CLOSING], value = True, rules.closing_kind(track.state)
        if value == epc.END:
            draft.progress[N_RECORDS] = row + 1
        else:
            draft.surprises[row, field] = 0
    elif field == epc.DURATION_COARSE and value == epc.OPEN:
        key = grammar.key_of(track.state, record[epc.KIND], record[epc.PITCH])
        draft.due_ticks[key] = track.state[grammar.CLOCK] + rules.OWN_HOLD_TICKS
    record[field] = value
