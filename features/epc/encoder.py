"""A performance into EPC records. Whole pieces, training crops and prompts all come from here."""

from collections.abc import Sequence

import numpy as np

from ...music.piece import Batch
from ...support.jit import inlined, kernel
from . import contract as epc
from .performance import KEY, LEVEL, ONSET, PEDAL, RELEASED, TIME, VELOCITY, Performance, project

NEVER = 1 << 30
NO_CUTS = np.zeros(0, np.int64)


def encode(
    performance: Performance,
    start_tick: int = 0,
    cut_tick: int | None = None,
    stop_at_cut: bool = False,
) -> np.ndarray:
    """The records from `start_tick` on, with a BOUNDARY and its STATE records at `cut_tick`.

    The records up to the last of those depend on nothing at or after the cut. A start after 0 is
    such a boundary too, so a crop knows which keys and pedals are down.
    """
    cuts = ([start_tick] if start_tick else []) + ([] if cut_tick is None else [cut_tick])
    tokens = _encode(*performance, np.array(cuts, np.int64), stop_at_cut)
    if start_tick:
        tokens = tokens[np.argmax(tokens[:, epc.KIND] == epc.BOUNDARY) :]
        tokens[0, [epc.DELTA_COARSE, epc.DELTA_FINE]] = 1
    return tokens


def encode_batch(batch: Batch, pieces: Sequence[int] | np.ndarray) -> list[np.ndarray]:
    """Whole pieces, in one compiled call."""
    return _encode_batch(batch, np.asarray(pieces, np.int64), NO_CUTS)


@kernel
def _encode_batch(batch: Batch, pieces: np.ndarray, cuts: np.ndarray) -> list[np.ndarray]:
    encoded = []
    for piece in pieces:
        notes, pedals = project(batch, piece)
        encoded.append(_encode(notes, pedals, cuts, len(cuts) > 0))
    return encoded


@inlined
def _begin(out: np.ndarray, n: int, kind: int, delta: int) -> int:
    """Write a record's kind and delta, after any WAITs that the delta needs. Gives its row."""
    while delta >= epc.WAIT_TICKS:
        out[n, epc.KIND] = epc.WAIT
        n, delta = n + 1, delta - epc.WAIT_TICKS
    out[n, epc.KIND] = kind
    out[n, epc.DELTA_COARSE], out[n, epc.DELTA_FINE] = 1 + delta // epc.RADIX, 1 + delta % epc.RADIX
    return n


@inlined
def _write_stroke(out: np.ndarray, n: int, ticks: int, velocity: int) -> None:
    out[n, epc.DURATION_COARSE] = 1 + ticks // epc.RADIX
    out[n, epc.DURATION_FINE] = 1 + ticks % epc.RADIX
    out[n, epc.VELOCITY_COARSE] = 1 + velocity // epc.VELOCITY_RADIX
    out[n, epc.VELOCITY_FINE] = 1 + velocity % epc.VELOCITY_RADIX


@kernel
def _write_boundary(
    notes: np.ndarray, pedals: np.ndarray, cut: int, out: np.ndarray, n: int
) -> int:
    """Finish the BOUNDARY in row `n` and add its STATEs, from the events before the cut."""
    levels, down_since = np.zeros(epc.N_PEDALS, np.int64), np.full(epc.N_PEDALS, NEVER, np.int64)
    for i in range(len(pedals)):
        pedal, level = pedals[i, PEDAL], pedals[i, LEVEL]
        is_down = level >= epc.FIRST_DOWN_LEVEL
        down_since[pedal] = min(down_since[pedal], pedals[i, TIME]) if is_down else NEVER
        levels[pedal] = level
    all_levels = levels[0] + epc.N_LEVELS * (levels[1] + epc.N_LEVELS * levels[2])
    out[n, epc.DETAIL] = epc.PEDALS_0 + all_levels
    out[n, epc.DURATION_COARSE], out[n, epc.DURATION_FINE] = epc.PHASE_0, epc.CONFIDENCE_0

    latest, is_caught = np.full(epc.N_KEYS, -1, np.int64), np.zeros(epc.N_KEYS, np.bool_)
    for i in range(len(notes)):
        latest[notes[i, KEY]] = i
        is_caught[notes[i, KEY]] |= notes[i, ONSET] <= down_since[1] < notes[i, RELEASED]
    for key in range(epc.N_KEYS - 1, -1, -1):
        i = latest[key]
        if i >= 0 and (notes[i, RELEASED] > min(cut - 1, down_since[0]) or is_caught[key]):
            n += 1
            out[n, epc.KIND] = epc.STATE_HELD if notes[i, RELEASED] >= cut else epc.STATE_SUSTAINED
            out[n, epc.PITCH] = epc.KEY_0 + key
            age = min(cut - notes[i, ONSET], epc.MAX_DURATION_TICKS)
            _write_stroke(out, n, age, notes[i, VELOCITY])
    return n


