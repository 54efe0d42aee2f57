"""What the renderer may play next: the grammar, less what would strand a note or leave the plan."""

from typing import NamedTuple

import numpy as np

from ...features.cadence import cues
from ...features.cadence.cues import Track
from ...features.cadence.schedule import DENSITY, IS_LAST, Schedule
from ...features.epc import contract as epc
from ...features.epc import grammar
from ...support.jit import inlined, lean

BARRED = -40.0  # a bias that rules a key out, unless the grammar leaves no other
PROMPT_HOLD_TICKS, OWN_HOLD_TICKS = 1500, 3000  # until a key that is down must be released
CLOSING_RECORDS = epc.N_KEYS + 2 * epc.N_PEDALS + 8
N_PROMPT, N_RECORDS, LAST_TICK, IS_CLOSING = range(4)


class Draft(NamedTuple):
    records: np.ndarray  # the last few are unfinished
    progress: np.ndarray
    due_ticks: np.ndarray  # by which each open key is released
    bias_ticks: np.ndarray  # from which each row of biases holds
    biases: np.ndarray  # added to each key's logit
    surprises: np.ndarray  # the model's own negative log-likelihood of each value that it chose


@inlined
def biases_now(draft: Draft, track: Track) -> np.ndarray:
    row, tick = 0, track.ear[cues.TICK] + epc.GROUP_TICKS
    while row + 1 < len(draft.bias_ticks) and draft.bias_ticks[row + 1] <= tick:
        row += 1
    return draft.biases[row]


@inlined
def _overdue_key(draft: Draft, state: np.ndarray) -> int:
    for key in range(epc.N_KEYS if state[grammar.N_OPEN] else 0):
        if state[grammar.IS_OPEN + key] and state[grammar.CLOCK] >= draft.due_ticks[key]:
            return key
    return -1


@inlined
def _latest_tick(draft: Draft, track: Track, schedule: Schedule) -> int:
    """Time may not pass a bar that is planned to have notes and has none yet, nor run out in silence."""
    bar = track.ear[cues.BAR]
    is_struck = track.ear[cues.N_NOTES] > track.first_notes[bar]
    for owed in range(bar + is_struck, len(schedule.values)):
        if schedule.values[owed, DENSITY] > 1:
            return schedule.lines[owed + 1] - 2 * epc.RADIX - cues.EARLY_TICKS
    return np.iinfo(np.int32).max if track.ear[cues.N_NOTES] else draft.progress[LAST_TICK] * 3 // 4


@lean
def closing_kind(state: np.ndarray) -> int:
    if state[grammar.N_OPEN]:
        return epc.RELEASE
    for pedal in range(epc.N_PEDALS):
        if state[grammar.LEVELS + pedal]:
            return epc.SUSTAIN + pedal
    return epc.END


@lean
def find_options(
    draft: Draft, track: Track, schedule: Schedule, row: int, field: int, is_open: np.ndarray
) -> int:
    """Marks them in `is_open`, and gives their number, which is never 0."""
    state, record, progress = track.state, draft.records[row], draft.progress
    for value in range(len(is_open)):
        is_open[value] = grammar.allows(state, record, field, value)
    clock, only = state[grammar.CLOCK], -1
    if field == epc.KIND:
        if clock >= progress[LAST_TICK] or row >= len(draft.records) - CLOSING_RECORDS:
            progress[IS_CLOSING] = True
        bar, biases, has_room = track.ear[cues.BAR], biases_now(draft, track), False
        for key in range(state[grammar.LAST_KEY]):
            has_room |= biases[key] > BARRED and not state[grammar.IS_OPEN + key]
        is_open[epc.CHORD] &= has_room
        is_open[epc.WAIT] &= clock + epc.WAIT_TICKS <= _latest_tick(draft, track, schedule)
        is_open[epc.BOUNDARY :] = False
        is_over = (
            schedule.values[bar, IS_LAST] == 2
            and track.ear[cues.N_NOTES] > track.first_notes[bar] + 1
        )
        is_open[epc.END] &= is_over or progress[IS_CLOSING] > 0
        if progress[IS_CLOSING]:
            only = closing_kind(state)
        elif _overdue_key(draft, state) >= 0:
            only = epc.RELEASE
        elif clock + 2 * epc.RADIX > _latest_tick(draft, track, schedule) and is_open[epc.NOTE]:
            only = epc.NOTE
    elif field == epc.DELTA_COARSE and record[epc.KIND] != epc.CHORD:
        is_urgent = progress[IS_CLOSING] or _overdue_key(draft, state) >= 0
        room = 0 if is_urgent else _latest_tick(draft, track, schedule) - clock
        is_open[2 + max(room, 0) // epc.RADIX :] = False
    elif field == epc.PITCH and record[epc.KIND] == epc.RELEASE:
        only = epc.KEY_0 + _overdue_key(draft, state)
    elif field == epc.DETAIL and progress[IS_CLOSING]:
        only = epc.LEVEL_0

    n_open, is_narrowed = 0, only > 0 and is_open[only]
    for value in range(len(is_open)):
        is_open[value] &= value == only or not is_narrowed
        n_open += is_open[value]
    return n_open
