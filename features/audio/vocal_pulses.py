"""Pulses through a map of where beats may fall at each tempo: a steady one, and one that follows."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_smoothing_spline

from ...support.jit import kernel

FRAMES_PER_S = 100
# Tempos are compared by the natural logarithm of their ratio.
STEADY_RANGE, FOLLOWING_RANGE = 0.035, 0.2
TEMPO_STEP, MOST_STEPS = 0.005, 7  # from one beat to the next
TEMPO_SPREAD = 0.25  # around the tempo that was asked for
N_STEADY_GROUPS = 7  # of periods close enough to share their scores
LONGEST_SLIP = 0.5  # of a beat


class Freedom(NamedTuple):
    tempo_change: float  # the usual one, from beat to beat
    slip_cost: float  # for coming in half a beat early or late after a phrase
    stiffness: float  # beats are smoothed with this weight on the square of each change in period


class TempoMap(NamedTuple):
    periods_s: np.ndarray  # rising
    scores: np.ndarray  # (periods, frames): for each second that such a beat lasts

    def at(self, period_s: float) -> np.ndarray:
        """The scores at any period."""
        place = float(np.interp(period_s, self.periods_s, np.arange(len(self.periods_s))))
        row = min(int(place), len(self.periods_s) - 2)
        return self.scores[row] + (place - row) * (self.scores[row + 1] - self.scores[row])


def steady_pulse(tempo_map: TempoMap, near_period_s: float, is_exact: bool = False) -> np.ndarray:
    """The times of evenly spaced beats, from before the map's start to after its end."""
    n_frames = tempo_map.scores.shape[1]
    # From one period to the next, the ends move by a frame either way.
    ratios = np.exp(np.arange(-STEADY_RANGE, STEADY_RANGE, 2 / n_frames))
    groups = [np.ones(1)] if is_exact else np.array_split(ratios, min(N_STEADY_GROUPS, len(ratios)))
    _, period, first = max(
        _steadiest(tempo_map.at(near_period_s * group.mean()), near_period_s * FRAMES_PER_S * group)
        for group in groups
    )
    return np.arange(first - period, n_frames + period, period) / FRAMES_PER_S


def following_pulse(
    tempo_map: TempoMap, near_period_s: float, freedom: Freedom, is_between: np.ndarray
) -> np.ndarray:
    """The times of beats whose tempo changes gradually. `is_between` marks frames between phrases."""
    logs = np.arange(-FOLLOWING_RANGE, FOLLOWING_RANGE, TEMPO_STEP)
    periods_s = near_period_s * np.exp(logs)
    is_mapped = periods_s == periods_s.clip(*tempo_map.periods_s[[0, -1]])
    logs, periods_s = logs[is_mapped], periods_s[is_mapped]
    margin = round(4 * FRAMES_PER_S * periods_s[-1])  # every path covers all that there is to score
    scores = np.zeros((len(is_between) + 2 * margin, len(logs)), np.float32)
    for column, log, period_s in zip(scores.T, logs, periods_s, strict=True):
        column[margin:-margin] = tempo_map.at(period_s)
        column[:] = (column - 0.5 * (log / TEMPO_SPREAD) ** 2) * period_s
    change_costs = 0.5 * (np.arange(MOST_STEPS + 1) * TEMPO_STEP / freedom.tempo_change) ** 2
    slip_costs = np.where(np.pad(is_between, margin), freedom.slip_cost, np.inf)
    frames = _best_beats(scores, periods_s * FRAMES_PER_S, change_costs, slip_costs) - margin
    counts = np.arange(len(frames))
    return make_smoothing_spline(counts, frames / FRAMES_PER_S, lam=freedom.stiffness)(counts)


def _steadiest(scores: np.ndarray, periods: np.ndarray) -> tuple[float, float, float]:
    """The best total, with its period and its first frame."""
    longest = int(periods.max())
    totals = np.where(np.arange(longest + 1) <= periods[:, None], 0.0, -np.inf)
    _add_beats(totals, np.pad(scores, (0, longest + 2)), len(scores), periods)
    totals *= periods[:, None]
    row, first = divmod(int(totals.argmax()), longest + 1)
    return totals[row, first], periods[row], first


@kernel
def _add_beats(totals: np.ndarray, scores: np.ndarray, n_frames: int, periods: np.ndarray) -> None:
    """`totals` are by period and first frame."""
    for row in range(len(periods)):
        for beat in range(int(n_frames / periods[row]) + 1):
            start = round(beat * periods[row])
            for first in range(totals.shape[1]):
                totals[row, first] += scores[start + first]


def _best_beats(
    scores: np.ndarray, periods: np.ndarray, change_costs: np.ndarray, slip_costs: np.ndarray
) -> np.ndarray:
    """Dynamic programming over (the frame of a beat, the period that leads on from it)."""
    longest = int(periods[-1] * (1 + LONGEST_SLIP)) + 2
    totals = np.repeat([0, -np.inf], longest * len(periods)).reshape(-1, len(periods))
    gaps, steps = np.zeros(scores.shape, np.int16), np.zeros(scores.shape, np.int8)
    frame, now = _search(
        scores, periods, change_costs, slip_costs, totals, np.zeros(totals.shape), gaps, steps
    )
    frames = [frame]
    while gaps[frame, now]:
        frame, now = frame - int(gaps[frame, now]), now - int(steps[frame, now])
        frames.append(frame)
    return np.array(frames[::-1])


@kernel
def _search(
    scores: np.ndarray,
    periods: np.ndarray,
    change_costs: np.ndarray,
    slip_costs: np.ndarray,
    totals: np.ndarray,
    parts: np.ndarray,
    gaps: np.ndarray,
    steps: np.ndarray,
) -> tuple[int, int]:
    """Gives the last state, and leaves the way back to each in `gaps` and `steps`.

    `totals` and `parts` are rings of the frames to come. The second holds the part of a frame by
    which a state's best path missed it, so that any tempo can hold.
    """
    n_frames, n_periods = scores.shape
    reach = len(change_costs) - 1
    best_total, frame, now = -np.inf, 0, 0
    for at in range(n_frames):
        here = at % len(totals)
        for old in range(n_periods):
            total, exact = totals[here, old] + scores[at, old], parts[here, old] + periods[old]
            totals[here, old], gap = -np.inf, round(exact)
            if at + gap >= n_frames:
                if total > best_total:
                    best_total, frame, now = total, at, old
                continue
            there = (at + gap) % len(totals)
            for new in range(max(old - reach, 0), min(old + reach + 1, n_periods)):
                if total - change_costs[abs(new - old)] > totals[there, new]:
                    totals[there, new] = total - change_costs[abs(new - old)]
                    parts[there, new] = exact - gap
                    gaps[at + gap, new], steps[at + gap, new] = gap, new - old
            slip = int(LONGEST_SLIP * gap) if slip_costs[at] < np.inf else -1
            for slipped in range(gap - slip, min(gap + slip + 1, n_frames - at), 2):
                there = (at + slipped) % len(totals)
                cost = slip_costs[at] * (0.5 + abs(slipped - gap) / gap)
                if total - cost > totals[there, old]:
                    totals[there, old], parts[there, old] = total - cost, 0
                    gaps[at + slipped, old], steps[at + slipped, old] = slipped, 0
    return frame, now
