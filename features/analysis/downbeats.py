"""Which beats begin a bar: a hidden Markov model over bars of two to seven beats."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...support.jit import kernel
from ..paths import nearest
from . import beat_network as net
from .beat_cues import beat_cues, onset_on
from .onsets import Onsets

STATES = [(count, beat) for count in range(2, 8) for beat in range(count)]
IS_FIRST = np.array([beat == 0 for _, beat in STATES])
IS_IN_SIX = np.array([count == 6 for count, _ in STATES])
PLACES = np.array(
    [
        net.FIRST_PLACE[count] + beat
        if count in net.FIRST_PLACE
        else (net.OTHER_BEAT if beat else net.OTHER_DOWNBEAT)
        for count, beat in STATES
    ]
)


class Odds(NamedTuple):
    """What each network's word counts for, and the costs in nats of leaving the regular count."""

    onset_downbeat: float = 1.5
    onset_place: float = 0.15
    beat_downbeat: float = 0.5
    beat_place: float = 0.2
    downbeat_bonus: float = 3.0
    rare_bar: float = 0.3  # for each beat of a bar of five or more
    bar_of_six: float = 0.5  # on top of that, or strict waltzes are counted two bars at a time
    new_meter: float = 7.0
    slip: float = 6.0  # a beat too many or too few


def downbeats_of(
    weights: net.Weights, onsets: Onsets, logits: np.ndarray, beats_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each beat, whether it begins a bar, and the chance of that if the beats are right."""
    if len(beats_s) < 2:
        return np.ones(1, bool), np.full(1, 0.5)
    by_beat = net.run(weights, "bars", beat_cues(onsets, beats_s))
    return best_bars(onsets.time_s, logits, beats_s, by_beat, Odds())


def best_bars(
    time_s: np.ndarray, logits: np.ndarray, beats_s: np.ndarray, by_beat: np.ndarray, odds: Odds
) -> tuple[np.ndarray, np.ndarray]:
    by_onset = logits[nearest(time_s, beats_s)[0], : net.IS_DOWNBEAT + 1]
    is_struck = onset_on(time_s, beats_s) >= 0
    downbeat = odds.onset_downbeat * np.where(is_struck, by_onset[:, net.IS_DOWNBEAT], -2)
    downbeat += odds.beat_downbeat * by_beat[:, net.IS_DOWNBEAT] + odds.downbeat_bonus
    places = odds.onset_place * is_struck[:, None] * by_onset[:, net.PLACE]
    places += odds.beat_place * by_beat[:, net.PLACE]
    places[:, net.OTHER_DOWNBEAT :] -= odds.rare_bar
    places[:, PLACES[IS_FIRST][: len(net.FIRST_PLACE) + 1]] += downbeat[:, None]
    fits = np.ascontiguousarray(np.exp(places.clip(-30, 30))[:, PLACES])
    fits *= np.exp(-odds.bar_of_six * IS_IN_SIX)
    path, chances = _decoded(fits, *_moves(odds.new_meter, odds.slip))
    return IS_FIRST[path], chances[:, IS_FIRST].sum(axis=1)


@cache
def _moves(new_meter: float, slip: float) -> tuple[np.ndarray, ...]:
    """From which state, to which, and how likely."""
    costs: dict[tuple[int, int], float] = {}
    for state, (count, beat) in enumerate(STATES):
        if beat:
            costs[state, state] = slip
        costs[state, state - beat + (beat + 2) % count] = slip
        if beat == count - 1:
            costs |= {(state, int(first)): new_meter for first in np.flatnonzero(IS_FIRST)}
        costs[state, state - beat + (beat + 1) % count] = 0
    costs.pop((0, 0))  # no bar has one beat
    sources, targets = np.array(list(costs)).T.copy()
    return sources, targets, np.exp(-np.array(list(costs.values())))


@kernel
def _decoded(
    fits: np.ndarray, sources: np.ndarray, targets: np.ndarray, likelihoods: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest path, and each state's chance at each step."""
    n, n_states = fits.shape
    chances, came_from = np.zeros((n, n_states)), np.zeros((n, n_states), np.int8)
    best, following = np.ones(n_states), np.ones(n_states)
    for step in range(n):
        for move in range(len(sources) if step else 0):
            source, target = sources[move], targets[move]
            chances[step, target] += chances[step - 1, source] * likelihoods[move]
            reached = best[source] * likelihoods[move]
            if reached > following[target]:
                following[target], came_from[step, target] = reached, source
        total = most = 0.0
        for s in range(n_states):
            chances[step, s] = (chances[step, s] + (step == 0)) * fits[step, s]
            total, most = total + chances[step, s], max(most, following[s] * fits[step, s])
        for s in range(n_states):
            chances[step, s] /= total
            best[s], following[s] = following[s] * fits[step, s] / most, 0.0

    path, later = np.zeros(n, np.int64), np.ones(n_states)
    for s in range(n_states):
        if best[s] > best[path[-1]]:
            path[-1] = s
    for step in range(n - 2, -1, -1):
        path[step] = came_from[step + 1, path[step + 1]]
        for move in range(len(sources)):
            target = targets[move]
            following[sources[move]] += likelihoods[move] * fits[step + 1, target] * later[target]
        total = 0.0
        for s in range(n_states):
            total += chances[step, s] * following[s]
        for s in range(n_states):
            later[s], following[s] = following[s] / total, 0.0
            chances[step, s] *= later[s]
    return path, chances
