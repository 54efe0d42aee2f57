"""Which samples to hear first: those that stray furthest in the wrong direction."""

from typing import NamedTuple

import numpy as np

from ..batch.catalogue import TASKS, Measure
from ..batch.folder import HUMAN, Batch
from .comparison import measured

MIN_HUMANS = 3
MOST_SPREADS = 4.0  # so that one wild measure does not decide the order
NOTABLE_SPREADS, N_WEAKNESSES = 1.5, 2


class Concern(NamedTuple):
    score: float  # the root mean square of its faults, in standard deviations
    weaknesses: list[str]  # the measures with the largest


def concerns(batch: Batch) -> dict[str, Concern]:
    """By sample id, for those that have any measure of their music."""
    judged = [m for m in batch.measures if m.better != "neither" and m.group != "Time"]
    found = {}
    for task in TASKS:
        samples = [sample for sample in batch.samples if sample.task == task]
        is_human = np.array([sample.system == HUMAN for sample in samples], bool)
        rows = [[own.get(m.name, np.nan) for m in judged] for own in map(measured, samples)]
        faults = np.array(rows, float).reshape(len(samples), len(judged))
        for measure, column in zip(judged, faults.T, strict=True):
            column[:] = _faults(measure, column, is_human)
        for sample, own in zip(samples, faults, strict=True):
            if not np.isnan(own).all():
                worst = [i for i in np.argsort(-own)[:N_WEAKNESSES] if own[i] >= NOTABLE_SPREADS]
                score = float(np.sqrt(np.nanmean(own**2)))
                found[sample.id] = Concern(score, [judged[i].name for i in worst])
    return found


def _faults(measure: Measure, values: np.ndarray, is_human: np.ndarray) -> np.ndarray:
    """How far each value lies on the wrong side of the humans, or of all if humans are few."""
    is_known = ~np.isnan(values)
    if not is_known.any():
        return values
    humans = values[is_known & is_human]
    usual = humans if len(humans) >= MIN_HUMANS else values[is_known]
    spread = max(usual.std(), values[is_known].std() / 2) or 1.0
    above = (values - np.median(usual)) / spread
    wrong = {"higher": -above, "lower": above, "human": np.abs(above)}[measure.better]
    return np.clip(wrong, 0, MOST_SPREADS)
