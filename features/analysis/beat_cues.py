"""What about each beat hints at a bar line, once the beats are known."""

import math

import numpy as np

from ...support.jit import kernel
from ..paths import nearest
from .onsets import HIGHEST, LOWEST, N_CUES, N_PITCHED, Onsets

ON_BEAT_S = 0.06  # an onset this close to a beat is on it
LAGS = (1, 2, 3, 4, 6)  # in beats: how soon harmony, bass and rhythm may come round
SPANS = (2, 3, 4)  # in beats: how long a harmony may last
N_SLOTS = 6  # of a beat's rhythm
N_BEAT_CUES = N_CUES + 6 + N_SLOTS + 3 * len(LAGS) + len(SPANS)


def onset_on(onsets_s: np.ndarray, beats_s: np.ndarray) -> np.ndarray:
    """For each beat, the place of the onset on it, or -1."""
    closest, away_s = nearest(onsets_s, beats_s)
    return np.where(away_s < ON_BEAT_S, closest, -1)


def beat_cues(onsets: Onsets, beats_s: np.ndarray) -> np.ndarray:
    """(beats, N_BEAT_CUES), for two beats or more."""
    cues = np.zeros((len(beats_s), N_BEAT_CUES), np.float32)
    on = onset_on(onsets.time_s, beats_s)
    cues[on >= 0, :N_CUES] = onsets.cues[on[on >= 0]]
    cues[:, N_CUES] = on >= 0
    edges_s = np.append(beats_s, 2 * beats_s[-1] - beats_s[-2])
    _fill(*onsets, edges_s, np.searchsorted(onsets.time_s, edges_s - ON_BEAT_S), cues)
    return cues


@kernel
def _likeness(totals: np.ndarray, first: int, other: int, span: int) -> float:
    """The cosine between two runs of beats, from running totals of their chroma."""
    n, shared, own, theirs = len(totals) - 1, 0.0, 1e-6, 1e-6
    for c in range(12):
        a = totals[min(first + span, n), c] - totals[first, c]
        b = totals[max(other + span, 0), c] - totals[max(other, 0), c]
        shared, own, theirs = shared + a * b, own + a * a, theirs + b * b
    return shared / math.sqrt(own * theirs)


@kernel
def _fill(
    time_s: np.ndarray,
    onset_cues: np.ndarray,
    chroma: np.ndarray,
    edges_s: np.ndarray,
    firsts: np.ndarray,
    cues: np.ndarray,
) -> None:
    n = len(cues)
    totals, lowest = np.zeros((n + 1, 12)), np.zeros(n)
    slots, lags, spans = N_CUES + 6, N_CUES + 6 + N_SLOTS, N_BEAT_CUES - len(SPANS)
    for b in range(n):
        period_s = max(edges_s[b + 1] - edges_s[b], 0.05)
        low, high, n_notes = 3.0, -3.0, 0.0
        for c in range(12):
            totals[b + 1, c] = totals[b, c]
        for i in range(firsts[b], firsts[b + 1]):
            slot = int(max(time_s[i] - edges_s[b], 0) / period_s * N_SLOTS + 0.4)
            cues[b, slots + min(slot, N_SLOTS - 1)] = 0.5 + onset_cues[i, N_PITCHED] / 2
            if onset_cues[i, N_PITCHED]:
                low, high = min(low, onset_cues[i, LOWEST]), max(high, onset_cues[i, HIGHEST])
                n_notes += onset_cues[i, N_PITCHED] ** 2
            for c in range(12):
                totals[b + 1, c] += chroma[i, c]
        lowest[b] = low
        cues[b, N_CUES + 1], cues[b, N_CUES + 2] = low, high
        cues[b, N_CUES + 3], cues[b, N_CUES + 4] = math.log(1 + n_notes), math.log(period_s)
        slowing = cues[b, N_CUES + 4] - cues[max(b - 1, 0), N_CUES + 4]
        cues[b, N_CUES + 5] = slowing / (0.1 + abs(slowing))
    for b in range(n):
        for m in range(len(LAGS)):
            other, apart = max(b - LAGS[m], 0), 0.0
            for s in range(slots, slots + N_SLOTS):
                apart += abs(cues[b, s] - cues[other, s])
            leap = lowest[b] - lowest[other]
            cues[b, lags + 3 * m] = _likeness(totals, b, other, 1)
            cues[b, lags + 3 * m + 1] = apart / (1 + apart)
            cues[b, lags + 3 * m + 2] = abs(leap) / (0.25 + abs(leap))
        for m in range(len(SPANS)):
            cues[b, spans + m] = _likeness(totals, b, b - SPANS[m], SPANS[m])
