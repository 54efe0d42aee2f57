import itertools
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import torch
import toy_task
from lakes import rows
from midi_files import unrelated
from tensorboardX.proto.event_pb2 import Event
from toy_task import BRIEF, Killed, ToyTask, at_loss, die

from notelake.catalog.artifacts import register
from notelake.catalog.splits import split
from notelake.catalog.takedown import block
from notelake.features.shard_format import open_shards
from notelake.features.shard_writer import write_shards
from notelake.models.muon import muon_step, orthogonalized
from notelake.support.errors import NotelakeError
from notelake.support.output_folder import claim
from notelake.support.store import Store, store_at
from notelake.training import budget, loop, run
from notelake.training.checkpoints import read_checkpoint, write_checkpoint
from notelake.training.curriculum import Stage, divided, read_curriculum
from notelake.training.optimizer import WEIGHT_DECAY, Optimizer
from notelake.training.run import train
from notelake.training.task import Setup, settings_as

FORK = """
[[stage]]
name = "shared"
share = 2
context = 32

[[stage]]
name = "g"
share = 1
role = "compose"
learning_rate_factor = 0.5
settings = { slope = 2 }

[[stage]]
name = "c"
from = "shared"
share = 1
role = "continue"
context = 64

[[stage]]
name = "g-gold"
from = "g"
share = 1
"""


@pytest.fixture
def toy(monkeypatch, tmp_path):
    """Trains the toy, on "shards" that are named after their tier."""
    monkeypatch.setitem(run.FACTORIES, "toy", toy_task.FACTORY)
    return lambda name, tier="open", **options: train(tier, "toy", tmp_path / name, **options)


@pytest.fixture
def fork(tmp_path):
    (tmp_path / "fork.toml").write_text(FORK)
    return tmp_path / "fork.toml"


