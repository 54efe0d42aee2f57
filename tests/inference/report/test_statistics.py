from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from notelake.inference.batch.catalogue import MEASURES
from notelake.inference.batch.folder import Batch, Sample, System
from notelake.inference.report.comparison import comparisons
from notelake.inference.report.ranking import concerns
from notelake.inference.report.statistics import crossed_mean, mean_of, unpaired_difference


def coverage(estimate, n_runs=300):
    chance = np.random.default_rng(0)
    return np.mean([e.low <= 0 <= e.high for e in (estimate(chance) for _ in range(n_runs))])


@pytest.mark.parametrize("n", [3, 8, 40])
def test_intervals_hold_the_truth_nineteen_times_in_twenty(n):
    assert 0.91 < coverage(lambda c: mean_of(c.normal(size=n))) < 0.985
    assert coverage(lambda c: unpaired_difference(c.normal(size=n), c.normal(size=9))) > 0.91


@pytest.mark.parametrize("spreads", [(1, 0, 0.3), (0, 1, 0.3), (1, 1, 1)])
def test_so_do_those_over_raters_and_prompts(spreads):
    def estimate(c):
        parts = (c.normal(size=shape) for shape in ((6, 1), (1, 8), (6, 8)))
        return crossed_mean(sum(s * part for s, part in zip(spreads, parts, strict=True)))

    assert 0.89 < coverage(estimate, 200) < 0.995


def batch_of(values, name="density", task="continue"):
    """From {system: [(item, value)]}."""
    samples = [
        Sample(f"{system}{i}", system, task, str(item), "", measures={name: value})
        for system, own in values.items()
        for i, (item, value) in enumerate(own)
    ]
    systems = [System(system, system, "open") for system in values]
    return Batch(Path(), "", "", systems, samples, [MEASURES[name]])


def row_of(values, **options):
    return comparisons(batch_of(values, **options))[0]["cuts"][""]["rows"]["density"]


def test_seeds_of_one_prompt_count_once():
    once = list(enumerate([1.0, 2, 4, 8, 9]))
    assert row_of({"a": once * 20})["means"] == row_of({"a": once})["means"]


def test_pairing_finds_a_small_steady_difference_on_the_shared_prompts():
    first = [(i, 10.0 * i) for i in range(8)]
    second = [(i, 10.0 * i + 1 + i % 2 / 10) for i in range(8)]
    mean, low, high, n, is_paired = row_of({"a": [*first, (9, 500)], "b": second})["differences"][
        "0 1"
    ]
    assert (mean, n, is_paired) == (pytest.approx(-1.05), 8, True) and -1.2 < low < high < -0.9
    apart = [(i + 100, value) for i, value in second]
    _, low, high, _, is_paired = row_of({"a": first, "b": apart})["differences"]["0 1"]
    assert low < 0 < high and not is_paired


def test_compositions_of_one_length_are_resampled_singly():
    estimate = row_of({"a": [("16 bars", value) for value in (1.0, 2, 3, 4)]}, task="compose")
    assert estimate["means"][0].n == 4 and estimate["means"][0].low < 2.5


def test_one_value_has_no_interval_and_nan_is_no_value():
    assert row_of({"a": [(0, 3.0), (1, float("nan"))]})["means"][0] == (3, None, None, 1)


def test_concern_follows_the_sense_of_a_measure():
    values = {"human": list(enumerate([4.0, 5, 6])), "a": list(enumerate([1.0, 5, 12]))}
    batch = batch_of(values)
    for better, worst in (("human", "2"), ("higher", "0"), ("lower", "2")):
        found = concerns(replace(batch, measures=[replace(MEASURES["density"], better=better)]))
        assert max("012", key=lambda i: found[f"a{i}"].score) == worst
        assert found["a1"].score == 0 and found[f"a{worst}"].weaknesses == ["density"]
