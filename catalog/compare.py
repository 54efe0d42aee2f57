"""Exact comparison of two traces: how much they share, and whether it is the same playing."""

from typing import NamedTuple

import numpy as np

from ..support.bits import n_bits
from ..support.jit import Int, kernel
from .fingerprint import INTERVALS, MELODY_INTERVALS, N_VIEWS, TIME_MASK, TIME_SHIFT, shingle

MIN_SHARE_TO_TIME = 0.4  # below this neither can be a copy or an excerpt of the other
MAX_OCCURRENCES, SAMPLE_SIZE = 32, 64
TEMPO_BINS_PER_OCTAVE, TEMPO_BINS = 64, 6 * 64
SLACK_MS, SLACK_SHARE = 5.0, 0.003  # wide enough for a copy on a 4 ms clock
MOMENT_MS_BITS = 11
VELOCITY_BITS = 127 << 7
MAX_SHARE_TO_COUNT_RHYTHM = 0.4  # pieces that share more need no further evidence
MAX_TEMPO_RATIO, RHYTHM_SLACK, UNEVEN_RATIO = 1.15, 0.07, 1.7
IN_RHYTHM = 1 << 12  # beside the twelve transpositions
_LOWEST_BIT = np.array([(bits & -bits).bit_length() - 1 for bits in range(1 << 12)], np.int8)


class Overlaps(NamedTuple):
    """For each pair of pieces a and b."""

    shared: np.ndarray  # [pair, view]: distinct shingles in common, in one transposition
    semitones: np.ndarray  # that transposition from a to b, from 0 to 11
    spread: np.ndarray  # [pair, 2]: the moments of b that hold them, and all of the briefer piece's
    in_rhythm: np.ndarray  # shared melody shingles with the same uneven rhythm and a like tempo
    copied: np.ndarray  # [pair, view]: shared shingles with the same timing or the same dynamics


def compare(
    traces: np.ndarray, starts: np.ndarray, n_shingles: np.ndarray, a: np.ndarray, b: np.ndarray
) -> Overlaps:
    """Quickest when the pairs of one `a` follow each other."""
    overlaps = Overlaps(
        shared=np.zeros((len(a), N_VIEWS), np.int32),
        semitones=np.zeros(len(a), np.int8),
        spread=np.zeros((len(a), 2), np.int32),
        in_rhythm=np.zeros(len(a), np.int32),
        copied=np.zeros((len(a), N_VIEWS), np.int32),
    )
    _compare(traces, starts, n_shingles, a, b, int(np.diff(starts).max(initial=0)), overlaps)
    return overlaps


@kernel
def _moment(entry: Int) -> Int:
    """A bit for the two seconds in which it lies. The trace's clock wraps after 64 of them."""
    return 1 << (np.int64(entry) >> TIME_SHIFT + MOMENT_MS_BITS)


@kernel
def _n_moments(trace: np.ndarray) -> int:
    moments = 0
    for i in range(len(trace)):
        moments |= _moment(trace[i])
    return n_bits(moments)


@kernel
def _span_ms(trace: np.ndarray, place: Int, back: int) -> Int:
    return np.int64(trace[place] >> TIME_SHIFT) - (trace[place - back] >> TIME_SHIFT) & TIME_MASK