@pytest.fixture
def always_saving(monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(budget, "MAX_CHORE_SHARE", np.inf)


def assert_same_weights(one, other, tolerance=0):
    weights = (read_checkpoint(folder).weights for folder in (one, other))
    torch.testing.assert_close(*weights, atol=tolerance, rtol=0)


def table(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]


def curve(folder, tag):
    (path,), points = Path(folder).glob("events.*"), []
    data = path.read_bytes()
    while data:  # a record is its length, a checksum, an event and another checksum
        (size,) = struct.unpack_from("<Q", data)
        event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
        points += [(event.step, v.simple_value) for v in event.summary.value if v.tag == tag]
    return points


def test_a_run_learns_and_leaves_its_curves(toy, monkeypatch):
    monkeypatch.setattr(loop, "VALIDATE_EVERY_S", 0)
    trained = toy("run", steps=200, clock=itertools.count().__next__)
    details, metrics = trained.provenance.details, table(trained.location)
    assert details["validation"] < details["baselines"]["zero"] / 20
    assert len(metrics) == 100 and metrics[-1].items() <= details.items()
    assert 3 < sum(row["validation"] is not None for row in metrics) < 10
    rates = [row["learning_rate"] for row in metrics]
    assert rates[0] < rates[20] == ToyTask.learning_rate > 20 * rates[-1]
    logged = [(row["step"], row["parts"]["size"]) for row in metrics]
    np.testing.assert_allclose(curve(trained.location, "train/size"), logged, rtol=1e-6)
    assert curve(trained.location, "validation/squares")[-1] == (
        200,
        pytest.approx(details["validation"]),
    )
    assert "frozen" not in read_checkpoint(trained.location).weights


def test_minutes_are_counted_on_the_given_clock_but_not_while_compiling(toy):
    trained = toy("run", minutes=0.1, clock=itertools.chain([-600], itertools.count()).__next__)
    details = trained.provenance.details
    assert (details["step"], details["minutes"]) == (7, 0.1)
    assert all(row["learning_rate"] > 0 for row in table(trained.location))


def test_the_optimiser_is_muon_in_the_blocks_and_adamw_elsewhere():
    ours, theirs = (torch.manual_seed(0) and toy_task.Toy(3) for _ in range(2))
    optimizer = Optimizer(ours, list(ours.blocks))
    momenta = {p: torch.zeros_like(p) for p in theirs.blocks.parameters() if p.ndim == 2}
    groups = [
        {"params": [theirs.table.weight], "lr": 0.15},
        {"params": [p for p in theirs.parameters() if p.ndim == 1], "lr": 0.04},
        {"params": [theirs.sometimes.weight, theirs.head.weight], "weight_decay": WEIGHT_DECAY},
    ]
    adamw = torch.optim.AdamW(groups, 0.01, (0.9, 0.98), weight_decay=0)
    for _ in range(3):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            if mine.requires_grad:
                mine.grad = torch.randn_like(mine)
                other.grad = mine.grad.clone()
        assert optimizer.step(0.01)
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        adamw.step()
        for matrix, momentum in momenta.items():
            muon_step(matrix, momentum, 0.01, WEIGHT_DECAY, 21)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    values = torch.linalg.svdvals(
        orthogonalized(torch.randn(2, 60, 20) * torch.tensor([[[1]], [[50]]]))
    )
    assert values.min() > 0.6 and values.max() < 1.2


def test_divergence_and_full_memory_are_told_and_leave_nothing(toy, tmp_path):
    def run_out():
        raise torch.OutOfMemoryError

    with pytest.raises(NotelakeError, match="diverged at step"):
        toy("run", steps=20, learning_rate=1e12)
    with at_loss(2, run_out), pytest.raises(NotelakeError, match="Lower --batch-size"):
        toy("run", steps=20)
    assert not (tmp_path / "run").exists()


def test_only_a_run_is_overwritten(toy, tmp_path):
    claim(store_at(tmp_path / "shards"), {"kind": "epc"}, False)
    (tmp_path / "shards" / "train-000000.tar").touch()
    with pytest.raises(NotelakeError, match="no training run"):
        toy("shards", steps=1, overwrite=True)
    assert (tmp_path / "shards" / "train-000000.tar").exists()


@pytest.mark.parametrize(
    "number, stop", [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_saves_first_and_nothing_is_done_twice(toy, tmp_path, capsys, number, stop):
    whole, handler = toy("whole", steps=6), signal.getsignal(number)
    with at_loss(4, lambda: signal.raise_signal(number)), pytest.raises(stop):
        toy("stopped", steps=6)
    assert signal.getsignal(number) == handler
    assert read_checkpoint(tmp_path / "stopped").provenance.details["step"] == 4
    with at_loss(2 + 3 + 1, die):  # two updates and three validation batches are left
        resumed = toy("stopped", steps=6)
        assert toy("stopped", steps=6) == resumed
    assert_same_weights(whole.location, resumed.location)
    assert curve(whole.location, "train/squares") == curve(resumed.location, "train/squares")
    said = capsys.readouterr().err
    assert f"Resuming {resumed.location} at step 4" in said and "finished already" in said
    with pytest.raises(NotelakeError, match=r"begun with --seed 0\. Only the same command"):
        toy("stopped", steps=6, seed=1)


def test_a_curriculum_that_is_killed_again_and_again_ends_the_same(
    toy, fork, tmp_path, always_saving, monkeypatch
):
    options = {"steps": 12, "accumulate": 2, "curriculum": fork}
    whole, write, dead = toy("whole", **options), Store.write, set()

    def die_before_each_new_write(store, name, data):
        step = (
            (table(store.location) or [{}])[-1].get("step") if store.exists("metrics.jsonl") else 0
        )
        if (moment := (store.location, name, step)) not in dead:
            dead.add(moment)
            die()
        write(store, name, data)

    monkeypatch.setattr(Store, "write", die_before_each_new_write)
    resumed = None
    while not resumed:
        with suppress(Killed):
            resumed = toy("killed", **options)
    assert len(dead) > 40
    for one, other in zip(whole.stages, resumed.stages, strict=True):
        assert_same_weights(one.location, other.location)
        assert curve(one.location, "train/squares") == curve(other.location, "train/squares")
    assert not list(tmp_path.glob("killed/*/resume*"))


def test_stages_fork_inherit_and_are_found_by_role(toy, fork, tmp_path):
    start = toy("start", "research", steps=1)
    trained = toy("run", steps=24, curriculum=fork, init=start.location)
    shared, g, c, gold = (stage.provenance for stage in trained.stages)
    assert [p.parents[-1] for p in (shared, g, c, gold)] == [start.provenance, shared, shared, g]
    assert [p.details["step"] for p in (shared, g, c, gold)] == [9, 5, 5, 5]
    assert gold.license_tier == "research"
    assert c.details["baselines"] == shared.details["baselines"] != g.details["baselines"]
    assert gold.details["baselines"] == g.details["baselines"]
    assert gold.details["learning_rate"] == 2 * g.details["learning_rate"]
    found = [read_checkpoint(trained.location, role) for role in (None, "compose", "continue")]
    assert [each.provenance for each in found] == [shared, gold, c]
    assert [each.model["context"] for each in found] == [32, 32, 64]
    shutil.rmtree(tmp_path / "run" / "c")
    assert read_checkpoint(trained.location, "continue").provenance == shared

    with pytest.raises(NotelakeError, match="the same run"):
        toy("run", steps=4, curriculum=fork, init=trained.location, overwrite=True)
    (tmp_path / "run" / "g" / "notes.txt").write_text("mine")
    again = toy("run", steps=4, curriculum=fork, context=16, overwrite=True)
    assert read_checkpoint(again.location, "continue").model["context"] == 16
    plain = toy("run", steps=1, overwrite=True)
    assert read_checkpoint(plain.location, "compose").provenance == plain.provenance
    assert sorted(path.name for path in tmp_path.glob("run/*/*")) == ["job.json", "notes.txt"]


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("slope = 2", "slop = 2", "Stage g: No setting is called slop"),
        ("slope = 2", "n_blocks = 2", "Stage g: The weights to start from do not fit"),
        ("context = 64", "slope = 2", r"stage 3: A stage has no slope.*\[stage.settings\]"),
        ('from = "g"', 'from = "g-gold"', "no stage before it"),
        ('name = "c"', 'name = "G"', "a name of its own"),
        ('name = "c"', 'name = "../c"', "a name of its own"),
        ("share = 2", "", "needs a share"),
        ("share = 2", "share = 0", "share must be above 0"),
        ("share = 2", "share = nan", "share must be a number"),
        ("context = 64", "context = 6.4", "context must be a whole number"),
        ('"continue"', '"continuing"', "role must be compose or continue"),
        ('"continue"', "continue", "not valid TOML.*line 18"),
        ("[[stage]]", "[[stages]]", "but it has stages"),
    ],
)
def test_a_faulty_curriculum_is_refused_before_any_training(toy, fork, tmp_path, old, new, message):
    fork.write_text(FORK.replace(old, new))
    with pytest.raises(NotelakeError, match=message):
        toy("run", steps=4, curriculum=fork)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_curriculum_as_windows_saves_it_and_in_any_letter_case(fork, encoding):
    clean = read_curriculum(fork)
    shouted = FORK.replace("stage", "Stage").replace('role = "compose"', 'Role = "COMPOSE"')
    shouted = shouted.replace('from = "g"', 'FROM = "G"').replace("slope", "Slope")
    fork.write_text(shouted.replace("_rate_", "-rate-"), encoding, newline="\r\n")
    assert read_curriculum(fork) == clean


def test_a_budget_is_divided_whole():
    stages = [Stage(share=share) for share in (97, 1, 2)]
    assert divided(stages, 5, None) == [(3, None), (1, None), (1, None)]
    assert [minutes for _, minutes in divided(stages, None, 10)] == pytest.approx([9.7, 0.1, 0.2])
    with pytest.raises(NotelakeError, match="at least 3"):
        divided(stages, 2, None)


def test_settings_are_read_as_typed():
    @dataclass
    class Settings:
        share: float = 0.5
        n: int | None = None
        is_on: bool = False
        without: str = ""

    typed = {"share": "1", "n": "1e3", "is_on": "True", "without": "plan"}
    assert settings_as(Settings, typed) == Settings(1.0, 1000, True, "plan")
    for wrong in ({"share": "0,5"}, {"share": True}, {"n": 1.5}, {"is_on": "2"}, {"without": 1}):
        with pytest.raises(NotelakeError, match=f"{next(iter(wrong))} must be"):
            settings_as(Settings, wrong)


def test_fine_tuning_starts_from_half_precision_and_inherits_the_tier(toy, tmp_path):
    start = read_checkpoint(toy("start", "research", steps=20).location)
    halved = {name: weight.astype(np.float16) for name, weight in start.weights.items()}
    write_checkpoint(store_at(tmp_path), replace(start, weights=halved), "half.safetensors")
    tuned = toy("tuned", steps=1, seed=1, init=tmp_path / "half.safetensors")
    assert tuned.provenance.license_tier == "research"
    moved = read_checkpoint(tuned.location).weights["head.weight"] - halved["head.weight"]
    assert 0 < abs(moved).max() < 0.001
    with pytest.raises(NotelakeError, match=r"differ in blocks\.2"):
        toy("other", steps=1, init=tuned.location, settings={"n_blocks": 2})


def test_a_checkpoint_is_never_a_pickle(tmp_path):
    torch.save({"a": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(NotelakeError, match="no checkpoint"):
        read_checkpoint(tmp_path)


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory, example_build):
    folder = tmp_path_factory.mktemp("ranks")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    script = Path(toy_task.__file__).with_name("toy_ranks.py")
    said = subprocess.check_output(
        [sys.executable, *launch.split(), script, folder, example_build / "shards"],
        cwd=folder.parent,
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)},
        timeout=300,
    )
    assert said.count(b"Trained toy for 8 steps") == 1
    return folder


