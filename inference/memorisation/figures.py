"""What the search knows of a piece: its strikes, and the figures that they make.

A figure follows one voice through a few notes, by intervals and rough rhythm, so neither key nor
tempo changes it. Dedup's shingles run through whole chords in order, and one late or missing note
anywhere in the texture breaks them; a figure depends only on the notes near it in pitch.
"""

from typing import NamedTuple

import numpy as np

from ...features.epc.contract import TICK_US
from ...features.epc.performance import KEY, ONSET, RELEASED
from ...music.piece import US_PER_S
from ...support.jit import Int, inlined, kernel

TICK_S = TICK_US / US_PER_S
PITCH_BITS, PITCH_MASK = 7, 127
TOGETHER = round(0.055 / TICK_S)  # notes this close are one chord
LONGEST_STEP = round(8 / TICK_S)
LOOK_AHEAD = 96  # strikes; it bounds the work on a file of endless clusters
REACH = 5  # the widest step of a voice, in semitones
N_STEPS = 6
MIN_PITCHES = 3
LONGER = 1.6  # a step counts as longer or shorter than the last from this ratio
DOUBT_TICKS = round(0.1 / TICK_S)  # loose playing may have moved a step this far
# A tune stays within this many semitones of the top voice's peak in the slots on either side.
TUNE_RANGE, TUNE_SLOTS, TUNE_SLOT = 9, 3, round(0.5 / TICK_S)
HASH_BITS = 28
SETTINGS = (TOGETHER, LONGEST_STEP, LOOK_AHEAD, REACH, N_STEPS, MIN_PITCHES, LONGER, HASH_BITS)
_RHYTHM_VALUES = 3 ** np.arange(N_STEPS - 1)
_STEP_VALUES = 3 ** (N_STEPS - 1) * (2 * REACH + 1) ** np.arange(N_STEPS)


class Figures(NamedTuple):
    hashes: np.ndarray  # of HASH_BITS bits
    first: np.ndarray  # the strike that each begins on


