"""EPC records back into a performance, checking each against the grammar."""

import numpy as np

from ...music.piece import MAX_PIECE_US
from ...support.errors import NotelakeError
from ...support.jit import lean
from . import contract as epc
from .encoder import NEVER
from .grammar import (
    CLOCK,
    IS_RESUMING,
    LAST_KEY,
    LAST_KIND,
    LEVELS,
    N_OPEN,
    advance,
    allows,
    new_state,
)
from .performance import LEVEL, ONSET, PEDAL, RELEASED, TIME, VELOCITY, Performance, strike


def decode(tokens: np.ndarray, enough_notes: int = NEVER, from_tick: int = 0) -> Performance:
    """Tokens that stop without END, as a prompt's do, have their open keys released there.

    It may stop early, once it has `enough_notes` whole notes at or after `from_tick`.
    """
    if tokens.ndim != 2 or tokens.shape[1] != epc.N_FIELDS or tokens.dtype.kind not in "ui":
        raise NotelakeError(
            f"EPC tokens are whole numbers in {epc.N_FIELDS} columns, "
            f"not {tokens.dtype} of shape {tokens.shape}."
        )
    notes, pedals = np.empty((len(tokens), 4), np.int32), np.empty((len(tokens) + 2, 3), np.int32)
    state, record = new_state(), np.zeros(epc.N_FIELDS, np.int64)
    latest, levels = np.full(epc.N_KEYS, -1, np.int64), np.zeros(epc.N_PEDALS, np.int64)
    n_notes, n_pedals, row, field = _decode(
        tokens, enough_notes, from_tick, record, state, latest, levels, notes, pedals
    )
    if row >= 0:
        kind = f" ({epc.KINDS[tokens[row, epc.KIND]]})" if field != epc.KIND else ""
        raise NotelakeError(
            f"Record {row}{kind} breaks the EPC grammar: "
            f"its {epc.FIELDS[field]} cannot be {tokens[row, field]} there."
        )
    if state[CLOCK] * epc.TICK_US > MAX_PIECE_US:
        raise NotelakeError("These tokens last longer than a piece may.")
    _sort_by_onset(notes[:n_notes])
    return Performance(notes[:n_notes], pedals[:n_pedals])


@lean
def _sort_by_onset(notes: np.ndarray) -> None:
    """By insertion, since only the notes of one onset group can be out of order."""
    for note in range(1, len(notes)):
        while note and notes[note - 1, ONSET] > notes[note, ONSET]:
            for i in range(notes.shape[1]):
                notes[note - 1, i], notes[note, i] = notes[note, i], notes[note - 1, i]
            note -= 1


@lean
def _decode(
    tokens: np.ndarray,
    enough_notes: int,
    from_tick: int,
    record: np.ndarray,
    state: np.ndarray,
    latest: np.ndarray,
    levels: np.ndarray,
    notes: np.ndarray,
    pedals: np.ndarray,
) -> tuple[int, int, int, int]:
    """Gives the numbers of notes and pedal changes, and the first bad row (or -1) and field."""
    n, m = 0, 0
    for row in range(len(tokens)):
        if enough_notes <= 0 and not state[N_OPEN]:
            break
        for field in range(epc.N_FIELDS):
            record[field] = tokens[row, field]
            if not allows(state, record, field, record[field]):
                return n, m, row, field
        advance(state, record)
        kind, key, clock = state[LAST_KIND], state[LAST_KEY], state[CLOCK]
        if kind == epc.NOTE or kind == epc.CHORD or (kind == epc.STATE_HELD and state[IS_RESUMING]):
            onset = clock + max(0, record[epc.DETAIL] - epc.OFFSET_0)
            strike(notes, latest, n, onset, key)
            ticks = (record[epc.DURATION_COARSE] - 1) * epc.RADIX + record[epc.DURATION_FINE] - 1
            is_open = kind == epc.STATE_HELD or record[epc.DURATION_COARSE] == epc.OPEN
            notes[n, RELEASED] = NEVER if is_open else onset + ticks
            coarse, fine = record[epc.VELOCITY_COARSE] - 1, record[epc.VELOCITY_FINE] - 1
            notes[n, VELOCITY] = coarse * epc.VELOCITY_RADIX + fine
            n, enough_notes = n + 1, enough_notes - (clock >= from_tick)
        elif kind == epc.RELEASE:
            notes[latest[key], RELEASED] = clock
        for pedal in range(epc.N_PEDALS):
            if levels[pedal] != state[LEVELS + pedal]:
                levels[pedal] = state[LEVELS + pedal]
                pedals[m, TIME], pedals[m, PEDAL], pedals[m, LEVEL] = clock, pedal, levels[pedal]
                m += 1
    for note in latest:
        if note >= 0 and notes[note, RELEASED] == NEVER:
            notes[note, RELEASED] = max(state[CLOCK], notes[note, ONSET])
    return n, m, -1, -1
