"""The columns of a renderer's step: EPC's fields, each followed by the cues that it settles.

A cue is arithmetic on the plan and the records so far, which a small model would be slow to learn.
0 is "not known". Any change here is a new version of the cues.
"""

from itertools import accumulate

import numpy as np

from ...models.sizes import Vocabulary
from ..analysis import plan_contract as contract
from ..epc import contract as epc
from .schedule import MOST_BEATS, N_BINS

VERSIONS = {"EPC": epc.VERSION, "plans": contract.VERSION, "cues": 1}  # what a checkpoint relies on
SLOTS_PER_BEAT = 12
FIELD_ORDER = tuple(sorted(range(epc.N_FIELDS), key=lambda field: -epc.FIELD_DELAYS[field]))
N_ECHO_BEATS = 4
CUES = {
    epc.DELTA_COARSE: {"sixteenth": 2 + 4 * MOST_BEATS, "sixteenths_left": 18},
    epc.DELTA_FINE: {
        "slot": 1 + SLOTS_PER_BEAT,
        "to_half_bar": 1 + epc.DELTA_DIGITS,
        "root": 14,
        "quality": 13,
        "bass": 13,
        "degree": 25,
    },
    epc.PITCH: {"key": 1 + epc.N_KEYS, "above_root": 13, "above_register": 34, "group_size": 9},
    epc.DURATION_COARSE: {
        "pointed_below": 5,
        "previous_below": 5,
        "pointed_next": 2 + N_ECHO_BEATS * SLOTS_PER_BEAT,
        "previous_next": 2 + N_ECHO_BEATS * SLOTS_PER_BEAT,
        "notes_owed": 16,
        "register_drift": 14,
        "pedal": 2 * epc.N_LEVELS,
        "n_open": 3,
    },
}
_COLUMNS = [
    (name, size, epc.FIELD_DELAYS[field])
    for field in FIELD_ORDER
    for name, size in [(epc.FIELDS[field], epc.FIELD_SIZES[field]), *CUES.get(field, {}).items()]
]
COLUMN = {name: i for i, (name, _, _) in enumerate(_COLUMNS)}
N_COLUMNS = len(_COLUMNS)
FIELD_COLUMNS = tuple(COLUMN[name] for name in epc.FIELDS)
*FIRST_ROWS, N_ROWS = [0, *accumulate(size for _, size, _ in _COLUMNS)]
MOST_DELAY = max(epc.FIELD_DELAYS)

# A key scores for being in each of these sets, by a bit in its mark. An echo is what an earlier
# bar struck at this place; one that follows the chord is moved as the root has moved.
MARKS = (
    *("pointed_echo", "previous_echo", "echo_2", "echo_4", "previous_following", "following_2"),
    *("next_pointed", "next_previous", "last_group", "group_before", "octave_of_group"),
    *("this_bar", "previous_bar", "pointed_bar", "chord", "scale"),
)
MARK = {name: 1 << bit for bit, name in enumerate(MARKS)}
# It also scores by its distance from each of these: pitch classes, then keys within so many semitones.
ANCHORS = {"root": 0, "bass": 0, "tonic": 0, "register": 36, "last_top": 24}


def _anchor_scores() -> np.ndarray:
    """[anchor, its key plus 1, key]: which of the head's scores applies. Score 0 is for no anchor."""
    distance = np.arange(epc.N_KEYS) - np.arange(epc.N_KEYS)[:, None]
    tables, first = np.zeros((len(ANCHORS), 1 + epc.N_KEYS, epc.N_KEYS), np.int64), 1
    for table, reach in zip(tables, ANCHORS.values(), strict=True):
        table[1:] = first + (distance.clip(-reach, reach) + reach if reach else distance % 12)
        first = table.max() + 1
    return tables


ANCHOR_SCORES = _anchor_scores()
RENDERER_VOCABULARY = Vocabulary(
    field_sizes=epc.FIELD_SIZES,
    field_order=FIELD_ORDER,
    field_columns=FIELD_COLUMNS,
    first_rows=(*FIRST_ROWS, N_ROWS),
    plan_sizes=contract.FIELD_SIZES,
    pitch_field=epc.PITCH,
    time_fields=(epc.DELTA_COARSE, epc.DELTA_FINE),
    radix=epc.RADIX,
    n_bins=N_BINS,
    n_marks=len(MARKS),
    anchor_scores=ANCHOR_SCORES,
)
