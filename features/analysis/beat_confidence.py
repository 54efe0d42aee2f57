"""How likely each beat and downbeat is to be right: logistic curves over a few signs of doubt."""

import numpy as np

from ..activations import sigmoid
from ..paths import nearest
from . import beat_network as net
from .beat_cues import onset_on

NEARBY_BEATS = 8  # on each side
# Fitted to the validation parts of ASAP and POP909, in the order in which the signs are listed.
BEAT_CURVE = np.array([-0.89, 1.84, -0.89, 2.32, 0.05, -0.21, 0.33, 1.94])
DOWNBEAT_CURVE = np.array([-0.11, 1.63, 0.2, 0.36, -4.01, 2.75])
# A trusted grid is seldom wrong, and then mostly where the notes do not bear it out.
GRID_BEAT, GRID_DOWNBEAT = (0.9, 0.995), (0.85, 0.99)


def tracked_confidence(
    time_s: np.ndarray,
    logits: np.ndarray,
    beats_s: np.ndarray,
    is_downbeat: np.ndarray,
    chance: np.ndarray,
    keeps_clock: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """`chance` is that of a downbeat at each beat, if the beats are right."""
    beat = sigmoid(BEAT_CURVE @ beat_signs(time_s, logits, beats_s, keeps_clock))
    return beat, sigmoid(DOWNBEAT_CURVE @ downbeat_signs(beat, is_downbeat, chance))


def grid_confidence(
    time_s: np.ndarray, logits: np.ndarray, beats_s: np.ndarray, is_downbeat: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    on = onset_on(time_s, beats_s)
    beat, downbeat = sigmoid(logits[on, [[net.IS_BEAT], [net.IS_DOWNBEAT]]]) * (on >= 0)
    on_bars = _nearby(downbeat * is_downbeat) / (_nearby(downbeat) + 1e-3)
    return np.interp(_nearby(beat), (0, 1), GRID_BEAT), np.interp(on_bars, (0, 1), GRID_DOWNBEAT)


def beat_signs(
    time_s: np.ndarray, logits: np.ndarray, beats_s: np.ndarray, keeps_clock: bool
) -> np.ndarray:
    heard = logits[nearest(time_s, beats_s)[0]]
    struck = sigmoid(heard[:, net.IS_BEAT]) * (onset_on(time_s, beats_s) >= 0)
    lengths_s = np.gradient(beats_s) if len(beats_s) > 1 else np.ones(1)
    octaves = np.log2(lengths_s / net.SHORTEST_PERIOD_S)
    apart = np.abs(np.arange(net.N_PERIODS) - net.PERIODS_PER_OCTAVE * octaves[:, None])
    period = (np.exp(net.log_softmax(heard[:, net.PERIOD])) * (apart < 1.5)).sum(axis=1)
    wobble = _nearby(np.minimum(np.abs(np.diff(octaves, prepend=octaves[0])), 0.3))
    ones = np.ones(len(beats_s))
    signs = (struck, _nearby(struck), _nearby(period), period.mean() * ones, 10 * wobble)
    return np.array([ones, *signs, ones * min(len(time_s) / 40, 1), ones * keeps_clock])


def downbeat_signs(beat: np.ndarray, is_downbeat: np.ndarray, chance: np.ndarray) -> np.ndarray:
    own, ones = np.where(is_downbeat, chance, 1 - chance), np.ones(len(beat))
    odds = np.log((own + 1e-3) / (1.001 - own)) / 5
    return np.array([ones, odds, _nearby(beat), own.mean() * ones, is_downbeat, is_downbeat * beat])


def _nearby(values: np.ndarray) -> np.ndarray:
    """The mean around each beat."""
    places, totals = np.arange(len(values)), np.append(0, np.cumsum(values))
    starts, stops = (
        np.maximum(places - NEARBY_BEATS, 0),
        np.minimum(places + NEARBY_BEATS + 1, len(values)),
    )
    return (totals[stops] - totals[starts]) / (stops - starts)
