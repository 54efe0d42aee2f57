"""Notes that start together, and what about each such onset hints at a beat.

No cue depends on the key, on the file's ticks, or on anything more than a few seconds away.
"""

import math
from typing import NamedTuple

import numpy as np

from ...music.piece import DRUM_CHANNEL, US_PER_S, Piece, sustain_moves_s
from ...support.jit import inlined, kernel

WIDEST_GAP_S, WIDEST_ONSET_S = 0.032, 0.06  # between notes that count as struck together
MEMORIES_S = (0.2, 0.6, 1.8)  # over which harmony is compared
FIGURE_LENGTHS = (2, 3, 4, 6, 8)  # in onsets: how soon an accompanying figure may come round
KICKS, SNARES, CRASHES = (35, 36), (37, 38, 39, 40), (49, 52, 55, 57)
NEAR_SEMITONES = 4  # notes this close may belong to one voice
N_OWN, N_AROUND, N_BETWEEN = 19, 15, 12
N_CUES = N_OWN + 2 * N_AROUND + N_BETWEEN
LOWEST, HIGHEST, LOUDEST, N_PITCHED = range(4)  # the first cues


class Played(NamedTuple):
    """All that is heard of a piece."""

    start_s: np.ndarray
    end_s: np.ndarray
    pitch: np.ndarray
    velocity: np.ndarray
    is_drum: np.ndarray
    pedal_s: np.ndarray  # when the sustain pedal goes down, up, down and so on


class Onsets(NamedTuple):
    time_s: np.ndarray
    cues: np.ndarray  # (onsets, N_CUES)
    chroma: np.ndarray  # (onsets, 12), in which long notes weigh more


def played_of(piece: Piece) -> Played:
    notes = piece.notes
    return Played(
        notes.onset_us / US_PER_S,
        (notes.onset_us + notes.duration_us) / US_PER_S,
        notes.pitch.astype(np.int64),
        notes.velocity.astype(np.float64),
        (piece.tracks.channel == DRUM_CHANNEL)[notes.track],
        sustain_moves_s(piece.pedals),
    )


def onsets_of(played: Played) -> Onsets:
    firsts = first_notes(played.start_s)
    n = len(firsts) - 1
    time_s, cues = np.zeros(n), np.zeros((n, N_CUES), np.float32)
    chroma, outer = np.zeros((n, 12), np.float32), np.zeros((n, 2), np.int64)
    _own_cues(played, firsts, time_s, outer, chroma, cues)
    heard = np.zeros((2, n, len(MEMORIES_S), 12), np.float32)
    for side in range(2):
        _cues_around(side, played, firsts, time_s, outer, chroma, heard, cues)
    _cues_between(outer, heard, cues)
    return Onsets(time_s, cues, chroma)


@kernel
def first_notes(start_s: np.ndarray) -> np.ndarray:
    """Of each onset, and then the number of notes."""
    firsts, n = np.zeros(len(start_s) + 1, np.int64), 0
    for i in range(len(start_s)):
        if (
            i == 0
            or start_s[i] - start_s[i - 1] > WIDEST_GAP_S
            or start_s[i] - start_s[firsts[n - 1]] > WIDEST_ONSET_S
        ):
            firsts[n] = i
            n += 1
    firsts[n] = len(start_s)
    return firsts[: n + 1]


@kernel
def _log_s(seconds: float) -> float:
    return math.log(np.float32(min(abs(seconds), 6.0) + 0.02))


@inlined
def _squashed(value: float) -> float:
    return value / (1 + abs(value))