def strikes_of(notes: np.ndarray) -> np.ndarray:
    """A performance's notes as tick << 7 | pitch, in order. A key doubled in a chord counts once."""
    tick, pitch = notes[:, ONSET].astype(np.uint32), notes[:, KEY].astype(np.uint32)
    by_key = np.sort(pitch << 25 | tick)
    by_key = by_key[np.diff(by_key.astype(np.int64), prepend=-TOGETHER) > TOGETHER // 2]
    return frozen(np.sort(by_key << PITCH_BITS | by_key >> 25))


def tune_of(notes: np.ndarray) -> np.ndarray:
    """The notes above which nothing sounds, but for those that only show through a short rest."""
    is_top = np.ones(len(notes), np.bool_)
    _shade(notes, np.full(PITCH_MASK + 1, -1), is_top)
    top = notes[is_top]
    slot = top[:, ONSET] // TUNE_SLOT
    highest = np.zeros(slot.max(initial=0) + 2 * TUNE_SLOTS + 1, top.dtype)
    np.maximum.at(highest, slot + TUNE_SLOTS, top[:, KEY])
    around = highest[slot + np.arange(2 * TUNE_SLOTS + 1)[:, None]].max(axis=0)
    return top[top[:, KEY] >= around - TUNE_RANGE]


@kernel
def _shade(notes: np.ndarray, sounds_until: np.ndarray, is_top: np.ndarray) -> None:
    ahead = 0
    for i in range(len(notes)):
        while ahead < len(notes) and notes[ahead, ONSET] <= notes[i, ONSET] + TOGETHER:
            until = max(notes[ahead, RELEASED] - TOGETHER, notes[ahead, ONSET] + TOGETHER)
            sounds_until[notes[ahead, KEY]] = until
            ahead += 1
        for key in range(notes[i, KEY] + 1, len(sounds_until)):
            is_top[i] &= sounds_until[key] < notes[i, ONSET]


def frozen(strikes: np.ndarray) -> np.ndarray:
    """As those of an index are, so that kernels are compiled once for both."""
    strikes.flags.writeable = False
    return strikes


def seconds_of(strikes: np.ndarray) -> np.ndarray:
    return (strikes >> PITCH_BITS) * TICK_S


def successors(strikes: np.ndarray) -> np.ndarray:
    """Where each strike's voice goes next. A voice that ends goes to one entry past the last."""
    following = np.full(len(strikes) + 1, len(strikes), np.int64)
    _follow(strikes, following)
    return following


@inlined
def successor(strikes: np.ndarray, i: Int) -> Int:
    """The next chord with another pitch within reach, and in it the nearest."""
    tick, pitch = strikes[i] >> PITCH_BITS, strikes[i] & PITCH_MASK
    found, until, least = len(strikes), tick + LONGEST_STEP, 2 * REACH + 1
    for j in range(i + 1, min(i + LOOK_AHEAD, len(strikes))):
        later, step = strikes[j] >> PITCH_BITS, (strikes[j] & PITCH_MASK) - pitch
        if later > until:
            break
        distance = 2 * abs(step) - (step > 0)
        if later - tick > TOGETHER and 0 < distance < least:
            found, least, until = j, distance, min(until, later + TOGETHER)
    return found


@kernel
def _follow(strikes: np.ndarray, following: np.ndarray) -> None:
    for i in range(len(strikes)):
        following[i] = successor(strikes, i)


@kernel
def figure_ticks(strikes: np.ndarray, first: int) -> Int:
    """How long the figure lasts that begins on this strike."""
    last = first
    for _ in range(N_STEPS):
        last = successor(strikes, last)
    return (strikes[last] >> PITCH_BITS) - (strikes[first] >> PITCH_BITS)


def figures_of(strikes: np.ndarray, n_doubts: int = 0) -> Figures:
    """With `n_doubts`, a figure also comes with each of its least sure rhythms read the other way."""
    first, codes = np.empty((2, len(strikes)), np.int64)
    gaps = np.empty((len(strikes), N_STEPS), np.float32)
    n = _trace(strikes, successors(strikes), first, codes, gaps)
    first, codes, gaps = first[:n], codes[:n], gaps[:n].T
    if n_doubts:
        margins = np.maximum(gaps[1:], gaps[:-1]) - LONGER * np.minimum(gaps[1:], gaps[:-1])
        rhythms, figures = np.abs(margins).argsort(axis=0)[:n_doubts], np.arange(n)
        is_close = np.abs(margins[rhythms, figures]) < DOUBT_TICKS
        rhythms, figures = rhythms[is_close], is_close.nonzero()[1]
        is_longer = gaps[rhythms + 1, figures] > gaps[rhythms, figures]
        ways = np.where((margins[rhythms, figures] > 0) == is_longer, -1, 1)
        codes = np.append(codes, codes[figures] + ways * _RHYTHM_VALUES[rhythms])
        first = np.append(first, first[figures])
    mixed = codes.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return Figures(mixed >> np.uint64(64 - HASH_BITS), first)


@kernel
def _trace(
    strikes: np.ndarray,
    following: np.ndarray,
    first: np.ndarray,
    codes: np.ndarray,
    gaps: np.ndarray,
) -> int:
    """Writes each figure's first strike, its code and its steps' ticks. Gives their number."""
    n, longer = 0, np.float32(LONGER)
    for start in range(len(strikes)):
        at, code, pitches = start, 0, 1 << (strikes[start] & 31)
        for step in range(N_STEPS):
            before, at = np.int64(strikes[at]), following[at]
            if at == len(strikes):
                break
            now = np.int64(strikes[at])
            code += ((now & PITCH_MASK) - (before & PITCH_MASK) + REACH) * _STEP_VALUES[step]
            gap = gaps[n, step] = np.float32((now >> PITCH_BITS) - (before >> PITCH_BITS))
            pitches |= 1 << (now & 31)
            if step:
                last = gaps[n, step - 1]
                code += ((gap > longer * last) - (last > longer * gap)) * _RHYTHM_VALUES[step - 1]
        for _ in range(MIN_PITCHES - 1):
            pitches &= pitches - 1  # clears one bit
        if at < len(strikes) and pitches:
            first[n], codes[n], n = start, code, n + 1
    return n
