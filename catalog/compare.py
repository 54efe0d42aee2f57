"""Exact comparison of two traces: how much they share, and whether it is the same playing."""

from typing import NamedTuple

import numpy as np

from ..support.bits import n_bits
from ..support.jit import Int, kernel, lean
from .fingerprint import (
    MELODY,
    N_VIEWS,
    TEXTURE,
    TIME_SHIFT,
    shingle,
)
from .same_playing import SAMPLE_SIZE, is_in_rhythm, is_played_in, tempo_ratio

MIN_SHARE_TO_TIME = 0.4  # below this neither can be a copy or an excerpt of the other
MOMENT_MS_BITS = 11
SLOTS_PER_SHINGLE = 6  # at least, so that most misses end at an empty slot
MAX_SHARE_TO_COUNT_RHYTHM = 0.4  # pieces that share more need no further evidence
IN_RHYTHM = 1 << 12  # beside the twelve transpositions
_LOWEST_BIT = np.array([(bits & -bits).bit_length() - 1 for bits in range(1 << 12)], np.int8)


class Overlaps(NamedTuple):
    """For each pair of pieces a and b."""

    shared: np.ndarray  # [pair, view]: distinct shingles in common, in one transposition
    semitones: np.ndarray  # that transposition from a to b, from 0 to 11
    spread: np.ndarray  # [pair, 2]: the moments of b that hold them, and all of the briefer piece's
    in_rhythm: np.ndarray  # shared melody shingles with the same uneven rhythm and a like tempo
    copied: np.ndarray  # [pair, view]: shared shingles with the same timing or the same dynamics


class Work(NamedTuple):
    """Room for comparing one pair."""

    hashes_a: np.ndarray
    hashes_b: np.ndarray
    places_a: np.ndarray
    places_b: np.ndarray
    table: np.ndarray  # from a hash to its first occurrence in a
    later: np.ndarray  # the next occurrence in a of the same shingle
    keys_in_a: np.ndarray  # the pitch classes that its occurrences end on
    counted: np.ndarray  # the transpositions in which b was found to have it
    matches: np.ndarray  # for each of b's that a has: its first occurrence in a, and its place in b
    votes: np.ndarray  # [transposition, view]


class Pair(NamedTuple):
    trace_a: np.ndarray
    trace_b: np.ndarray
    matches: np.ndarray
    n_texture_a: Int  # a's shingles from this one on are of its melodies
    drop: Int  # semitones from a down to b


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
    _compare(traces, starts, n_shingles, a, b, _work_for(np.diff(starts).max(initial=0)), overlaps)
    return overlaps


def _work_for(longest_trace: int) -> Work:
    n = longest_trace + 1
    return Work(
        hashes_a=np.empty(n, np.uint32),
        hashes_b=np.empty(n, np.uint32),
        places_a=np.empty(n, np.int32),
        places_b=np.empty(n, np.int32),
        table=np.empty(2 * SLOTS_PER_SHINGLE * n + 64, np.int32),
        later=np.empty(n, np.int32),
        keys_in_a=np.empty(n, np.uint16),
        counted=np.zeros(n, np.uint16),
        matches=np.empty((n, 2), np.int32),
        votes=np.empty((12, N_VIEWS), np.int32),
    )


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


@lean
def _index(trace: np.ndarray, work: Work) -> tuple[Int, Int]:
    """Enter a's shingles in the table. Gives how many are of its texture, and the table's mask."""
    hashes, places, table = work.hashes_a, work.places_a, work.table
    later, keys = work.later, work.keys_in_a
    n_texture, n = shingle(trace, hashes, places)
    mask = 63
    while mask < SLOTS_PER_SHINGLE * n:
        mask = 2 * mask + 1
    for slot in range(mask + 1):
        table[slot] = -1
    for i in range(n - 1, -1, -1):
        slot = hashes[i] & mask
        while table[slot] >= 0 and hashes[table[slot]] != hashes[i]:
            slot = (slot + 1) & mask
        later[i], table[slot] = table[slot], i
        keys[i] = 1 << (trace[places[i]] & 127) % 12
        if later[i] >= 0:
            keys[i] |= keys[later[i]]
    return n_texture, mask


@lean
def _match(trace_b: np.ndarray, mask: Int, work: Work) -> Int:
    """Write the matches of b's shingles, and give their number."""
    hashes_a, hashes_b, table, matches = work.hashes_a, work.hashes_b, work.table, work.matches
    n_matches = 0
    for j in range(shingle(trace_b, hashes_b, work.places_b)[1]):
        slot = hashes_b[j] & mask
        while (table[slot] >= 0) & (hashes_a[table[slot]] != hashes_b[j]):
            slot = (slot + 1) & mask
        matches[n_matches, 0], matches[n_matches, 1] = table[slot], work.places_b[j]
        n_matches += table[slot] >= 0
    return n_matches


