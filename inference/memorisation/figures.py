"""What the search knows of a piece: its strikes, and the figures that they make.

A figure follows one voice through a few notes, by intervals and rough rhythm, so neither key nor
tempo changes it. Dedup's shingles run through whole chords in order, and one late or missing note
anywhere in the texture breaks them; a figure depends only on the notes near it in pitch.
"""

from typing import NamedTuple

import numpy as np

from ...features.epc.contract import TICK_US
from ...features.epc.performance import KEY, ONSET
from ...music.piece import US_PER_S
from ...support.jit import kernel

TICK_S = TICK_US / US_PER_S
PITCH_BITS, PITCH_MASK = 7, 127
TOGETHER = round(0.055 / TICK_S)  # notes this close are one chord
LONGEST_STEP = round(8 / TICK_S)
LOOK_AHEAD = 96  # strikes; it bounds the work on a file of endless clusters
REACH = 5  # the widest step of a voice, in semitones
N_STEPS = 6
MIN_PITCHES = 3
LONGER = 1.6  # a step counts as longer or shorter than the last from this ratio
HASH_BITS = 28


class Figures(NamedTuple):
    hashes: np.ndarray  # of HASH_BITS bits
    first: np.ndarray  # the strike that each begins on


def strikes_of(notes: np.ndarray) -> np.ndarray:
    """A performance's notes as tick << 7 | pitch, in order. A key doubled in a chord counts once."""
    tick, pitch = notes[:, ONSET].astype(np.uint32), notes[:, KEY].astype(np.uint32)
    by_key = np.sort(pitch << 25 | tick)
    by_key = by_key[np.diff(by_key.astype(np.int64), prepend=-TOGETHER) > TOGETHER // 2]
    return np.sort(by_key << PITCH_BITS | by_key >> 25)


def seconds_of(strikes: np.ndarray) -> np.ndarray:
    return (strikes >> PITCH_BITS) * TICK_S


def successors(strikes: np.ndarray, together: int = TOGETHER) -> np.ndarray:
    """Where each strike's voice goes next. The last entry, and a voice that ends, point at it."""
    following = np.full(len(strikes) + 1, len(strikes), np.int64)
    _follow(strikes.astype(np.int64), together, following)
    return following


@kernel
def _follow(strikes: np.ndarray, together: int, following: np.ndarray) -> None:
    """The next chord with another pitch within reach, and in it the nearest."""
    for i in range(len(strikes)):
        tick, pitch = strikes[i] >> PITCH_BITS, strikes[i] & PITCH_MASK
        until, least = tick + LONGEST_STEP, 2 * REACH + 1
        for j in range(i + 1, min(i + LOOK_AHEAD, len(strikes))):
            later, step = strikes[j] >> PITCH_BITS, (strikes[j] & PITCH_MASK) - pitch
            if later > until:
                break
            distance = 2 * abs(step) - (step > 0)
            if later - tick > together and 0 < distance < least:
                following[i], least, until = j, distance, min(until, later + together)


def figures_of(strikes: np.ndarray, following: np.ndarray) -> Figures:
    path = [np.arange(len(strikes))]
    for _ in range(N_STEPS):
        path.append(following[path[-1]])
    first = np.flatnonzero(path[-1] < len(strikes))
    along = strikes[np.array(path)[:, first]].astype(np.int32)
    steps, gaps = (
        np.diff(along & PITCH_MASK, axis=0),
        np.diff(along >> PITCH_BITS & 0x1FFFFFF, axis=0),
    )
    paces = (gaps[1:] * LONGER > gaps[:-1]).astype(np.int8) + (gaps[1:] > LONGER * gaps[:-1])
    code = np.zeros(len(first), np.int64)
    for row in steps + REACH:
        code = code * (2 * REACH + 1) + row
    for row in paces:
        code = code * 3 + row
    pitches = np.bitwise_or.reduce(1 << (along & 31).astype(np.uint32), axis=0)
    is_varied = np.bitwise_count(pitches) >= MIN_PITCHES
    mixed = code[is_varied].view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return Figures(mixed >> np.uint64(64 - HASH_BITS), first[is_varied])
