"""Systems side by side: each measure's mean and interval, and every difference between two."""

import math
from collections import Counter, defaultdict
from itertools import combinations
from typing import Any

import numpy as np

from ..batch.catalogue import COMPOSE, TASKS, Measure
from ..batch.folder import CUTS, Batch, Sample
from .statistics import mean_of, unpaired_difference

MIN_PLANS = 5  # fewer requests to compose are fixed conditions, and no sample of possible ones

Units = dict[str, float]  # a system's mean for each prompt, or else its value for each sample


def comparisons(batch: Batch) -> list[dict[str, Any]]:
    """One for each task. Systems are named by their places in `batch.systems`."""
    by_task = {task: [s for s in batch.samples if s.task == task] for task in TASKS}
    return [_comparison(batch, task, samples) for task, samples in by_task.items() if samples]


def measured(sample: Sample) -> dict[str, float]:
    return {name: value for name, value in sample.measures.items() if math.isfinite(value)}


def _comparison(batch: Batch, task: str, samples: list[Sample]) -> dict[str, Any]:
    places = {system.name: i for i, system in enumerate(batch.systems)}
    reasons: dict[str, dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for sample in samples:
        for name, reason in sample.not_measured.items():
            reasons[name][places[sample.system]][reason] += 1
    names = {name for sample in samples for name in sample.measures} | set(reasons)
    measures = [measure for measure in batch.measures if measure.name in names]
    by_cut = {cut: [s for s in samples if s.cut == cut] for cut in CUTS}
    parts = {"": samples} | {cut: own for cut, own in by_cut.items() if 0 < len(own) < len(samples)}
    return {
        "task": task,
        "systems": sorted({places[sample.system] for sample in samples}),
        "measures": [measure.name for measure in measures],
        "reasons": reasons,
        "cuts": {cut: _table(task, own, measures, places) for cut, own in parts.items()},
    }


def _table(
    task: str, samples: list[Sample], measures: list[Measure], places: dict[str, int]
) -> dict[str, Any]:
    by_prompt = len({sample.item for sample in samples}) >= (MIN_PLANS if task == COMPOSE else 2)
    values = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for sample in samples:
        unit = sample.item if by_prompt else sample.id
        for name, value in measured(sample).items():
            values[name][places[sample.system]][unit].append(value)
    rows = {}
    for measure in measures:
        systems = {
            place: {unit: sum(own) / len(own) for unit, own in units.items()}
            for place, units in sorted(values[measure.name].items())
        }
        rows[measure.name] = _row(measure, systems)
    return {"unit": "prompt" if by_prompt else "sample", "rows": rows}


def _row(measure: Measure, systems: dict[int, Units]) -> dict[str, Any]:
    every = [value for units in systems.values() for value in units.values()]
    least = 0 if measure.unit and min(every, default=0) >= 0 else -math.inf
    most = max([1, *every]) if measure.unit == "share" else math.inf
    return {
        "means": {
            place: mean_of(np.array(list(units.values()))).within(least, most)
            for place, units in systems.items()
        },
        "differences": {
            f"{a} {b}": _difference(systems[a], systems[b]) for a, b in combinations(systems, 2)
        },
    }


def _difference(first: Units, second: Units) -> tuple[Any, ...]:
    """An estimate, and whether it is paired: then it rests on the shared prompts alone."""
    if len(shared := sorted(first.keys() & second.keys())) >= 2:
        return *mean_of(np.array([first[unit] - second[unit] for unit in shared])), True
    return *unpaired_difference(*(np.array([*units.values()]) for units in (first, second))), False
