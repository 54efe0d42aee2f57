import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from lakes import rows
from midi_files import piano, unrelated

from notelake.catalog.artifacts import register
from notelake.catalog.splits import split
from notelake.features.epc import contract as epc
from notelake.features.epc.decoder import decode
from notelake.features.epc.encoder import encode
from notelake.features.epc.performance import performance_of
from notelake.features.shard_format import open_shards
from notelake.features.shard_writer import write_shards
from notelake.support.errors import NotelakeError
from notelake.training import cadence, loop
from notelake.training.baselines import bits_per_note
from notelake.training.checkpoints import read_checkpoint
from notelake.training.crops import QUALITY_WEIGHTS, crops_of
from notelake.training.run import train

QUICK = {"steps": 6, "batch_size": 2, "context": 64}


@pytest.fixture
def quick_validation(monkeypatch):
    monkeypatch.setattr(cadence, "N_FINAL_CROPS", 4)


@pytest.fixture
def shards(add, lake, quick_validation):
    add(unrelated(8), license="CC0-1.0", rights="cleared")
    split(lake)
    return Path(write_shards(lake).location)


def example_crops(example_build):
    return crops_of(open_shards(example_build / "shards"), "train", 100, QUALITY_WEIGHTS, 0.5)


def test_training_learns_and_records_its_origin(example_run, example_build):
    details = example_run.provenance.details
    assert details["validation"] < details["baselines"]["unigram"]
    stored = read_checkpoint(example_run.location).provenance
    assert stored.parents == [open_shards(example_build / "shards").provenance]
    assert (stored.license_tier, "non-commercial" in stored.obligations) == ("research", True)
    seen = f"SELECT piece_id FROM lineage WHERE artifact_id = '{stored.artifact_id}' ORDER BY 1"
    in_train = "SELECT piece_id FROM splits WHERE part = 'train' ORDER BY 1"
    assert rows(example_build / "lake", seen) == rows(example_build / "lake", in_train)


def test_the_bigram_learns_what_the_unigram_cannot():
    trill = encode(performance_of(piano([(200 * i, 100, 60 + i % 2, 64) for i in range(5000)])))
    bits = bits_per_note([trill], [trill[:101]])
    assert bits["unigram"] - bits["bigram"] == pytest.approx(1, abs=0.2)
    assert bits["bigram"] < 0.5


def test_crops_are_grammatical_and_about_half_have_a_join(example_build):
    crops = [example_crops(example_build).draw(0, number) for number in range(100)]
    assert all(len(decode(crop).notes) for crop in crops)
    assert 30 < sum(epc.BOUNDARY in crop[1:, epc.KIND] for crop in crops) < 70
    assert any(crop[0, epc.KIND] == epc.START for crop in crops)
    assert any(crop[-1, epc.KIND] == epc.END for crop in crops)


def test_any_number_of_ranks_get_equal_work_from_a_single_shard(example_build):
    assert len(list((example_build / "shards").glob("train-*.tar"))) == 1
    ranks = [
        [example_crops(example_build).draw(0, n).tobytes() for n in range(r, 40, 8)]
        for r in range(8)
    ]
    assert [len(crops) for crops in ranks] == [5] * 8
    assert len({crop for crops in ranks for crop in crops}) > 30


def test_the_order_comes_from_the_seed_and_step_alone_in_any_process(example_build):
    code = (
        "import sys; from notelake.training.crops import *\n"
        "from notelake.features.shard_format import open_shards\n"
        "crops = crops_of(open_shards(sys.argv[1]), 'train', 100, QUALITY_WEIGHTS, 0.5)\n"
        "print(crops.draw(3, 12345).tolist())"
    )
    arguments = [sys.executable, "-c", code, example_build / "shards"]
    there = subprocess.check_output(arguments, env=os.environ | {"PYTHONHASHSEED": "9"})
    crops = example_crops(example_build)
    assert json.loads(there) == crops.draw(3, 12345).tolist() != crops.draw(4, 12345).tolist()
    n_pieces = len(crops.rows)  # a second pass over the data does not repeat the first
    assert (
        sum(np.array_equal(crops.draw(3, n), crops.draw(3, n + n_pieces)) for n in range(n_pieces))
        < 3
    )


def test_a_stopped_run_resumes_to_the_same_weights(shards, tmp_path, monkeypatch):
    train(shards, "cadence-tiny", tmp_path / "whole", **QUICK)
    batch, steps = cadence.RendererTask.batch, []

    def stop_once(task, step):
        steps.append(step)
        if steps == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return batch(task, step)

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(cadence.RendererTask, "batch", stop_once)
    with pytest.raises(KeyboardInterrupt):
        train(shards, "cadence-tiny", tmp_path / "stopped", **QUICK)
    for _ in range(2):  # the second time there is nothing left to do
        train(shards, "cadence-tiny", tmp_path / "stopped", **QUICK)
    assert steps == [0, 1, 2, 3, 3, 4, 5]
    weights = (read_checkpoint(tmp_path / name).weights for name in ("whole", "stopped"))
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    with pytest.raises(NotelakeError, match=r"other settings or inputs \(seed\)"):
        train(shards, "cadence-tiny", tmp_path / "stopped", seed=1, **QUICK)


def test_training_runs_without_the_lake_and_is_registered_later(
    shards, lake, example_build, tmp_path
):
    copy, away = shutil.copytree(shards, tmp_path / "copy"), lake.rename(tmp_path / "away")
    trained = train(copy, "cadence-tiny", tmp_path / "run", **QUICK)
    assert (trained.is_registered, trained.provenance.license_tier) == (False, "open")
    with pytest.raises(NotelakeError, match="comes from another lake"):
        register(example_build / "lake", tmp_path / "run")
    register(away, tmp_path / "run")
    assert rows(away, "SELECT kind FROM artifacts ORDER BY 1") == [("checkpoint",), ("shards",)]


def test_fine_tuning_inherits_the_more_restricted_tier(shards, example_run, tmp_path):
    tuned = train(shards, "cadence-tiny", tmp_path / "run", init=example_run.location, **QUICK)
    assert tuned.provenance.license_tier == "research"
    before, after = (read_checkpoint(run.location).weights for run in (example_run, tuned))
    assert 0 < (before["blend.weight"] - after["blend.weight"]).abs().max() < 0.03


def test_minutes_bound_a_run(shards, tmp_path):
    details = train(
        shards, "cadence-tiny", tmp_path / "run", minutes=0.002, context=64
    ).provenance.details
    assert (
        details["step"] >= 1
        and details["minutes"] >= 0.002
        and math.isfinite(details["validation"])
    )


def test_a_pickle_is_never_loaded(tmp_path):
    torch.save({"a": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(NotelakeError, match="no checkpoint"):
        read_checkpoint(tmp_path)
