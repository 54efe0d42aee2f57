"""Means with 95% bootstrap confidence intervals.

The percentile bootstrap is too sure of itself on few units, so its intervals are widened as
Student's t widens the normal's. The draws are seeded: the same values give the same interval.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

N_DRAWS = 2000
TAIL = 0.025
MIN_UNITS = 5  # to call a difference clear: fewer may all agree by chance
Z = float(ndtri(1 - TAIL))


class Estimate(NamedTuple):
    mean: float
    low: float | None  # None if there are too few units to tell
    high: float | None
    n: int

    def within(self, least: float, most: float) -> "Estimate":
        if self.low is None or self.high is None:
            return self
        return self._replace(low=max(self.low, least), high=min(self.high, most))


def mean_of(values: np.ndarray) -> Estimate:
    """One value for each independent unit. For a paired difference, give the differences."""
    return _estimate(values.mean(), _deviations(values), len(values))


def unpaired_difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    deviations = _deviations(first) - _deviations(second, seed=1)
    return _estimate(first.mean() - second.mean(), deviations, min(len(first), len(second)))


def crossed_mean(values: np.ndarray) -> Estimate:
    """Of raters by prompts, with NaN where there is no answer. Both are resampled; n counts raters.

    Neither side can be surer than its own means allow, so the interval spans theirs too.
    """
    is_known = ~np.isnan(values)
    values = values[is_known.any(1)][:, is_known.any(0)]
    known, filled = ~np.isnan(values), np.nan_to_num(values)
    mean, (n_raters, n_prompts) = float(np.nanmean(values)), values.shape
    if min(n_raters, n_prompts) < 2:
        return Estimate(mean, None, None, n_raters)
    rows, columns = _weights(n_raters, 0), _weights(n_prompts, 1)
    sums, counts = (((rows @ each) * columns).sum(1) for each in (filled, known))
    ends = list(np.quantile(sums[counts > 0] / counts[counts > 0], [TAIL, 1 - TAIL]))
    for axis in (0, 1):
        ends += _estimate(mean, _deviations(np.nanmean(values, axis)), 2)[1:3]
    return Estimate(mean, float(min(ends)), float(max(ends)), n_raters)


def _estimate(mean: float, deviations: np.ndarray, n: int) -> Estimate:
    if n < 2:
        return Estimate(float(mean), None, None, n)
    low, high = (mean + np.quantile(deviations, [TAIL, 1 - TAIL])).tolist()
    return Estimate(float(mean), low, high, n)


def _deviations(values: np.ndarray, seed: int = 0) -> np.ndarray:
    """Of each draw's mean from the mean, widened."""
    n = len(values)
    widening = stdtrit(n - 1, 1 - TAIL) / Z * math.sqrt(n / (n - 1)) if n > 1 else 0
    return widening * (_weights(n, seed) @ (values - values.mean()).astype(np.float32))


@lru_cache(64)
def _weights(n: int, seed: int) -> np.ndarray:
    """How much of each draw is each of n units."""
    counts = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), N_DRAWS)
    return counts.astype(np.float32) / n
