"""The likeliest chain of beats through the onsets, by dynamic programming.

A link joins two onsets that are beats, and spans one beat or several: those within it are spaced
evenly and need no note. Each link answers for the phase and period of every onset that it passes,
so all chains explain the same evidence, whatever their tempo.
"""

import math
from typing import NamedTuple

import numpy as np

from ...support.jit import inlined, kernel
from ..activations import sigmoid
from . import beat_network as net
from .beat_network import N_PERIODS, N_PHASES, PERIODS_PER_OCTAVE, SHORTEST_PERIOD_S

FAINTEST_BEAT = -3.2  # the logit below which no link ends on an onset
UNLIKELIEST_PERIOD = -5.0  # mean log chance
LONGEST_LINK_BEATS, MOST_LINKS = 4.5, 20
MOST_PASSED_BEATS = 1.9  # a link passes over onsets whose chances of being beats sum to this
BEAM = 12.0  # nats behind the best chain to an onset, beyond which another is dropped
SHORTEST_BEAT_S = 0.1
EDGE_S = 1.5  # the chain begins and ends this close to the music's own ends, or a few onsets in
N_KEPT = N_PERIODS // 2  # chains that end on one onset, each of another tempo


class Costs(NamedTuple):
    """In nats. Evidence counts for less than it claims, since neighbours repeat each other."""

    phase: float = 1.2
    period: float = 0.1
    beat_bonus: float = 0.5
    silent_beat: float = 3.5
    change: float = 5.0  # for each octave by which the period changes
    jolt: float = 2.0  # at most, for any change that is well beyond the give
    give: float = 0.3  # in octaves
    steady_jolt: float = 12.0
    steady_give: float = 0.08


class Evidence(NamedTuple):
    time_s: np.ndarray  # of each onset
    phases: np.ndarray  # for each onset and phase, the log of its chance over an even one
    periods: np.ndarray  # log chances, summed over all earlier onsets
    candidates: np.ndarray  # the onsets that may be beats; the rest has a row for each of them
    gain: np.ndarray
    chance: np.ndarray
    usual_s: np.ndarray  # the likeliest period
    jolt: np.ndarray
    give: np.ndarray


def best_beats(time_s: np.ndarray, logits: np.ndarray, costs: Costs) -> np.ndarray:
    """The times of one beat or more, for onsets at `time_s`."""
    is_candidate = logits[:, net.IS_BEAT] > FAINTEST_BEAT
    is_candidate[[0, -1]] = True
    candidates, periods = np.flatnonzero(is_candidate), net.log_softmax(logits[:, net.PERIOD])
    odds, steady = logits[candidates, net.IS_BEAT], sigmoid(logits[candidates, net.IS_STEADY])
    evidence = Evidence(
        time_s,
        np.maximum(net.log_softmax(logits[:, net.PHASE]), -6) + math.log(N_PHASES),
        _running_totals(periods),
        candidates,
        odds + costs.beat_bonus,
        sigmoid(odds),
        SHORTEST_PERIOD_S * 2 ** (periods[candidates].argmax(axis=1) / PERIODS_PER_OCTAVE),
        costs.jolt + steady * (costs.steady_jolt - costs.jolt),
        costs.give + steady * (costs.steady_give - costs.give),
    )
    ends, counts = _traced(time_s[candidates], *_chains(evidence, costs))
    numbers = np.cumsum(counts)
    return np.interp(np.arange(numbers[-1] + 1), numbers, time_s[candidates[ends]])


@kernel
def _running_totals(rows: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(rows) + 1, rows.shape[1]))
    for i in range(len(rows)):
        for k in range(rows.shape[1]):
            totals[i + 1, k] = totals[i, k] + rows[i, k]
    return totals


@inlined
def _period_fit(totals: np.ndarray, start: int, stop: int, place: float) -> float:
    """Between two of the network's periods."""
    k, part = int(place), place - int(place)
    shorter, longer = totals[stop, k] - totals[start, k], totals[stop, k + 1] - totals[start, k + 1]
    return shorter + part * (longer - shorter)


