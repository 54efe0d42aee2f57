"""Whether a shingle that two traces share also has the same rhythm, timing or dynamics in both."""

import numpy as np

from ..support.jit import Int, kernel, lean
from .fingerprint import INTERVALS, MELODY_INTERVALS, TIME_MASK, TIME_SHIFT

MAX_OCCURRENCES, SAMPLE_SIZE = 32, 64
TEMPO_BINS_PER_OCTAVE, TEMPO_BINS = 64, 6 * 64
SLACK_MS, SLACK_SHARE = 5.0, 0.003  # wide enough for a copy on a 4 ms clock
VELOCITY_BITS = 127 << 7
MAX_TEMPO_RATIO, RHYTHM_SLACK, UNEVEN_RATIO = 1.15, 0.07, 1.7


@lean
def _span_ms(trace: np.ndarray, place: Int, back: int) -> Int:
    return np.int64(trace[place] >> TIME_SHIFT) - (trace[place - back] >> TIME_SHIFT) & TIME_MASK


@kernel
def tempo_ratio(
    trace_a: np.ndarray, trace_b: np.ndarray, places_a: np.ndarray, matches: np.ndarray
) -> float:
    """The commonest ratio of b's spans to a's, from a sample of the matches."""
    counts, spans = np.zeros(TEMPO_BINS, np.int64), np.zeros((TEMPO_BINS, 2), np.int64)
    for m in range(0, len(matches), 1 + len(matches) // (2 * SAMPLE_SIZE)):
        span_a = _span_ms(trace_a, places_a[matches[m, 0]], INTERVALS)
        span_b = _span_ms(trace_b, matches[m, 1], INTERVALS)
        if span_a > 0 and span_b > 0:
            at = round(np.log2(span_b / span_a) * TEMPO_BINS_PER_OCTAVE) + TEMPO_BINS // 2
            if 0 <= at < TEMPO_BINS - 1:
                for near in range(at, at + 2):  # bins overlap, so that no edge halves the peak
                    counts[near] += 1
                    spans[near, 0] += span_a
                    spans[near, 1] += span_b
    best = 0
    for at in range(TEMPO_BINS):
        best = at if counts[at] > counts[best] else best
    return spans[best, 1] / spans[best, 0] if counts[best] else 1.0


@lean
def is_in_rhythm(trace_a: np.ndarray, at_a: Int, trace_b: np.ndarray, at_b: Int) -> bool:
    """Even notes prove nothing, since any accompaniment has them."""
    whole_a = _span_ms(trace_a, at_a, MELODY_INTERVALS)
    whole_b = _span_ms(trace_b, at_b, MELODY_INTERVALS)
    agrees = max(whole_a, whole_b) <= MAX_TEMPO_RATIO * min(whole_a, whole_b)
    shortest, longest = whole_b, 0
    for back in range(MELODY_INTERVALS if agrees else 0):
        drift = _span_ms(trace_a, at_a, back) / whole_a - _span_ms(trace_b, at_b, back) / whole_b
        agrees &= abs(drift) < RHYTHM_SLACK
        step = _span_ms(trace_b, at_b - back, 1)
        shortest, longest = min(shortest, step), max(longest, step)
    return agrees and longest > UNEVEN_RATIO * shortest


@lean
def is_played_in(
    trace_a: np.ndarray,
    places_a: np.ndarray,
    later: np.ndarray,
    occurrence: Int,
    trace_b: np.ndarray,
    at_b: Int,
    ratio: float,
) -> bool:
    """Is b's shingle played the same way at one of its occurrences in a?

    Two performances differ in both timing and dynamics; an edited copy keeps one of them.
    """
    is_same, tries = False, 0
    while occurrence >= 0 and tries < MAX_OCCURRENCES and not is_same:
        at_a, back, is_same = places_a[occurrence], 1, True
        timing, dynamics = True, (trace_a[at_a] ^ trace_b[at_b]) & VELOCITY_BITS == 0
        while back <= INTERVALS and is_same:
            span_b = _span_ms(trace_b, at_b, back)
            late_ms = abs(span_b - ratio * _span_ms(trace_a, at_a, back))
            timing &= late_ms <= SLACK_MS + SLACK_SHARE * span_b
            dynamics &= (trace_a[at_a - back] ^ trace_b[at_b - back]) & VELOCITY_BITS == 0
            is_same, back = timing | dynamics, back + 1
        occurrence, tries = later[occurrence], tries + 1
    return is_same
