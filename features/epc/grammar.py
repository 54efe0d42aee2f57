"""The one grammar of EPC. The decoder checks with it, and the sampler masks with it."""

import numpy as np

from ...support.jit import Int, inlined, lean
from . import contract as epc

# A state is an int64 array: these places, the three pedal levels, then whether each key is OPEN.
CLOCK, LAST_ONSET, LAST_KIND, LAST_KEY, N_OPEN, N_UNLISTED, IS_RESUMING, LEVELS = range(8)
IS_OPEN = LEVELS + epc.N_PEDALS


def new_state() -> np.ndarray:
    state = np.zeros(IS_OPEN + epc.N_KEYS, np.int64)
    state[LAST_ONSET] = -1
    return state


@inlined
def _has_free_key(state: np.ndarray, below: int) -> bool:
    n_open = state[N_OPEN]
    if 0 < below <= n_open:
        n_open = 0
        for key in range(below):
            n_open += state[IS_OPEN + key]
    return below > n_open


@inlined
def _allows_kind(state: np.ndarray, kind: Int) -> bool:
    last = state[LAST_KIND]
    if last == epc.PAD:
        return kind == epc.START or kind == epc.BOUNDARY
    if last == epc.END or kind <= epc.START or kind > epc.STATE_SUSTAINED:
        return False
    if kind == epc.STATE_HELD:
        return last >= epc.BOUNDARY and (state[N_UNLISTED] > 0 or state[IS_RESUMING] > 0)
    if kind == epc.STATE_SUSTAINED:
        return (
            last >= epc.BOUNDARY and max(state[LEVELS], state[LEVELS + 1]) >= epc.FIRST_DOWN_LEVEL
        )
    if state[N_UNLISTED]:
        return False
    if kind == epc.CHORD:
        return (last == epc.NOTE or last == epc.CHORD) and _has_free_key(state, state[LAST_KEY])
    if kind == epc.NOTE:
        return state[N_OPEN] < epc.N_KEYS
    if kind == epc.RELEASE:
        return state[N_OPEN] > 0
    return kind != epc.END or state[N_OPEN] == 0


@lean
def key_of(state: np.ndarray, kind: Int, pitch: Int) -> int:
    return state[LAST_KEY] - (pitch - epc.INTERVAL_0) if kind == epc.CHORD else pitch - epc.KEY_0


@inlined
def _allows_pitch(state: np.ndarray, kind: Int, pitch: Int) -> bool:
    key = key_of(state, kind, pitch)
    descends = kind == epc.CHORD or kind >= epc.STATE_HELD
    if not 0 <= key < (state[LAST_KEY] if descends else epc.N_KEYS):
        return False
    must_be_open = kind == epc.RELEASE or (kind == epc.STATE_HELD and not state[IS_RESUMING])
    return state[IS_OPEN + key] == must_be_open


@lean
def allows(state: np.ndarray, record: np.ndarray, field: int, value: Int) -> bool:
    """May `field` be `value`, given the record's earlier fields? Those after STATE_DELAY ignore `state`."""
    if field == epc.KIND:
        return _allows_kind(state, value)
    kind: Int = np.int64(record[epc.KIND])
    is_note, is_state = kind == epc.NOTE or kind == epc.CHORD, kind >= epc.STATE_HELD
    is_pedal = epc.SUSTAIN <= kind <= epc.SOFT

    if field <= epc.DELTA_FINE:
        if not (is_pedal or kind == epc.NOTE or kind == epc.RELEASE or kind == epc.BOUNDARY):
            return value == 0
        if field == epc.DELTA_COARSE:
            return 1 <= value <= epc.DELTA_DIGITS
        # Only a pedal may move while an onset group is still being struck.
        delta = (record[epc.DELTA_COARSE] - 1) * epc.RADIX + value - 1
        return 1 <= value <= epc.RADIX and (is_pedal or state[CLOCK] + delta > state[LAST_ONSET])
    if field == epc.PITCH:
        if is_note or is_state or kind == epc.RELEASE:
            return _allows_pitch(state, kind, value)
    elif field == epc.DETAIL:
        if is_note:
            return epc.OFFSET_0 <= value < epc.LEVEL_0
        if is_pedal:
            level = value - epc.LEVEL_0
            return 0 <= level < epc.N_LEVELS and level != state[LEVELS + kind - epc.SUSTAIN]
        if kind == epc.BOUNDARY:
            if state[LAST_KIND] == epc.PAD:
                return 0 <= value - epc.PEDALS_0 < epc.N_LEVELS**epc.N_PEDALS
            return value == epc.PEDALS_0 + state[LEVELS] + epc.N_LEVELS * (
                state[LEVELS + 1] + epc.N_LEVELS * state[LEVELS + 2]
            )
    elif kind == epc.BOUNDARY:
        if field == epc.DURATION_COARSE:
            return 0 <= value - epc.PHASE_0 < epc.N_PHASES
        if field == epc.DURATION_FINE:
            return 0 <= value - epc.CONFIDENCE_0 < epc.N_CONFIDENCES
    elif is_note or is_state:
        if field == epc.DURATION_COARSE:
            return 1 <= value < epc.OPEN + is_note
        if field == epc.DURATION_FINE:
            return (
                value == 0 if record[epc.DURATION_COARSE] == epc.OPEN else 1 <= value <= epc.RADIX
            )
        if field == epc.VELOCITY_COARSE:
            return 1 <= value <= 128 // epc.VELOCITY_RADIX
        return 1 + (record[epc.VELOCITY_COARSE] == 1) <= value <= epc.VELOCITY_RADIX  # never 0
    return value == 0


@lean
def advance(state: np.ndarray, record: np.ndarray) -> None:
    """Take in a legal record. Only its fields up to STATE_DELAY need be filled."""
    kind, detail = np.int64(record[epc.KIND]), np.int64(record[epc.DETAIL])
    if record[epc.DELTA_COARSE]:
        state[CLOCK] += (record[epc.DELTA_COARSE] - 1) * epc.RADIX + record[epc.DELTA_FINE] - 1
    if record[epc.PITCH]:
        key = state[LAST_KEY] = key_of(state, kind, np.int64(record[epc.PITCH]))
        is_open = kind == epc.STATE_HELD or record[epc.DURATION_COARSE] == epc.OPEN
        state[N_OPEN] += is_open - state[IS_OPEN + key]
        state[IS_OPEN + key] = is_open
    if kind == epc.NOTE or kind == epc.CHORD:
        state[LAST_ONSET] = max(state[LAST_ONSET], state[CLOCK] + detail - epc.OFFSET_0)
    elif kind == epc.WAIT:
        state[CLOCK] += epc.WAIT_TICKS
    elif epc.SUSTAIN <= kind <= epc.SOFT:
        state[LEVELS + kind - epc.SUSTAIN] = detail - epc.LEVEL_0
    elif kind == epc.BOUNDARY:
        state[IS_RESUMING] = state[LAST_KIND] == epc.PAD
        state[N_UNLISTED], state[LAST_KEY] = state[N_OPEN], epc.N_KEYS
        levels = detail - epc.PEDALS_0
        for pedal in range(epc.N_PEDALS):
            state[LEVELS + pedal], levels = levels % epc.N_LEVELS, levels // epc.N_LEVELS
    elif kind == epc.STATE_HELD and not state[IS_RESUMING]:
        state[N_UNLISTED] -= 1
    state[LAST_KIND] = kind
