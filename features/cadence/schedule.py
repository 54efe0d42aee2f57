"""A plan on the clock: where its bars and beats fall, and which keys its chords and scales hold."""

import math
from typing import NamedTuple

import numpy as np

from ...music.chords import SCALE
from ...music.piece import US_PER_S
from ...support.jit import inlined, kernel
from ..analysis import plan_contract as contract
from ..analysis.plan_contract import COLUMN, FIELDS, Plan
from ..epc import contract as epc

TICKS_PER_MINUTE = 60 * US_PER_S // epc.TICK_US
BLANK_BAR_TICKS = 500  # without a plan, music is cut into bars of 2 s that say nothing
MOST_BEATS = int(FIELDS[COLUMN["beats"]].levels[-1])
UNEVEN = 1.12  # a bar whose length is this far from its tempo's is counted in that tempo instead
BINS_PER_BEAT = 48
N_BINS = 2 * BINS_PER_BEAT  # around a downbeat, and around any other beat
BEATS, TEMPO, KEY, ROOT, QUALITY, BASS = (
    COLUMN[name] for name in ("beats", "tempo", "key", "root_1", "quality_1", "bass_1")
)
DENSITY, REGISTER, PHRASE_BAR, LAG, SEMITONES, IS_LAST = (
    COLUMN[name] for name in ("density", "register", "phrase_bar", "lag", "semitones", "is_last")
)
TEMPOS, DENSITIES, REGISTERS, SHIFTS = (
    np.append(unknown, FIELDS[field].levels)
    for field, unknown in ((TEMPO, 120.0), (DENSITY, 0.0), (REGISTER, 0), (SEMITONES, 0))
)
MIN_CONFIDENCE = 64  # of 255: the renderer is not told a label that is less sure
TIMING = ("beats", "division", "tempo", "is_last")
MEASURED = ("density", "register", "spread", "dynamics", "pedal", "tension")
IS_TIMING = np.array([field.name in TIMING for field in FIELDS])
IS_FACT = np.array([field.name in TIMING + MEASURED for field in FIELDS])
# A motif's number means nothing to the renderer, and would give away the bar to retrieve.
IS_TOLD = np.arange(len(FIELDS)) != COLUMN["motif"]
PIANO_KEYS = (21, 108)
ORIGIN, BEAT_TICKS, N_BEATS, BEATS_BEFORE = range(4)  # the columns of a grid


def _tones(pitch_classes: list[set[int]]) -> np.ndarray:
    """Row i + 1 says which keys are in set i."""
    return np.array([np.isin(np.arange(epc.N_KEYS) % 12, [*each]) for each in [[], *pitch_classes]])


# By a plan's values. A minor scale has its leading note too.
SCALE_TONES = _tones(
    [
        {(key.tonic + 3 * key.is_minor + step) % 12 for step in SCALE} | {(key.tonic - 1) % 12}
        for key in contract.KEYS
    ]
)
CHORD_TONES = _tones(
    [
        chord.pitch_classes
        for root in range(12)
        for quality in range(len(contract.CHORD_QUALITIES))
        if (chord := contract.chord_of(root, quality, 0))
    ]
)
N_QUALITIES = len(contract.CHORD_QUALITIES)


class Schedule(NamedTuple):
    values: np.ndarray  # a plan's, with 0 for whatever the renderer is not told
    lines: np.ndarray  # one more than there are bars, in ticks from the sequence's start
    grid: np.ndarray


def told(plan: Plan) -> np.ndarray:
    """The values that the renderer gets."""
    return plan.values * (IS_TOLD & (IS_FACT | (plan.confidences >= MIN_CONFIDENCE)))


def schedule_of(values: np.ndarray, lines: np.ndarray) -> Schedule:
    values, lines = np.array(values, np.int64, order="C"), np.array(lines, np.int64)
    return Schedule(values, lines, _grid(values, lines))


def blank_schedule(n_ticks: int) -> Schedule:
    n_bars = n_ticks // BLANK_BAR_TICKS + 1
    return schedule_of(np.zeros((n_bars, len(FIELDS))), np.arange(n_bars + 1) * BLANK_BAR_TICKS)


@kernel
def _grid(values: np.ndarray, lines: np.ndarray) -> np.ndarray:
    grid, before = np.empty((len(values), 4)), 0.0
    for bar in range(len(values)):
        length, n_beats = max(lines[bar + 1] - lines[bar], 1), values[bar, BEATS]
        beat_ticks, origin = TICKS_PER_MINUTE / TEMPOS[values[bar, TEMPO]], float(lines[bar])
        if n_beats and 1 / UNEVEN < length / n_beats / beat_ticks < UNEVEN:
            beat_ticks = length / n_beats
        else:  # a pickup leads to the next bar line, and a last chord rings on from its own
            n_beats = min(max(math.ceil(length / beat_ticks - 0.2), 1), MOST_BEATS)
            if values[bar, IS_LAST] != 2:
                origin = lines[bar + 1] - n_beats * beat_ticks
        grid[bar, ORIGIN], grid[bar, BEAT_TICKS] = origin, beat_ticks
        grid[bar, N_BEATS], grid[bar, BEATS_BEFORE] = n_beats, before
        before += n_beats
    return grid


@inlined
def beat_at(grid: np.ndarray, bar: int, tick: int) -> float:
    """From 0 at the bar line, and never outside the bar."""
    return min(max((tick - grid[bar, ORIGIN]) / grid[bar, BEAT_TICKS], 0.0), grid[bar, N_BEATS])


@inlined
def chord_row(values: np.ndarray, bar: int, half: int) -> int:
    """Of CHORD_TONES."""
    root, quality = values[bar, ROOT + half], values[bar, QUALITY + half]
    return (root - 1) * N_QUALITIES + quality if 0 < root <= 12 and quality else 0


@kernel
def fill_bins(lines: np.ndarray, grid: np.ndarray, bins: np.ndarray) -> None:
    """Where in the beat each tick lies, which is how a model aims its onsets."""
    for bar in range(len(grid)):
        stop = len(bins) if bar + 1 == len(grid) else min(lines[bar + 1], len(bins))
        rate, whole_bar = BINS_PER_BEAT / grid[bar, BEAT_TICKS], int(grid[bar, N_BEATS])
        start = min(max(lines[bar], 0), stop) if bar else 0
        own, origin = bins[start : max(stop, 0)], grid[bar, ORIGIN] - start
        for i in range(len(own)):  # in 32 bits without a sign, so that it is vectorised
            place = np.uint32(np.int32(max((i - origin) * rate + BINS_PER_BEAT / 2 + 0.5, 0.0)))
            nearest_beat = np.uint32(place // np.uint32(BINS_PER_BEAT))
            is_strong = (nearest_beat == 0) | (nearest_beat == whole_bar)
            own[i] = place - BINS_PER_BEAT * (nearest_beat + is_strong - 1)
