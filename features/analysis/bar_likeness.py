"""How like each bar is to each of those before it, in any transposition.

A bar's pattern is a few 64-bit words. Each holds four moments of twelve pitch classes, so
transposing is a rotation, and comparing is a count of common bits.
"""

from typing import NamedTuple

import numpy as np

from ...support.bits import n_bits
from ...support.jit import inlined, kernel
from .voices import Pitched

MOST_BARS_BACK = 384
N_SLOTS = 16
TUNE, STRUCK, BASS, N_WORDS = 0, 4, 6, 7  # where each view's words start
TUNE_WEIGHT, STRUCK_WEIGHT, BASS_WEIGHT, RHYTHM_WEIGHT = 0.45, 0.3, 0.13, 0.12
TRANSPOSED = 0.88  # twelve tries find more by chance than one
TUNE_LINGERS_SLOTS = 4  # a note's length varies from one time to the next
CONTEXT_BARS = 4
CONTEXT_WEIGHT = 1.0
STRONG = 0.6
N_SIGNS = 5


class Placed(NamedTuple):
    """For each note. A bar has N_SLOTS slots, of which those in three use twelve."""

    bar: np.ndarray
    slot: np.ndarray
    n_slots: np.ndarray  # that it lasts


class Likeness(NamedTuple):
    """Bars by two directions: towards earlier bars, and towards later ones."""

    partner: np.ndarray  # the bar most like it, counting their neighbours; itself if there is none
    own: np.ndarray  # how like the two bars are, from 0 to 1
    context: np.ndarray  # and the bars that lead to them or follow them
    semitones: np.ndarray  # from the earlier to the later, from 0 to 11
    signs: np.ndarray  # a repeat starts, stops, goes on; log of how many; how far the furthest is
    near: np.ndarray  # bars by likeness to those 1, 2, 4 and 8 before


def likeness_of(notes: Pitched, is_tune: np.ndarray, placed: Placed, n_bars: int) -> Likeness:
    words, rhythms = _patterns(*placed, notes.pitch, is_tune, n_bars)
    n_lags = max(min(n_bars, MOST_BARS_BACK + 1), 9)
    alike, shifts = np.zeros((n_lags, n_bars), np.float32), np.zeros((n_lags, n_bars), np.int8)
    _compare(words, rhythms, alike, shifts)
    partner = np.repeat(np.arange(n_bars), 2).reshape(n_bars, 2)
    own, context = np.zeros((2, n_bars, 2), np.float32)
    semitones, signs = np.zeros((n_bars, 2), np.int8), np.zeros((n_bars, 2, N_SIGNS), np.float32)
    _follow(alike, shifts, partner, own, context, semitones, signs)
    signs[..., 3] = np.log1p(signs[..., 3])
    return Likeness(partner, own, context, semitones, signs, alike[[1, 2, 4, 8]].T)


