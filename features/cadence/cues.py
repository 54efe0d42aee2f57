"""Records into steps, one field at a time. Training and sampling both come through `hear`.

It is told nothing of later fields or records, so no cue can depend on them.
"""

from typing import NamedTuple

import numpy as np

from ...support.jit import inlined, lean
from ..epc import contract as epc
from ..epc import grammar
from . import layout
from . import schedule as plan
from .layout import FIELD_COLUMNS, MARK, N_ECHO_BEATS, SLOTS_PER_BEAT
from .schedule import CHORD_TONES, N_BEATS, SCALE_TONES, Schedule, beat_at, chord_row

EARLY_TICKS = 6  # a record belongs to the bar in which its coarse time ends, plus this
EARLY_BEATS = 0.1  # and to the second half of it from this long before
# What the ear holds, and the columns of a track's `notes`, `places`, `anchors` and `positions`.
BAR, TICK, SLOT, HALF, N_NOTES, GROUP, GROUP_START, TOP, PITCH_SUM, PEDALLED = range(10)
NOTE_SLOT, NOTE_KEY, NOTE_GROUP = range(3)
STEP_BAR, STEP_CLOCK, STEP_CEILING = range(3)
NUMBER, TIME_BEATS, PHASE, POSITION_KEY = range(4)
SIXTEENTH, MOMENT, KEY_CUES, STATE_CUES = (
    layout.COLUMN[name] for name in ("sixteenth", "slot", "key", "pointed_below")
)
POINTED_ECHO, PREVIOUS_ECHO, ECHO_2, ECHO_4, PREVIOUS_FOLLOWING, FOLLOWING_2 = [*MARK.values()][:6]
NEXT_POINTED, NEXT_PREVIOUS, LAST_GROUP, GROUP_BEFORE, OCTAVE = [*MARK.values()][6:11]
THIS_BAR, PREVIOUS_BAR, POINTED_BAR, IN_CHORD, IN_SCALE = [*MARK.values()][11:]


class Track(NamedTuple):
    """One sequence. The first five have a row for each step."""

    steps: np.ndarray
    places: np.ndarray  # its bar; the clock before its coarse time; the key above its pitch, plus 1
    positions: np.ndarray
    anchors: np.ndarray
    marks: np.ndarray
    notes: np.ndarray
    first_notes: np.ndarray  # of each bar that has begun
    group_marks: np.ndarray
    state: np.ndarray  # the grammar's
    ear: np.ndarray
    has_retrieval: bool


def new_rows(n_records: int) -> list[np.ndarray]:
    """A track's first five arrays."""
    n_steps = n_records + layout.MOST_DELAY
    return [
        np.zeros((n_steps, layout.N_COLUMNS), np.uint8),
        np.zeros((n_steps, 3), np.int64),
        np.zeros((n_steps, 4)),
        np.zeros((n_steps, len(layout.ANCHORS)), np.uint8),
        np.zeros((n_steps, epc.N_KEYS), np.uint16),
    ]


def new_track(
    n_records: int, n_bars: int, has_retrieval: bool, rows: list[np.ndarray] | None = None
) -> Track:
    steps, places, positions, anchors, marks = rows or new_rows(n_records)
    return Track(
        steps,
        places,
        positions,
        anchors,
        marks,
        np.zeros((n_records, 3), np.int64),
        np.zeros(n_bars + 1, np.int64),
        np.zeros(epc.N_KEYS, np.uint16),
        grammar.new_state(),
        np.zeros(PEDALLED + 1, np.int64),
        has_retrieval,
    )


@lean
def hear_all(track: Track, schedule: Schedule, records: np.ndarray) -> None:
    for row in range(len(records)):
        for field in range(epc.N_FIELDS):
            hear(track, schedule, records[row], row, field)


@inlined
def hear(track: Track, schedule: Schedule, record: np.ndarray, row: int, field: int) -> None:
    """Take in one field. A record's fields up to its duration come before the next record's."""
    track.steps[row + epc.FIELD_DELAYS[field], FIELD_COLUMNS[field]] = record[field]
    if field == epc.DELTA_COARSE:
        _hear_place(track, schedule, record, row)
    elif field == epc.DELTA_FINE:
        _hear_moment(track, schedule, record, row + 1)
    elif field == epc.PITCH:
        _hear_key(track, schedule, record, row + 1)
    elif field == epc.DURATION_COARSE:
        _hear_state(track, schedule, record, row + 1)


@inlined
def pointed_bar(values: np.ndarray, bar: int) -> int:
    """Negative if the plan names none, or one from before the sequence."""
    return bar - values[bar, plan.LAG] if values[bar, plan.LAG] else -1


@inlined
def _bucket(number: float, reach: int) -> int:
    return 1 + reach + round(min(max(number, -reach), reach))