@kernel
def _room(notes: np.ndarray, pedals: np.ndarray, cuts: np.ndarray) -> int:
    last, n_long = pedals[-1, TIME] if len(pedals) else 0, 0
    for i in range(len(notes)):
        last = max(last, notes[i, RELEASED])
        n_long += notes[i, RELEASED] - notes[i, ONSET] > epc.MAX_DURATION_TICKS
    n_waits = max(last, cuts[-1] if len(cuts) else 0) // epc.WAIT_TICKS
    return 2 + len(notes) + len(pedals) + n_long + n_waits + len(cuts) * (1 + 2 * epc.N_KEYS)


@kernel
def _encode(
    notes: np.ndarray, pedals: np.ndarray, cuts: np.ndarray, stop_at_cut: bool
) -> np.ndarray:
    out = np.zeros((_room(notes, pedals, cuts), epc.N_FIELDS), np.uint8)
    out[0, epc.KIND] = epc.START
    release_of = np.full(epc.N_KEYS, NEVER, np.int64)  # for the keys that are OPEN
    group, group_of = np.empty(epc.N_KEYS, np.int64), np.full(epc.N_KEYS, -1, np.int64)
    n, clock, i, j, c, next_release = 0, 0, 0, 0, 0, NEVER
    while True:
        cut = cuts[c] if c < len(cuts) else NEVER
        onset = notes[i, ONSET] if i < len(notes) else NEVER
        change = pedals[j, TIME] if j < len(pedals) else NEVER
        now = min(cut, next_release, change, onset)
        if now == NEVER:
            out[n + 1, epc.KIND] = epc.END
            return out[: n + 2]

        if now == cut:
            n = _begin(out, n + 1, epc.BOUNDARY, now - clock)
            n = _write_boundary(notes[:i], pedals[:j], cut, out, n)
            c += 1
            if stop_at_cut and c == len(cuts):
                return out[: n + 1]
        elif now == next_release:
            n, key, next_release = _begin(out, n + 1, epc.RELEASE, now - clock), -1, NEVER
            for other in range(epc.N_KEYS - 1, -1, -1):
                if key < 0 and release_of[other] == now:
                    key, release_of[other] = other, NEVER
                next_release = min(next_release, release_of[other])
            out[n, epc.PITCH] = epc.KEY_0 + key
        elif now == change:
            n = _begin(out, n + 1, epc.SUSTAIN + pedals[j, PEDAL], now - clock)
            out[n, epc.DETAIL] = epc.LEVEL_0 + pedals[j, LEVEL]
            j += 1
        else:
            # A group ends before a cut, a RELEASE, or the tick on which one of its keys repeats.
            limit, stop = min(now + epc.GROUP_TICKS, cut, next_release), i
            while stop < len(notes) and notes[stop, ONSET] < limit:
                if group_of[notes[stop, KEY]] == i:
                    limit = notes[stop, ONSET]
                group_of[notes[stop, KEY]] = i
                stop += 1
            size = 0
            for note in range(i, stop):
                if notes[note, ONSET] < limit:
                    at, size = size, size + 1
                    while at and notes[group[at - 1], KEY] < notes[note, KEY]:
                        group[at], at = group[at - 1], at - 1
                    group[at] = note
            above = 0
            for member in range(size):
                note = group[member]
                key, struck, released = notes[note, KEY], notes[note, ONSET], notes[note, RELEASED]
                if member == 0:
                    n = _begin(out, n + 1, epc.NOTE, now - clock)
                    out[n, epc.PITCH] = epc.KEY_0 + key
                else:
                    n += 1
                    out[n, epc.KIND], out[n, epc.PITCH] = epc.CHORD, epc.INTERVAL_0 + above - key
                out[n, epc.DETAIL], above = epc.OFFSET_0 + struck - now, key
                _write_stroke(out, n, released - struck, notes[note, VELOCITY])
                if released >= cut or released - struck > epc.MAX_DURATION_TICKS:
                    out[n, epc.DURATION_COARSE], out[n, epc.DURATION_FINE] = epc.OPEN, 0
                    release_of[key], next_release = released, min(next_release, released)
            i += size
        clock = now