@kernel
def _own_cues(
    played: Played,
    firsts: np.ndarray,
    time_s: np.ndarray,
    outer: np.ndarray,
    chroma: np.ndarray,
    cues: np.ndarray,
) -> None:
    """`outer` gets the lowest and highest pitch, which an onset of drums alone inherits."""
    start_s, end_s, pitches, velocities, is_drum, pedal_s = played
    held_until_s, n_held = np.zeros(32), 0
    low, high, move = 48, 72, 0
    for i in range(len(time_s)):
        first, stop = firsts[i], firsts[i + 1]
        now_s = (start_s[(first + stop - 1) // 2] + start_s[(first + stop) // 2]) / 2
        n_before, n_held = n_held, 0
        for k in range(n_before):
            held_until_s[n_held] = held_until_s[k]
            n_held += held_until_s[k] > now_s + 0.08
        cues[i, 4], cues[i, 5] = min(n_held, 6) / 3, min(n_before - n_held, 6) / 3

        bass, top, n_pitched, loudest, longest_s = first, first, 0, 0.0, 0.0
        for k in range(first, stop):
            pitch, length_s = pitches[k], end_s[k] - start_s[k]
            loudest = max(loudest, velocities[k])
            if is_drum[k]:
                kind = (
                    0 if pitch in KICKS else 1 if pitch in SNARES else 2 if pitch in CRASHES else 3
                )
                cues[i, 6 + kind] = velocities[k] / 100
                continue
            if not n_pitched or pitch < low:
                bass, low = k, pitch
            if not n_pitched or pitch > high:
                top, high = k, pitch
            n_pitched += 1
            longest_s = max(longest_s, length_s)
            chroma[i, pitch % 12] += 0.3 + min(length_s, 1.0)
            held_until_s[n_held] = end_s[k]
            n_held = min(n_held + 1, len(held_until_s) - 1)
        time_s[i], outer[i, 0], outer[i, 1] = now_s, low, high
        cues[i, LOWEST], cues[i, HIGHEST] = (low - 60) / 12, (high - 60) / 12
        cues[i, LOUDEST], cues[i, N_PITCHED] = (loudest - 70) / 20, math.sqrt(min(n_pitched, 12))
        cues[i, 10] = _squashed((velocities[bass] - loudest) / 15)
        cues[i, 11] = _squashed((velocities[top] - loudest) / 15)
        cues[i, 12] = _log_s(end_s[bass] - start_s[bass])
        cues[i, 13] = _log_s(end_s[top] - start_s[top])
        cues[i, 14] = _log_s(longest_s)

        # Pianists lift the pedal as a new harmony is struck, and press it just after.
        while move < len(pedal_s) and pedal_s[move] < now_s - 0.08:
            move += 1
        cues[i, 15] = move % 2
        lift, press = move + 1 - move % 2, move + move % 2
        if lift < len(pedal_s):
            cues[i, 16] = max(0.0, 1 - abs(pedal_s[lift] - now_s - 0.04) / 0.15)
        if press < len(pedal_s):
            cues[i, 17] = max(0.0, 1 - abs(pedal_s[press] - now_s - 0.12) / 0.25)
        cues[i, 18] = (start_s[stop - 1] - start_s[first]) / WIDEST_ONSET_S


@kernel
def _cues_around(
    side: int,
    played: Played,
    firsts: np.ndarray,
    time_s: np.ndarray,
    outer: np.ndarray,
    chroma: np.ndarray,
    heard: np.ndarray,
    cues: np.ndarray,
) -> None:
    """Each onset against those before it (side 0) or after it. `heard` gets their harmony."""
    pitches, is_drum = played.pitch, played.is_drum
    n, at = len(time_s), N_OWN + side * N_AROUND
    struck_s, below_s, above_s = np.full(128, np.inf), np.full(128, np.inf), np.full(128, np.inf)
    memory = np.zeros((len(MEMORIES_S), 12), np.float32)
    loudness, crowd = np.zeros(len(MEMORIES_S)), np.zeros(len(MEMORIES_S))
    for step in range(n):
        i = n - 1 - step if side else step
        other = min(i + 1, n - 1) if side else max(i - 1, 0)
        now_s, low, high = time_s[i], outer[i, 0], outer[i, 1]
        gap_s = abs(now_s - time_s[other]) if step else 0.25
        near_low_s = near_high_s = np.inf
        for by in range(-NEAR_SEMITONES, NEAR_SEMITONES + 1):
            near_low_s = min(near_low_s, abs(now_s - struck_s[(low + by) & 127]))
            near_high_s = min(near_high_s, abs(now_s - struck_s[(high + by) & 127]))
        cues[i, at], cues[i, at + 1] = _log_s(gap_s), min(gap_s, 1.0)
        cues[i, at + 2], cues[i, at + 3] = _log_s(near_low_s), _log_s(near_high_s)
        cues[i, at + 4] = _log_s(now_s - below_s[min(low + 2, 127)])
        cues[i, at + 5] = _log_s(now_s - above_s[max(high - 2, 0)])
        cues[i, at + 6] = _log_s(now_s - struck_s[low])
        cues[i, at + 7] = _squashed((low - outer[other, 0]) / 4)
        cues[i, at + 8] = _squashed((high - outer[other, 1]) / 4)
        for m in range(len(MEMORIES_S)):
            kept = math.exp(np.float32(-min(gap_s / MEMORIES_S[m], 3.0)))
            shared, own, theirs = 0.0, 1e-6, 1e-6
            for c in range(12):
                before, struck = memory[m, c] * kept + 1e-6, chroma[i, c]
                shared, own, theirs = shared + before * struck, own + struck**2, theirs + before**2
                memory[m, c] = before + struck
                heard[side, i, m, c] = before + struck * side
            cues[i, at + 9 + m] = shared / math.sqrt(own * theirs)
            loudness[m] = loudness[m] * kept + cues[i, LOUDEST]
            crowd[m] = crowd[m] * kept + 1
        cues[i, at + 12] = _squashed(2 * (cues[i, LOUDEST] - loudness[0] / crowd[0]))
        cues[i, at + 13] = _squashed(2 * (cues[i, LOUDEST] - loudness[2] / crowd[2]))
        cues[i, at + 14] = math.log(np.float32(crowd[2]))
        if cues[i, N_PITCHED]:
            below_s[low:], above_s[: high + 1] = now_s, now_s
        for k in range(firsts[i], firsts[i + 1]):
            if not is_drum[k]:
                struck_s[pitches[k]] = now_s


@kernel
def _cues_between(outer: np.ndarray, heard: np.ndarray, cues: np.ndarray) -> None:
    """What changes at each onset, from the music before it to the music from it on."""
    at = N_CUES - N_BETWEEN
    for i in range(len(cues)):
        low, high = outer[i, 0], outer[i, 1]
        for m in range(len(MEMORIES_S)):
            shared, before, after = 0.0, 1e-6, 1e-6
            for c in range(12):
                shared += heard[0, i, m, c] * heard[1, i, m, c]
                before, after = before + heard[0, i, m, c] ** 2, after + heard[1, i, m, c] ** 2
            cues[i, at + m] = shared / math.sqrt(before * after)
            if m == 1:  # is the bass a root, and was it led to?
                cues[i, at + 3] = heard[1, i, m, (low + 7) % 12] / math.sqrt(after)
                cues[i, at + 4] = heard[1, i, m, (low + 5) % 12] / math.sqrt(after)
                cues[i, at + 5] = heard[0, i, m, (low + 11) % 12] / math.sqrt(before)
        cues[i, at + 6] = _squashed(3 * (cues[i, N_OWN + N_AROUND] - cues[i, N_OWN]))
        for m in range(len(FIGURE_LENGTHS)):
            j = max(i - FIGURE_LENGTHS[m], 0)
            cues[i, at + 7 + m] = _squashed((abs(low - outer[j, 0]) + abs(high - outer[j, 1])) / 6)