@kernel
def _tempo_ratio(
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


@kernel
def _is_in_rhythm(trace_a: np.ndarray, at_a: Int, trace_b: np.ndarray, at_b: Int) -> bool:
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


@kernel
def _is_played_in(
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


@kernel
def _compare(
    traces: np.ndarray,
    starts: np.ndarray,
    n_shingles: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    longest: int,
    out: Overlaps,
) -> None:
    hashes_a, hashes_b = np.empty(longest + 1, np.uint32), np.empty(longest, np.uint32)
    places_a, places_b = np.empty(longest, np.int32), np.empty(longest, np.int32)
    later = np.empty(longest, np.int32)  # the next occurrence in a of the same shingle
    keys_in_a = np.empty(longest, np.uint16)  # the pitch classes that its occurrences end on
    counted = np.zeros(longest, np.uint16)  # the transpositions in which b was found to have it
    matches = np.empty((longest + 1, 2), np.int32)
    votes = np.empty((12, N_VIEWS), np.int32)
    table, mask, trace_a = np.empty(0, np.int32), 0, traces[:0]
    n_texture_a = n_a = n_moments_a = 0

    for pair in range(len(a)):
        if pair == 0 or a[pair] != a[pair - 1]:
            trace_a = traces[starts[a[pair]] : starts[a[pair] + 1]]
            n_texture_a, n_a = shingle(trace_a, hashes_a, places_a)
            n_moments_a, mask = _n_moments(trace_a), 63
            while mask < 6 * n_a:
                mask = 2 * mask + 1
            table = np.full(mask + 1, -1, np.int32)
            for i in range(n_a - 1, -1, -1):
                slot = hashes_a[i] & mask
                while table[slot] >= 0 and hashes_a[table[slot]] != hashes_a[i]:
                    slot = (slot + 1) & mask
                later[i], table[slot] = table[slot], i
                keys_in_a[i] = 1 << (trace_a[places_a[i]] & 127) % 12
                if later[i] >= 0:
                    keys_in_a[i] |= keys_in_a[later[i]]

        trace_b = traces[starts[b[pair]] : starts[b[pair] + 1]]
        _, n_b = shingle(trace_b, hashes_b, places_b)
        n_matches = 0
        for j in range(n_b):
            slot = hashes_b[j] & mask
            while (table[slot] >= 0) & (hashes_a[table[slot]] != hashes_b[j]):
                slot = (slot + 1) & mask
            matches[n_matches, 0], matches[n_matches, 1] = table[slot], places_b[j]
            n_matches += table[slot] >= 0

        votes[:] = 0
        for m in range(n_matches):
            i, key_b = matches[m, 0], (trace_b[matches[m, 1]] & 127) % 12
            keys = np.int64(keys_in_a[i])
            drops = (keys >> key_b | keys << 12 - key_b) & 4095 & ~np.int64(counted[i])
            counted[i] |= drops  # bit k: a has this shingle k semitones above b's
            while drops:
                votes[_LOWEST_BIT[drops], int(i >= n_texture_a)] += 1
                drops &= drops - 1
        drop = 0
        for k in range(12):
            drop = k if votes[k, 0] + votes[k, 1] > votes[drop, 0] + votes[drop, 1] else drop
        out.shared[pair, 0], out.shared[pair, 1] = votes[drop, 0], votes[drop, 1]
        out.semitones[pair] = -drop % 12

        moments = 0
        needs_rhythm = votes[drop, 1] < MAX_SHARE_TO_COUNT_RHYTHM * n_shingles[a[pair], 1]
        for m in range(n_matches):
            first, at_b = matches[m, 0], matches[m, 1]
            if keys_in_a[first] >> ((trace_b[at_b] & 127) + drop) % 12 & 1:
                moments |= _moment(trace_b[at_b])
                is_due = first >= n_texture_a and needs_rhythm and not counted[first] & IN_RHYTHM
                if is_due and _is_in_rhythm(trace_a, places_a[first], trace_b, at_b):
                    counted[first] |= IN_RHYTHM
                    out.in_rhythm[pair] += 1
        out.spread[pair, 0] = n_bits(moments)
        out.spread[pair, 1] = min(n_moments_a, _n_moments(trace_b))

        could_be_copied = False
        for view in range(N_VIEWS):
            smaller = min(n_shingles[a[pair], view], n_shingles[b[pair], view])
            could_be_copied |= votes[drop, view] > MIN_SHARE_TO_TIME * smaller
        if could_be_copied:
            ratio = _tempo_ratio(trace_a, trace_b, places_a, matches[:n_matches])
            # A sample goes first, since most such pairs are two performances and agree nowhere.
            for stride in (max(1, n_matches // SAMPLE_SIZE), 1):
                n_tried = n_agreed = 0
                for m in range(0, n_matches, stride):
                    first, at_b = matches[m, 0], matches[m, 1]
                    if counted[first] >> drop & 1:
                        n_tried += 1
                        if _is_played_in(trace_a, places_a, later, first, trace_b, at_b, ratio):
                            out.copied[pair, int(first >= n_texture_a)] += 1
                            counted[first], n_agreed = 0, n_agreed + 1
                if 8 * n_agreed < n_tried:
                    break
        for m in range(n_matches):
            counted[matches[m, 0]] = 0