@kernel
def _chains(evidence: Evidence, costs: Costs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each candidate and slot: a chain's score, whence its last link came, and its beats.

    A link from slot s of candidate a came from a * N_KEPT + s; one that opens there, from -1 - a.
    """
    time_s, phases, periods, candidates, gain, chance, usual_s, jolt, give = evidence
    n = len(candidates)
    score, octaves = np.full((n, N_KEPT), -np.inf), np.zeros((n, N_KEPT))
    came_from, count = np.zeros((n, N_KEPT), np.int32), np.zeros((n, N_KEPT), np.int32)
    n_alive, alive = np.zeros(n, np.int32), np.zeros((n, N_KEPT), np.uint8)
    for b in range(1, n):
        stop, n_passed, leading = candidates[b], 0.0, -np.inf
        for a in range(b - 1, max(b - 1 - MOST_LINKS, -1), -1):
            start = candidates[a]
            span_s = time_s[stop] - time_s[start]
            n_usual = span_s / usual_s[a]
            if n_passed > MOST_PASSED_BEATS or (a < b - 2 and n_usual > LONGEST_LINK_BEATS):
                break
            n_passed += chance[a]
            opening = gain[a] if a < 4 or time_s[start] < time_s[0] + EDGE_S else -np.inf
            likeliest = max(int(n_usual + 0.5), 1)
            for m in range(max(likeliest - 1, 1), likeliest + 2):
                octave = math.log2(np.float32(span_s / (m * SHORTEST_PERIOD_S)))
                place = min(max(octave * PERIODS_PER_OCTAVE, 0.0), N_PERIODS - 1.001)
                period = _period_fit(periods, start, stop, place)
                if span_s < m * SHORTEST_BEAT_S or period < UNLIKELIEST_PERIOD * (stop - start):
                    if a < b - 1 or m != likeliest:  # one link always stays, so the chain is whole
                        continue
                    period -= 20.0 * (span_s < SHORTEST_BEAT_S)

                best, best_from = opening, -1 - a
                for k in range(n_alive[a]):
                    change = abs(octave - octaves[a, alive[a, k]])
                    cost = costs.change * change + jolt[a] * change / (change + give[a])
                    if score[a, alive[a, k]] - cost > best:
                        best, best_from = score[a, alive[a, k]] - cost, a * N_KEPT + alive[a, k]
                phase, per_s = phases[start, 0], m * N_PHASES / span_s
                for i in range(start + 1, stop):
                    passed = np.uint32((time_s[i] - time_s[start]) * per_s + 0.5)
                    phase += phases[i, passed % N_PHASES]
                best += gain[b] - costs.silent_beat * (m - 1) + costs.phase * phase
                best += costs.period * (period + math.log(N_PERIODS) * (stop - start))
                slot = int(place) // 2
                if best > score[b, slot]:
                    score[b, slot], octaves[b, slot] = best, octave
                    came_from[b, slot], count[b, slot], leading = best_from, m, max(leading, best)
        for slot in range(N_KEPT):
            if score[b, slot] > leading - BEAM:
                alive[b, n_alive[b]] = slot
                n_alive[b] += 1
    return score, came_from, count


@kernel
def _traced(
    time_s: np.ndarray, score: np.ndarray, came_from: np.ndarray, count: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The candidates that the best chain passes, and how many beats lead to each."""
    n, at, best = len(time_s), -1, -np.inf
    for b in range(n):
        if b >= n - 4 or time_s[b] > time_s[-1] - EDGE_S:
            for slot in range(N_KEPT):
                if score[b, slot] > best:
                    at, best = b * N_KEPT + slot, score[b, slot]
    ends, counts, first = np.zeros(n, np.int64), np.zeros(n, np.int64), n - 1
    while at >= 0:
        b, slot = at // N_KEPT, at % N_KEPT
        ends[first], counts[first] = b, count[b, slot]
        at, first = came_from[b, slot], first - 1
    ends[first] = -1 - at
    return ends[first:], counts[first:]
