"""Beats and downbeats from audio: the steadiest pulse through what the listener hears."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing, maximum_filter1d
from scipy.special import expit

from ...support.jit import kernel
from ..paths import best_path
from .hearing import Hearing, hear
from .spectra import FRAMES_PER_S

SLOWEST_BPM, USUAL_BPM, FASTEST_BPM = 46, 105, 230
PERIODS = np.arange(60 * FRAMES_PER_S // FASTEST_BPM, 60 * FRAMES_PER_S // SLOWEST_BPM + 1)

# Scores and costs are log odds.
DOUBT = 0.03  # added to the listener's odds either way, so that no one beat decides
TEMPO_CHANGE_COST = 40.0  # for a change by a factor of e
ROUNDING_COST = 0.25  # for a period one frame longer or shorter, as a steady tempo has too
TEMPO_JUMP_COST = 20.0  # the most that any change costs
UNUSUAL_TEMPO_COST = 0.2  # each second, an octave from USUAL_BPM
OTHER_LEVEL_COST = 3.0  # each second, at half or twice the tempo of most of the recording
LEVEL_WIDTH_OCTAVES = 0.1
METER_COSTS = {2: 0.05, 3: 0.0, 4: 0.0, 5: 0.25, 7: 0.3}  # each beat, by the beats in a bar
METER_CHANGE_COST = 9.0
SUREST_DOWNBEAT = 4.0
LONGEST_REST_S = 4  # counting goes on through a shorter silence
EDGE_FRAMES, OPENING_BELIEF = 3, 0.65
FAINTEST_PULSE = 0.35  # if the clearest beats are less likely than this, there is no pulse


@dataclass(frozen=True)
class Beats:
    times_s: np.ndarray
    is_downbeat: np.ndarray
    confidence: float  # from 0 to 1: the listener's mean belief in these beats

    @property
    def downbeats_s(self) -> np.ndarray:
        return self.times_s[self.is_downbeat]


def track_beats(audio: np.ndarray, rate: int) -> Beats:
    return beats_in(hear(audio, rate))


def beats_in(hearing: Hearing) -> Beats:
    belief = expit(hearing.logits.beat)
    # An attack at the very start cannot be told from a cut, so the beats that follow decide.
    belief[:EDGE_FRAMES] = np.maximum(belief[:EDGE_FRAMES], OPENING_BELIEF)
    is_counted = _while_playing(hearing)
    frames = _pulse(belief, is_counted) if is_counted.any() else np.zeros(0, int)
    if len(frames) < 2 or np.percentile(belief[frames], 90) < FAINTEST_PULSE:
        return Beats(np.zeros(0), np.zeros(0, bool), 0.0)
    near = np.clip(frames[:, None] + np.arange(-2, 3), 0, len(belief) - 1)
    weights = belief[near] + DOUBT
    times_s = np.average(near, axis=1, weights=weights) / FRAMES_PER_S
    is_downbeat = _downbeats(np.average(hearing.logits.downbeat[near], axis=1, weights=weights))
    return Beats(np.minimum(times_s, hearing.seconds), is_downbeat, float(belief[frames].mean()))


def _while_playing(hearing: Hearing) -> np.ndarray:
    rest = LONGEST_REST_S * FRAMES_PER_S
    audible = np.pad(maximum_filter1d(hearing.is_audible, 5), rest)
    playing = binary_closing(audible, np.ones(rest))[rest:-rest]
    playing[max(0, round(hearing.seconds * FRAMES_PER_S) - EDGE_FRAMES) :] = False
    return playing


def _pulse(belief: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
    """The frames of the beats. A second search keeps to the metrical level that the first favoured."""
    scores = np.log((belief + DOUBT) / (1 - belief + DOUBT)) * is_counted
    periods_s = PERIODS / FRAMES_PER_S
    steps = np.abs(PERIODS[:, None] - PERIODS)
    changes = np.maximum(steps - 1, 0) / np.sqrt(PERIODS[:, None] * PERIODS)
    change_costs = TEMPO_CHANGE_COST * changes + ROUNDING_COST * (steps > 0)
    change_costs = np.minimum(change_costs, TEMPO_JUMP_COST)
    costs = UNUSUAL_TEMPO_COST * np.log2(periods_s * USUAL_BPM / 60) ** 2
    frames = _best_beats(scores, -costs * periods_s, change_costs)
    periods = np.diff(frames)[is_counted[frames[1:]]]
    if len(periods):
        usual = np.percentile(periods, 50, weights=periods, method="inverted_cdf")
        octaves = np.abs(np.log2(PERIODS / usual))
        for level in (2, 3, 4):
            costs += OTHER_LEVEL_COST * np.exp(
                -0.5 * ((octaves - np.log2(level)) / LEVEL_WIDTH_OCTAVES) ** 2
            )
        frames = _best_beats(scores, -costs * periods_s, change_costs)
    return frames[is_counted[frames]]


def _downbeats(logits: np.ndarray) -> np.ndarray:
    """Count through bars, whose length may change."""
    meter, place = np.array([(meter, place) for meter in METER_COSTS for place in range(meter)]).T
    is_same_meter = meter[:, None] == meter
    moves = np.where(is_same_meter & (place[:, None] + 1 == place), 0.0, -np.inf)
    is_new_bar = (place == meter - 1)[:, None] & (place == 0)
    moves[is_new_bar] = np.where(is_same_meter, 0, -METER_CHANGE_COST)[is_new_bar]
    scores = logits.clip(-SUREST_DOWNBEAT, SUREST_DOWNBEAT)[:, None] * (place == 0)
    return place[best_path(scores - [METER_COSTS[each] for each in meter], moves)] == 0


def _best_beats(
    scores: np.ndarray, period_scores: np.ndarray, change_costs: np.ndarray
) -> np.ndarray:
    """Dynamic programming over (the frame of a beat, the period that led to it)."""
    totals = scores[:, None] + period_scores
    came_from = np.full(totals.shape, -1, np.int8)
    _add_best_pasts(totals, came_from, PERIODS, change_costs)
    is_last = np.arange(len(scores))[:, None] + PERIODS >= len(scores)
    frame, period = divmod(int(np.where(is_last, totals, -np.inf).argmax()), len(PERIODS))
    frames = []
    while frame >= 0:
        frames.append(frame)
        frame, period = frame - PERIODS[period], came_from[frame, period]
    return np.array(frames[::-1])


@kernel
def _add_best_pasts(
    totals: np.ndarray, came_from: np.ndarray, periods: np.ndarray, change_costs: np.ndarray
) -> None:
    for frame in range(len(totals)):
        for now in range(len(periods)):
            last, best = frame - periods[now], -np.inf
            if last >= 0:
                for before in range(len(periods)):
                    total = totals[last, before] - change_costs[now, before]
                    if total > best:
                        best, came_from[frame, now] = total, before
                totals[frame, now] += best
