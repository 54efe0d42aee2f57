"""The tables of EPC version 1. Any change to them is a new version; docs/epc.md explains them.

Tokens are a uint8 array with a row per record and a column per field. 0 is "this record has no
such field"; every other value lies in one of the field's spans below.
"""

import numpy as np

VERSION = 1
TICK_US = 4_000

FIELDS = (
    *("kind", "delta_coarse", "delta_fine", "pitch", "detail"),
    *("duration_coarse", "duration_fine", "velocity_coarse", "velocity_fine"),
)
N_FIELDS = len(FIELDS)
KIND, DELTA_COARSE, DELTA_FINE, PITCH, DETAIL = range(5)
DURATION_COARSE, DURATION_FINE, VELOCITY_COARSE, VELOCITY_FINE = range(5, 9)

KINDS = (
    *("PAD", "START", "END", "NOTE", "CHORD", "SUSTAIN", "SOSTENUTO", "SOFT", "WAIT", "RELEASE"),
    *("BOUNDARY", "STATE_HELD", "STATE_SUSTAINED"),
)
PAD, START, END, NOTE, CHORD, SUSTAIN, SOSTENUTO, SOFT, WAIT, RELEASE = range(10)
BOUNDARY, STATE_HELD, STATE_SUSTAINED = range(10, 13)

# Times are two digits: coarse * RADIX + fine. Each digit is stored plus one.
RADIX, DELTA_DIGITS, DURATION_DIGITS = 16, 64, 128
WAIT_TICKS = RADIX * DELTA_DIGITS
MAX_DURATION_TICKS = RADIX * DURATION_DIGITS - 1
VELOCITY_RADIX = 8
GROUP_TICKS = 10
N_KEYS, N_PEDALS, N_LEVELS, FIRST_DOWN_LEVEL = 128, 3, 4, 2
LEVEL_VALUES = (0, 48, 80, 127)  # the controller value that stands for each level
N_PHASES, N_CONFIDENCES = 17, 4

# Where each span starts.
KEY_0, INTERVAL_0 = 1, N_KEYS  # pitch: a key from 0, or a step down from 1
OFFSET_0 = 1  # detail: ticks after the group's clock, a pedal's level, or all three levels
LEVEL_0 = OFFSET_0 + GROUP_TICKS
PEDALS_0 = LEVEL_0 + N_LEVELS
OPEN = 1 + DURATION_DIGITS  # duration_coarse: after the digits come OPEN and a boundary's phase
PHASE_0 = OPEN + 1
CONFIDENCE_0 = 1 + RADIX  # duration_fine: after the digits comes the confidence in that phase

FIELD_SIZES = (
    len(KINDS),
    1 + DELTA_DIGITS,
    1 + RADIX,
    INTERVAL_0 + N_KEYS,
    PEDALS_0 + N_LEVELS**N_PEDALS,
    PHASE_0 + N_PHASES,
    CONFIDENCE_0 + N_CONFIDENCES,
    1 + 128 // VELOCITY_RADIX,
    1 + VELOCITY_RADIX,
)

# A model emits field f of record r at step r + FIELD_DELAYS[f], the oldest record's fields first.
# The grammar's state needs only fields of delay 0 and 1, so it is whole before the next `kind`.
FIELD_DELAYS = (0, 0, 1, 1, 1, 1, 2, 2, 3)
STATE_DELAY = 1


def is_note(tokens: np.ndarray) -> np.ndarray:
    return (tokens[..., KIND] == NOTE) | (tokens[..., KIND] == CHORD)


def keys_of(tokens: np.ndarray) -> np.ndarray:
    """Each record's pitch as a key, with a chord's intervals worked out. 0 where it has none."""
    pitch, is_chord = tokens[:, PITCH].astype(np.int64), tokens[:, KIND] == CHORD
    fallen = np.cumsum(np.where(is_chord, pitch - INTERVAL_0, 0))
    top = np.maximum.accumulate(np.where(is_chord, 0, np.arange(len(tokens))))
    return pitch[top] - (fallen - fallen[top])


def clocks_of(tokens: np.ndarray) -> np.ndarray:
    """The tick that the clock shows after each record."""
    kind, coarse, fine = tokens[:, : DELTA_FINE + 1].T.astype(np.int64, order="C")
    deltas = np.maximum(coarse * RADIX + fine - (RADIX + 1), 0)  # 0 where there are no digits
    return (deltas + WAIT_TICKS * (kind == WAIT)).cumsum()


def targets_of(tokens: np.ndarray) -> np.ndarray:
    """Which fields a model should learn to predict.

    Not what a prompt supplies, nor an OPEN before a cut, which tells of a release beyond it.
    """
    kinds = tokens[:, KIND]
    targets = tokens > 0
    targets[np.flatnonzero((kinds == START) | (kinds >= BOUNDARY))] = False
    last_cut = np.flatnonzero(kinds == BOUNDARY).max(initial=0)
    targets[:last_cut, DURATION_COARSE] &= tokens[:last_cut, DURATION_COARSE] != OPEN
    return targets
