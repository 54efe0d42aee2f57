"""CADENCE's loader and losses."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from midi_files import piano, write_folder
from small_cadence import batch_of, waltz

from notelake.features.analysis.plan_contract import COLUMN, Plan
from notelake.features.analysis.prompts import prompt_plan
from notelake.features.build import build
from notelake.features.epc import contract as epc
from notelake.features.epc.decoder import decode
from notelake.features.epc.encoder import encode
from notelake.features.epc.performance import KEY, ONSET, RELEASED, performance_of, piece_of
from notelake.features.shard_format import open_shards
from notelake.inference.measures.obedience import obedience
from notelake.inference.piano.files import compose_midi
from notelake.inference.piano.wishes import Wishes
from notelake.models.sizes import PRESETS
from notelake.support.errors import NotelakeError
from notelake.training import cadence
from notelake.training.baselines import bits_per_note
from notelake.training.checkpoints import read_checkpoint
from notelake.training.crops import Mix, crops_of
from notelake.training.run import task_of, train
from notelake.training.task import Setup

PLAIN = Mix(join_share=0, edge_share=0, reconstruction_share=0)


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    home = tmp_path_factory.mktemp("planned")
    source = write_folder(home / "waltzes", {"a.mid": waltz(60)})
    build(home / "lake", source, out=home / "shards", analyze=True)
    return open_shards(home / "shards")


def drawn(shards, mix, n=40, n_steps=128):
    crops = crops_of(shards, "train", n_steps, mix)
    return [crops.draw(0, number) for number in range(n)]


def test_crops_are_grammatical_and_come_in_their_shares(example_build):
    mix = Mix(join_share=0.5, edge_share=0.3, max_stretch=2, max_semitones=24)
    crops = [crop.tokens for crop in drawn(open_shards(example_build / "shards"), mix, 200, 100)]
    assert all(len(decode(crop).notes) for crop in crops)
    assert 75 < sum(epc.BOUNDARY in crop[1:, epc.KIND] for crop in crops) < 125
    assert sum(crop[0, epc.KIND] == epc.START for crop in crops) > 15
    assert sum(crop[-1, epc.KIND] == epc.END for crop in crops) > 15
    assert all(21 <= key <= 108 for crop in crops for key in decode(crop).notes[:, KEY])


def test_a_plan_is_transposed_and_stretched_with_its_notes(shards):
    crops = drawn(shards, PLAIN)
    assert len({crop.plan.values[0, COLUMN["key"]] for crop in crops}) > 8
    assert len({crop.plan.values[5, COLUMN["tempo"]] for crop in crops}) > 6
    for crop in crops:
        piece, first = piece_of(decode(crop.tokens)), np.argmax(crop.lines >= 0)
        bars = slice(first, first + 5)
        plan = Plan(*(each[bars] for each in crop.plan))
        found = obedience(piece, plan, crop.lines[first : first + 6] / 250)
        assert (
            found.chord_tone_share == 1 and found.register_error < 1 and found.density_error < 0.2
        )


def test_quality_weights_choose_the_pieces(shards):
    tier = shards.index["quality_tier"][0].as_py()
    with pytest.raises(NotelakeError, match="weight above 0"):
        drawn(shards, replace(PLAIN, **{f"{tier}_weight": 0}))
    weights = crops_of(shards, "train", 64, replace(PLAIN, **{f"{tier}_weight": 0.25}))
    assert weights.cumulative_weights[-1] == 0.25 * shards.index["n_steps"][0].as_py()


def test_a_prompts_plan_does_not_change_with_what_follows():
    played, cut = performance_of(waltz()), 4010
    notes = played.notes.copy()
    notes[notes[:, RELEASED] > cut, RELEASED] += 300
    notes[notes[:, ONSET] >= cut, KEY] += 1
    other = played._replace(notes=notes, pedals=played.pedals[played.pedals[:, 0] < cut])
    (plan, starts), (same, same_starts) = (prompt_plan(each, cut, 90) for each in (played, other))
    assert len(starts) > 3 and np.array_equal(starts, same_starts) and np.array_equal(plan, same)


def test_in_training_a_prompt_has_only_that_plan_and_the_join_weighs_more(shards):
    mix = Mix(join_share=1, edge_share=0, max_semitones=0, max_stretch=1, join_weight=3)
    crop, arrays = drawn(shards, mix, 1, 256)[0], shards.arrays(0)
    n_heard = len(arrays["prompt_plan"]) - 1
    assert crop.n_heard_bars == n_heard > 0
    assert np.array_equal(crop.plan.values[:n_heard], arrays["prompt_plan"][:-1])
    batch, join = (
        batch_of([crop], 1024, join_weight=3),
        np.flatnonzero(crop.tokens[:, 0] == epc.BOUNDARY)[-1],
    )
    assert crop.lines[n_heard] <= epc.clocks_of(crop.tokens)[join] < crop.lines[n_heard + 1]
    assert batch["emphasis"][0, [join - 5, join + 20, join + 100]].tolist() == [1, 3, 1]
    is_asked = batch["confidences"][0].any(-1).numpy()
    assert is_asked.argmax() == min(n_heard, 32)


def test_a_hidden_plan_keeps_only_its_timing_and_unsure_labels_are_masked(shards):
    crop = drawn(shards, PLAIN, 1)[0]
    unsure = crop._replace(plan=Plan(crop.plan.values, crop.plan.confidences // 8))
    told, hidden, doubted = (
        batch_of([each], 128)["bars"][1]
        for each in (crop, crop._replace(is_plan_hidden=True), unsure)
    )
    names = [COLUMN[name] for name in ("tempo", "density", "root_1")]
    assert [(bar[names] > 0).tolist() for bar in (told, hidden, doubted)] == [
        [True, True, True],
        [True, False, False],
        [True, True, False],
    ]


def test_crops_come_from_the_seed_and_number_alone_in_any_process(shards):
    code = (
        "from notelake.features.shard_format import open_shards as o\n"
        "from notelake.training.crops import *\n"
        f"print(crops_of(o({shards.store.location!r}), 'train', 128, Mix()).draw(0, 7).tokens.tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == str(drawn(shards, Mix(), 8)[7].tokens.tolist())


def test_every_loss_falls_in_training(shards, tmp_path):
    def losses(init):
        task = task_of(Setup(shards.store.location, "cadence-tiny", 4, 256, 1, init=init))
        loss = task.loss(task.model, task.batch(0))
        return np.array([part.item() for part in (loss.total, *loss.parts.values())])

    options = {"context": 256, "batch_size": 1, "settings": {"pointer_weight": 3}}
    train(shards.store.location, "cadence-tiny", tmp_path / "run", 24, **options)
    ratios = losses(read_checkpoint(tmp_path / "run")) / losses(None)
    assert len(ratios) == 4 and ratios.max() < 0.9, ratios


@pytest.mark.parametrize("without", ["plan", "retrieval", "recurrence"])
def test_an_ablation_trains_and_plays(shards, tmp_path, without):
    options = {"steps": 1, "context": 64, "batch_size": 1, "settings": {"without": without}}
    train(shards.store.location, "cadence-tiny", tmp_path / "run", **options)
    assert len(compose_midi(tmp_path / "a.mid", 4, tmp_path / "run").takes[0].piece.notes.pitch)
    if without == "plan":
        with pytest.raises(NotelakeError, match="without plans"):
            compose_midi(tmp_path / "b.mid", 4, tmp_path / "run", wishes=Wishes(key="C"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "cadence-13m"}, "Choose from"),
        ({"context": 8}, "--context"),
        ({"batch_size": 10**6}, "use --accumulate"),
        ({"settings": {"join_share": 2}}, "join_share cannot be 2"),
        ({"settings": {"dropout": 1}}, "dropout must be below 1"),
        ({"settings": {"without": "luck"}}, "without must be"),
    ],
)
def test_refusals(shards, change, message):
    with pytest.raises(NotelakeError, match=message):
        cadence.CadenceTask(replace(Setup(shards.store.location, "cadence-tiny"), **change))


def test_the_usual_batch_on_a_gpu_shrinks_with_the_model(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    card = SimpleNamespace(total_memory=80e9)
    monkeypatch.setattr("torch.cuda.get_device_properties", lambda device: card)
    small, large = (cadence.usual_batch_steps(PRESETS[f"cadence-{n}m"]) for n in (12, 748))
    assert small == cadence.GPU_BATCH_STEPS and 4096 <= large < 8192


def test_dropout_acts_on_both_networks_in_training_alone(shards):
    setup = Setup(shards.store.location, "cadence-tiny", 1, 64, settings={"dropout": 0.5})
    task = cadence.CadenceTask(setup)
    for parameter in task.model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    for is_training in (True, False):
        a, b = (task.loss(task.model.train(is_training), task.batch(0)) for _ in range(2))
        assert (a.total != b.total, a.parts["plan"] != b.parts["plan"]) == (is_training,) * 2


def test_the_bigram_learns_what_the_unigram_cannot():
    trill = encode(performance_of(piano([(200 * i, 100, 60 + i % 2, 64) for i in range(5000)])))
    bits = bits_per_note([trill], [trill[:101]])
    assert bits["unigram"] - bits["bigram"] == pytest.approx(1, abs=0.2)
    assert bits["bigram"] < 0.5
