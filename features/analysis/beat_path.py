"""The likeliest chain of beats through the onsets, by dynamic programming.

A link joins two onsets that are beats, and spans one beat or several: those within it are spaced
evenly and need no note. Each link answers for the phase and period of every onset that it passes,
so all chains explain the same evidence, whatever their tempo.
"""

import math
from typing import NamedTuple

import numpy as np

from ...support.jit import kernel
from . import beat_network as net
from .beat_network import N_PERIODS, N_PHASES, PERIODS_PER_OCTAVE, SHORTEST_PERIOD_S

FAINTEST_BEAT = -3.2  # the logit below which no link ends on an onset
UNLIKELIEST_PERIOD = -6.0  # mean log chance
LONGEST_LINK_BEATS, MOST_LINKS = 4.5, 20
SHORTEST_BEAT_S = 0.1
EDGE_S = 1.5  # the chain begins and ends this close to the music's own ends, or a few onsets in
N_KEPT = N_PERIODS // 2  # chains that end on one onset, each of another tempo


class Costs(NamedTuple):
    """In nats. Evidence counts for less than it claims, since neighbours repeat each other."""

    phase: float = 0.5
    period: float = 0.3
    beat_bonus: float = 0.5
    silent_beat: float = 1.0
    change: float = 5.0  # for each octave by which the period changes
    jolt: float = 2.0  # at most, for any change that is well beyond the give
    give: float = 0.3  # in octaves
    steady_jolt: float = 6.0
    steady_give: float = 0.08


def best_beats(time_s: np.ndarray, logits: np.ndarray, costs: Costs) -> np.ndarray:
    """The times of one beat or more, for onsets at `time_s`."""
    is_candidate = logits[:, net.IS_BEAT] > FAINTEST_BEAT
    is_candidate[[0, -1]] = True
    candidates, periods = np.flatnonzero(is_candidate), net.log_softmax(logits[:, net.PERIOD])
    steady = net.sigmoid(logits[candidates, net.IS_STEADY]).astype(float)
    totals = np.zeros((len(time_s) + 1, N_PERIODS))
    np.cumsum(periods, axis=0, out=totals[1:])
    ends, counts = _best_links(
        time_s,
        candidates,
        logits[candidates, net.IS_BEAT].astype(float) + costs.beat_bonus,
        np.maximum(net.log_softmax(logits[:, net.PHASE]), -6) + math.log(N_PHASES),
        totals,
        SHORTEST_PERIOD_S * 2 ** (periods[candidates].argmax(axis=1) / PERIODS_PER_OCTAVE),
        costs.jolt + steady * (costs.steady_jolt - costs.jolt),
        costs.give + steady * (costs.steady_give - costs.give),
        costs,
    )
    numbers = np.cumsum(counts)
    return np.interp(np.arange(numbers[-1] + 1), numbers, time_s[candidates[ends]])


@kernel
def _best_links(time_s, candidates, gains, phases, totals, usual_s, jolt, give, costs):
    """The candidates that the chain passes, and how many beats lead to each."""
    n = len(candidates)
    score, octaves = np.full((n, N_KEPT), -np.inf), np.zeros((n, N_KEPT))
    came_from, count = np.full((n, N_KEPT), -1), np.zeros((n, N_KEPT), np.int32)
    for b in range(1, n):
        stop = candidates[b]
        for a in range(b - 1, max(b - 1 - MOST_LINKS, -1), -1):
            start = candidates[a]
            span_s = time_s[stop] - time_s[start]
            n_usual = span_s / usual_s[a]
            if a < b - 2 and n_usual > LONGEST_LINK_BEATS:
                break
            may_open = a < 4 or time_s[start] < time_s[0] + EDGE_S
            likeliest = max(int(n_usual + 0.5), 1)
            for m in range(max(likeliest - 2, 1), likeliest + 3):
                octave = math.log2(span_s / m / SHORTEST_PERIOD_S)
                place = min(max(octave * PERIODS_PER_OCTAVE, 0.0), N_PERIODS - 1.001)
                k, part = int(place), place - int(place)
                period = (totals[stop, k] - totals[start, k]) * (1 - part)
                period += (totals[stop, k + 1] - totals[start, k + 1]) * part
                is_unlikely = period < UNLIKELIEST_PERIOD * (stop - start)
                if span_s / m < SHORTEST_BEAT_S or is_unlikely:
                    if a < b - 1 or m != likeliest:  # one link always stays, so the chain is whole
                        continue
                    period -= 20.0 * (span_s < SHORTEST_BEAT_S)

                best, best_from = gains[a] if may_open else -np.inf, -2 - a
                for slot in range(N_KEPT):
                    if score[a, slot] > best:
                        change = abs(octave - octaves[a, slot])
                        cost = costs.change * change + jolt[a] * change / (change + give[a])
                        if score[a, slot] - cost > best:
                            best, best_from = score[a, slot] - cost, a * N_KEPT + slot
                phase, per_s = 0.0, m * N_PHASES / span_s
                for i in range(start, stop):
                    phase += phases[i, int((time_s[i] - time_s[start]) * per_s + 0.5) % N_PHASES]
                best += gains[b] - costs.silent_beat * (m - 1) + costs.phase * phase
                best += costs.period * (period + math.log(N_PERIODS) * (stop - start))
                if best > score[b, k // 2]:
                    score[b, k // 2], octaves[b, k // 2] = best, octave
                    came_from[b, k // 2], count[b, k // 2] = best_from, m

    at, best = -2, -np.inf
    for b in range(n):
        if b >= n - 4 or time_s[candidates[b]] > time_s[-1] - EDGE_S:
            for slot in range(N_KEPT):
                if score[b, slot] > best:
                    at, best = b * N_KEPT + slot, score[b, slot]
    ends, counts, first = np.zeros(n, np.int64), np.zeros(n, np.int64), n - 1
    while at >= 0:
        b, slot = at // N_KEPT, at % N_KEPT
        ends[first], counts[first] = b, count[b, slot]
        at, first = came_from[b, slot], first - 1
    ends[first] = -2 - at
    return ends[first:], counts[first:]