@lean
def _hear_place(track: Track, schedule: Schedule, record: np.ndarray, step: int) -> None:
    ear, clock = track.ear, track.state[grammar.CLOCK]
    track.places[step, STEP_CLOCK] = clock
    if record[epc.DELTA_COARSE] or record[epc.KIND] == epc.WAIT:
        coarse = (
            record[epc.DELTA_COARSE] * epc.RADIX if record[epc.DELTA_COARSE] else epc.WAIT_TICKS
        )
        ear[TICK] = clock + coarse - epc.RADIX // 2
        latest = clock + coarse + EARLY_TICKS
        while ear[BAR] + 1 < len(schedule.grid) and latest > schedule.lines[ear[BAR] + 1]:
            ear[BAR], ear[PITCH_SUM] = ear[BAR] + 1, 0
            track.first_notes[ear[BAR]] = ear[N_NOTES]
    bar = track.places[step, STEP_BAR] = ear[BAR]
    beat, n_beats = beat_at(schedule.grid, bar, ear[TICK]), schedule.grid[bar, N_BEATS]
    track.positions[step, NUMBER], track.positions[step, PHASE] = step, beat / n_beats
    track.positions[step, TIME_BEATS] = schedule.grid[bar, plan.BEATS_BEFORE] + beat
    if schedule.values[bar, plan.TEMPO]:
        track.steps[step, SIXTEENTH] = 1 + round(4 * beat)
        track.steps[step, SIXTEENTH + 1] = 1 + min(round(4 * (n_beats - beat)), 16)