@kernel
def _patterns(
    bar: np.ndarray,
    slot: np.ndarray,
    n_slots: np.ndarray,
    pitch: np.ndarray,
    is_tune: np.ndarray,
    n_bars: int,
) -> tuple[np.ndarray, np.ndarray]:
    words, rhythms = np.zeros((n_bars, N_WORDS), np.int64), np.zeros(n_bars, np.int64)
    tune, lowest = np.full((n_bars, N_SLOTS), -1), np.full((n_bars, 4), 128)
    for i in range(len(pitch)):
        b, s = bar[i], slot[i]
        words[b, STRUCK + s // 8] |= 1 << (s // 2 % 4 * 12 + pitch[i] % 12)
        lowest[b, s // 4] = min(lowest[b, s // 4], pitch[i])
        if is_tune[i]:
            rhythms[b] |= 1 << s
            for held in range(s, N_SLOTS):
                tune[b, held] = pitch[i] % 12 if held - s < n_slots[i] + TUNE_LINGERS_SLOTS else -1
    for b in range(n_bars):
        for s in range(N_SLOTS):
            if tune[b, s] >= 0:
                words[b, TUNE + s // 4] |= 1 << (s % 4 * 12 + tune[b, s])
            if s < 4 and lowest[b, s] < 128:
                words[b, BASS] |= 1 << (s * 12 + lowest[b, s] % 12)
    return words, rhythms


@inlined
def _common(a: np.ndarray, i: int, b: np.ndarray, j: int) -> tuple[int, int, int]:
    tune, struck = 0, 0
    for w in range(TUNE, STRUCK):
        tune += n_bits(a[i, w] & b[j, w])
    for w in range(STRUCK, BASS):
        struck += n_bits(a[i, w] & b[j, w])
    return tune, struck, n_bits(a[i, BASS] & b[j, BASS])


@kernel
def _compare(words: np.ndarray, rhythms: np.ndarray, alike: np.ndarray, shifts: np.ndarray) -> None:
    """Fills lags by bars with a weighted mean of the views' Dice coefficients."""
    lowest_bits = 0x001001001001
    sizes, lowered = np.zeros((len(words), 4)), np.zeros((12, N_WORDS), np.int64)
    for i in range(len(words)):
        sizes[i, 0], sizes[i, 1], sizes[i, 2] = _common(words, i, words, i)
        sizes[i, 3] = n_bits(rhythms[i])
        for w in range(N_WORDS):
            word = words[i, w]
            for shift in range(12):
                lowered[shift, w] = word
                word = (word & ~lowest_bits) >> 1 | (word & lowest_bits) << 11
        for lag in range(1, min(i + 1, len(alike))):
            j = i - lag
            if sizes[i, 1] == 0 or sizes[j, 1] == 0:
                continue
            per_tune = 2 * TUNE_WEIGHT / max(sizes[i, 0] + sizes[j, 0], 1.0)
            per_struck = 2 * STRUCK_WEIGHT / (sizes[i, 1] + sizes[j, 1])
            per_bass = 2 * BASS_WEIGHT / (sizes[i, 2] + sizes[j, 2])
            best, best_shift = 0.0, 0
            for shift in range(12):
                tune, struck, bass = _common(lowered, shift, words, j)
                score = tune * per_tune + struck * per_struck + bass * per_bass
                score *= TRANSPOSED if shift else 1.0
                if score > best:
                    best, best_shift = score, shift
            n_onsets = sizes[i, 3] + sizes[j, 3]
            if n_onsets > 0:
                best += 2 * RHYTHM_WEIGHT * n_bits(rhythms[i] & rhythms[j]) / n_onsets
            else:
                best /= STRUCK_WEIGHT + BASS_WEIGHT
            alike[lag, i], shifts[lag, i] = best, best_shift


@kernel
def _follow(
    alike: np.ndarray,
    shifts: np.ndarray,
    partner: np.ndarray,
    own: np.ndarray,
    context: np.ndarray,
    semitones: np.ndarray,
    signs: np.ndarray,
) -> None:
    """Goes along each lag, where a repeated passage is a run of like bars at one transposition."""
    n_lags, n = alike.shape
    for lag in range(1, min(n_lags, n)):
        for i in range(lag, n):
            here, shift = alike[lag, i], shifts[lag, i]
            before, after = np.float32(0), np.float32(0)
            for k in range(1, CONTEXT_BARS):
                if i - k >= 0 and shifts[lag, i - k] == shift:
                    before += alike[lag, i - k]
                if i + k < n and shifts[lag, i + k] == shift:
                    after += alike[lag, i + k]
            around = (0.7 * max(before, after) + 0.3 * min(before, after)) / (CONTEXT_BARS - 1)
            before, after = before / (CONTEXT_BARS - 1), (after + here) / CONTEXT_BARS
            for side in range(2):
                bar = i - side * lag
                best = own[bar, side] + CONTEXT_WEIGHT * context[bar, side]
                if here > 0 and here + CONTEXT_WEIGHT * around > best:
                    partner[bar, side], semitones[bar, side] = i - (1 - side) * lag, shift
                    own[bar, side], context[bar, side] = here, around
                signs[bar, side, 0] = max(signs[bar, side, 0], min(after, here) - before)
                signs[bar, side, 1] = max(signs[bar, side, 1], before - max(after, here))
                signs[bar, side, 2] = max(signs[bar, side, 2], min(before, after))
                if here + around > 2 * STRONG:
                    signs[bar, side, 3] += 1
                    signs[bar, side, 4] = lag