@pytest.mark.parametrize("parallel", ["ddp", "fsdp"])
def test_two_ranks_equal_one_with_the_same_batches_and_resume_exactly(two_ranks, toy, parallel):
    alone = toy("alone", steps=8, accumulate=4).location
    assert_same_weights(alone, two_ranks / parallel, tolerance=1e-4)
    ours, theirs = (
        [*(row["train"] for row in logged), logged[-1]["validation"]]
        for logged in map(table, (alone, two_ranks / parallel))
    )
    assert ours == pytest.approx(theirs, rel=1e-3)
    assert_same_weights(two_ranks / parallel, two_ranks / f"{parallel}-broken")
    assert len(curve(two_ranks / parallel, "train/squares")) == 8


def test_ranks_agree_on_a_signal_the_time_and_a_refusal(two_ranks):
    said = [json.loads((two_ranks / f"rank-{rank}.json").read_text()) for rank in range(2)]
    assert said == [[128 + signal.SIGTERM] * 2 + [5, "refused"]] * 2


def test_two_ranks_train_cadence_from_a_single_shard(two_ranks, example_build, tmp_path):
    assert len(list((example_build / "shards").glob("train-*.tar"))) == 1
    alone = train(example_build / "shards", "cadence-tiny", tmp_path / "run", accumulate=2, **BRIEF)
    ours, theirs = table(alone.location)[-1], table(two_ranks / "cadence")[-1]
    for key in ("train", "validation"):
        assert ours[key] == pytest.approx(theirs[key], rel=1e-3)