@lean
def _hear_moment(track: Track, schedule: Schedule, record: np.ndarray, step: int) -> None:
    ear, values, grid, kind = track.ear, schedule.values, schedule.grid, record[epc.KIND]
    if record[epc.DELTA_COARSE]:
        ear[TICK] += record[epc.DELTA_FINE] - 1 - epc.RADIX // 2
    bar = ear[BAR]
    beat, n_beats = beat_at(grid, bar, ear[TICK]), grid[bar, N_BEATS]
    slot = ear[SLOT] = round(beat * SLOTS_PER_BEAT)
    half = ear[HALF] = beat + EARLY_BEATS >= (n_beats + 1) // 2 and n_beats > 1
    root, key = values[bar, plan.ROOT + half], values[bar, plan.KEY]
    bass, has_root = values[bar, plan.BASS + half], 0 < root <= 12
    cues = track.steps[step, MOMENT:]
    if values[bar, plan.TEMPO]:
        left = ((n_beats if half else (n_beats + 1) // 2) - beat) * grid[bar, plan.BEAT_TICKS]
        cues[0] = 1 + slot % SLOTS_PER_BEAT
        cues[1] = 1 + min(max(int(left) // epc.RADIX, 0), epc.DELTA_DIGITS - 1)
    cues[2], cues[3], cues[4] = root, values[bar, plan.QUALITY + half], bass
    cues[5] = (1 + (root - key) % 12 + 12 * (key > 12)) * (has_root and key > 0)
    if kind != epc.NOTE and kind != epc.CHORD:
        return

    if kind == epc.NOTE:
        ear[GROUP], ear[GROUP_START] = ear[GROUP] + 1, ear[N_NOTES]
        _mark_group(track, values)
    anchors, marks = track.anchors[step], track.marks[step]
    anchors[0], anchors[1] = root * has_root, (root + max(bass - 1, 0)) * has_root
    anchors[2], anchors[4] = key, ear[TOP]
    anchors[3] = plan.REGISTERS[values[bar, plan.REGISTER]] + (values[bar, plan.REGISTER] > 0)
    for i in range(epc.N_KEYS):
        marks[i] = track.group_marks[i]
    ceiling = track.state[grammar.LAST_KEY] if kind == epc.CHORD else epc.N_KEYS
    track.places[step, STEP_CEILING] = (ceiling + 1) * (kind == epc.CHORD)
    for echo, mark in ((POINTED_ECHO, NEXT_POINTED), (PREVIOUS_ECHO, NEXT_PREVIOUS)):
        if _count_below(marks, ceiling, echo):
            highest = ceiling - 1
            while not marks[highest] & echo:
                highest -= 1
            marks[highest] |= mark


@inlined
def _count_below(marks: np.ndarray, ceiling: int, mark: int) -> int:
    count = np.uint16(0)
    for key in range(np.uint64(ceiling)):
        count = np.uint16(count + ((marks[key] & np.uint16(mark)) != 0))
    return int(count)


@lean
def _mark_group(track: Track, values: np.ndarray) -> None:
    marks, notes, ear = track.group_marks, track.notes, track.ear
    bar, half = ear[BAR], ear[HALF]
    chord, scale = CHORD_TONES[chord_row(values, bar, half)], SCALE_TONES[values[bar, plan.KEY]]
    for key in range(epc.N_KEYS):
        marks[key] = IN_CHORD * chord[key] + IN_SCALE * scale[key]
    for i in range(track.first_notes[bar], ear[N_NOTES]):
        marks[notes[i, NOTE_KEY]] |= THIS_BAR
    for i in range(ear[N_NOTES] - 1, -1, -1):
        age = ear[GROUP] - notes[i, NOTE_GROUP]
        if age > 2:
            break
        marks[notes[i, NOTE_KEY]] |= LAST_GROUP if age == 1 else GROUP_BEFORE
    if not track.has_retrieval:
        return
    for source, anywhere, echo, following in (
        (pointed_bar(values, bar), POINTED_BAR, POINTED_ECHO, 0),
        (bar - 1, PREVIOUS_BAR, PREVIOUS_ECHO, PREVIOUS_FOLLOWING),
        (bar - 2, 0, ECHO_2, FOLLOWING_2),
        (bar - 4, 0, ECHO_4, 0),
    ):
        if source < 0:
            continue
        shift = plan.SHIFTS[values[bar, plan.SEMITONES]] * (echo == POINTED_ECHO)
        moved = values[bar, plan.ROOT + half] - values[source, plan.ROOT + half]
        moved = (moved + 6) % 12 - 6
        slot, heard = ear[SLOT], notes[track.first_notes[source] : track.first_notes[source + 1]]
        for note in heard:
            if note[NOTE_SLOT] > slot + 1 and not anywhere:
                break
            key = min(max(note[NOTE_KEY] + shift, 0), epc.N_KEYS - 1)
            if abs(note[NOTE_SLOT] - slot) <= 1:
                marks[key] |= echo
                marks[min(max(key + moved, 0), epc.N_KEYS - 1)] |= following
            if anywhere:
                marks[key] |= anywhere


@lean
def _hear_key(track: Track, schedule: Schedule, record: np.ndarray, step: int) -> None:
    if not record[epc.PITCH]:
        track.positions[step, POSITION_KEY] = track.positions[step - 1, POSITION_KEY]
        return
    ear, kind, cues = track.ear, record[epc.KIND], track.steps[step, KEY_CUES:]
    key = grammar.key_of(track.state, kind, record[epc.PITCH])
    cues[0], track.positions[step, POSITION_KEY] = 1 + key, key
    if kind != epc.NOTE and kind != epc.CHORD:
        return
    note, root, register = track.notes[ear[N_NOTES]], track.anchors[step, 0], track.anchors[step, 3]
    note[NOTE_SLOT], note[NOTE_KEY], note[NOTE_GROUP] = ear[SLOT], key, ear[GROUP]
    ear[N_NOTES], ear[PITCH_SUM] = ear[N_NOTES] + 1, ear[PITCH_SUM] + key
    ear[TOP] = 1 + key if kind == epc.NOTE else ear[TOP]
    cues[1] = 1 + (1 + key - root) % 12 if root else 0
    cues[2] = _bucket((1 + key - register) / 2, 16) if register else 0
    cues[3] = min(ear[N_NOTES] - ear[GROUP_START], 8)
    for octave in range(key % 12, epc.N_KEYS, 12):
        track.group_marks[octave] |= OCTAVE


@lean
def _hear_state(track: Track, schedule: Schedule, record: np.ndarray, step: int) -> None:
    """What decides the next record's kind and time."""
    ear, state, values, kind = track.ear, track.state, schedule.values, record[epc.KIND]
    grammar.advance(state, record)
    bar, cues = ear[BAR], track.steps[step, STATE_CUES:]
    for i, source, echo in (
        (0, pointed_bar(values, bar), POINTED_ECHO),
        (1, bar - 1, PREVIOUS_ECHO),
    ):
        if source < 0 or not track.has_retrieval:
            continue
        if kind == epc.NOTE or kind == epc.CHORD:
            cues[i] = 1 + min(_count_below(track.group_marks, state[grammar.LAST_KEY], echo), 3)
        if kind == epc.CHORD:  # no time has passed
            cues[2 + i] = track.steps[step - 1, STATE_CUES + 2 + i]
            continue
        cues[2 + i] = 1
        for note in range(track.first_notes[source], track.first_notes[source + 1]):
            if track.notes[note, NOTE_SLOT] > ear[SLOT] + 1:
                ahead = track.notes[note, NOTE_SLOT] - ear[SLOT] // SLOTS_PER_BEAT * SLOTS_PER_BEAT
                cues[2 + i] = 2 + min(ahead, N_ECHO_BEATS * SLOTS_PER_BEAT - 1)
                break

    n_struck = ear[N_NOTES] - track.first_notes[bar]
    if values[bar, plan.DENSITY] and schedule.lines[bar] >= 0:
        beats = min(ear[SLOT] / SLOTS_PER_BEAT + 0.5, schedule.grid[bar, N_BEATS])
        owed = plan.DENSITIES[values[bar, plan.DENSITY]] * beats - n_struck
        cues[4] = _bucket(np.sign(owed) * 2 * np.sqrt(abs(owed)), 7)
    if values[bar, plan.REGISTER] and n_struck:
        drift = ear[PITCH_SUM] - n_struck * plan.REGISTERS[values[bar, plan.REGISTER]]
        cues[5] = _bucket(np.sign(drift) * np.sqrt(abs(drift) / 2), 6)
    chord = chord_row(values, bar, ear[HALF])
    if state[grammar.LEVELS] < epc.FIRST_DOWN_LEVEL:
        ear[PEDALLED] = chord
    cues[6] = state[grammar.LEVELS] + epc.N_LEVELS * (chord != ear[PEDALLED])
    cues[7] = min(state[grammar.N_OPEN], 2)