@lean
def _vote(trace_b: np.ndarray, matches: np.ndarray, n_texture_a: Int, work: Work) -> int:
    """Count the distinct matches in each transposition. Gives the likeliest drop from a to b."""
    votes, counted = work.votes, work.counted
    for k in range(12):
        votes[k, TEXTURE] = votes[k, MELODY] = 0
    for m in range(len(matches)):
        i, key_b = matches[m, 0], (trace_b[matches[m, 1]] & 127) % 12
        keys = np.int64(work.keys_in_a[i])
        drops = (keys >> key_b | keys << 12 - key_b) & 4095 & ~np.int64(counted[i])
        counted[i] |= drops  # bit k: a has this shingle k semitones above b's
        while drops:
            votes[_LOWEST_BIT[drops], int(i >= n_texture_a)] += 1
            drops &= drops - 1
    drop = 0
    for k in range(12):
        drop = k if votes[k, 0] + votes[k, 1] > votes[drop, 0] + votes[drop, 1] else drop
    return drop


@lean
def _spread_and_rhythm(pair: Pair, needs_rhythm: bool, work: Work) -> tuple[Int, Int]:
    """The moments of b that hold a match, and the melody shingles that agree in rhythm."""
    trace_a, trace_b, matches, n_texture_a, drop = pair
    counted, moments, n_in_rhythm = work.counted, 0, 0
    for m in range(len(matches)):
        first, at_b = matches[m, 0], matches[m, 1]
        if work.keys_in_a[first] >> ((trace_b[at_b] & 127) + drop) % 12 & 1:
            moments |= _moment(trace_b[at_b])
            is_due = first >= n_texture_a and needs_rhythm and not counted[first] & IN_RHYTHM
            if is_due and is_in_rhythm(trace_a, work.places_a[first], trace_b, at_b):
                counted[first] |= IN_RHYTHM
                n_in_rhythm += 1
    return n_bits(moments), n_in_rhythm


@kernel
def _count_copied(pair: Pair, work: Work, copied: np.ndarray) -> None:
    trace_a, trace_b, matches, n_texture_a, drop = pair
    places_a, later, counted = work.places_a, work.later, work.counted
    ratio = tempo_ratio(trace_a, trace_b, places_a, matches)
    # A sample goes first, since most such pairs are two performances and agree nowhere.
    for stride in (max(1, len(matches) // SAMPLE_SIZE), 1):
        n_tried = n_agreed = 0
        for m in range(0, len(matches), stride):
            first, at_b = matches[m, 0], matches[m, 1]
            if counted[first] >> drop & 1:
                n_tried += 1
                if is_played_in(trace_a, places_a, later, first, trace_b, at_b, ratio):
                    copied[int(first >= n_texture_a)] += 1
                    counted[first], n_agreed = 0, n_agreed + 1
        if 8 * n_agreed < n_tried:
            break


@kernel
def _compare(
    traces: np.ndarray,
    starts: np.ndarray,
    n_shingles: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    work: Work,
    out: Overlaps,
) -> None:
    n_texture_a = mask = n_moments_a = 0
    for i in range(len(a)):
        trace_a = traces[starts[a[i]] : starts[a[i] + 1]]
        trace_b = traces[starts[b[i]] : starts[b[i] + 1]]
        if i == 0 or a[i] != a[i - 1]:
            n_texture_a, mask = _index(trace_a, work)
            n_moments_a = _n_moments(trace_a)
        matches = work.matches[: _match(trace_b, mask, work)]
        drop = _vote(trace_b, matches, n_texture_a, work)
        pair, could_be_copied = Pair(trace_a, trace_b, matches, n_texture_a, drop), False
        for view in range(N_VIEWS):
            out.shared[i, view] = work.votes[drop, view]
            smaller = min(n_shingles[a[i], view], n_shingles[b[i], view])
            could_be_copied |= out.shared[i, view] > MIN_SHARE_TO_TIME * smaller
        out.semitones[i] = -drop % 12
        needs_rhythm = out.shared[i, MELODY] < MAX_SHARE_TO_COUNT_RHYTHM * n_shingles[a[i], MELODY]
        out.spread[i, 0], out.in_rhythm[i] = _spread_and_rhythm(pair, needs_rhythm, work)
        out.spread[i, 1] = min(n_moments_a, _n_moments(trace_b))
        if could_be_copied:
            _count_copied(pair, work, out.copied[i])
        for m in range(len(matches)):
            work.counted[matches[m, 0]] = 0