def test_cadence_learns_and_records_its_origin(example_run, example_build):
    details = example_run.provenance.details
    assert details["validation"] < details["baselines"]["unigram"]
    stored = read_checkpoint(example_run.location).provenance
    assert stored.parents == [open_shards(example_build / "shards").provenance]
    assert (stored.license_tier, "non-commercial" in stored.obligations) == ("research", True)
    seen = f"SELECT piece_id FROM lineage WHERE artifact_id = '{stored.artifact_id}' ORDER BY 1"
    in_train = "SELECT piece_id FROM splits WHERE part = 'train' ORDER BY 1"
    assert rows(example_build / "lake", seen) == rows(example_build / "lake", in_train)


def test_a_takedown_finds_a_stopped_run_and_its_shards_are_refused_unless_the_lake_is_away(
    add, lake, example_build, tmp_path, monkeypatch
):
    add(unrelated(8), license="CC0-1.0", rights="cleared")
    split(lake)
    shards = write_shards(lake, out=tmp_path / "shards").location
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(loop.Run, "_add_row", lambda *_: signal.raise_signal(signal.SIGTERM))
        train(shards, "cadence-tiny", tmp_path / "stopped", **BRIEF | {"steps": 3})
    assert (
        str(tmp_path / "stopped") in block(lake, "3.mid", "asked to").affected["name"].to_pylist()
    )
    with pytest.raises(NotelakeError, match=r"blocked since \(1 of its pieces"):
        train(shards, "cadence-tiny", tmp_path / "run", **BRIEF)
    assert not (tmp_path / "run").exists()

    away = lake.rename(tmp_path / "away")
    trained = train(shards, "cadence-tiny", tmp_path / "run", **BRIEF)
    assert (trained.is_registered, trained.provenance.license_tier) == (False, "open")
    with pytest.raises(NotelakeError, match="comes from another lake"):
        register(example_build / "lake", tmp_path / "run")
    register(away, tmp_path / "run")
    assert rows(away, "SELECT kind FROM artifacts ORDER BY 1") == [("checkpoint",)] * 2 + [
        ("shards",)
    ]


def test_the_shipped_curriculum_suits_cadence(example_build):
    stages = read_curriculum("cadence")
    assert [stage.role for stage in stages] == [None, None, *["compose", "continue"] * 2]
    for stage in stages:
        setup = Setup(
            str(example_build / "shards"), "cadence-tiny", 1, stage.context, 0, stage.settings
        )
        assert run.task_of(setup).batch(0)
