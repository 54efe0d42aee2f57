import numpy as np
import pytest
import torch
from lakes import rows
from midi_files import piano, write_folder

from notelake.features.epc import contract as epc
from notelake.features.epc.decoder import decode
from notelake.features.epc.encoder import encode
from notelake.features.epc.performance import performance_of
from notelake.inference import sampler
from notelake.inference.continuation import continue_midi, load_renderer
from notelake.inference.sampler import Sampling, extend
from notelake.music.midi_reader import read_midi
from notelake.support.errors import NotelakeError
from notelake.training.cadence import collate, new_renderer
from notelake.training.checkpoints import read_checkpoint

SCALE = [(200 * i, 160, 60 + i % 12, 64) for i in range(150)]
HELD = piano([*SCALE, (28_000, 5000, 40, 90)], [(27_000, 64, 101), (31_000, 64, 0)])


def prompt(piece=HELD):
    return encode(performance_of(piece), 6500, 7250, stop_at_cut=True)


@pytest.mark.parametrize("seed", range(12))
def test_even_an_untrained_model_keeps_the_grammar_and_strands_nothing(seed):
    torch.manual_seed(seed)
    tokens = extend(new_renderer("cadence-tiny"), prompt(), 10_000, Sampling(1.0, 1.0, seed))
    pedals = decode(tokens).pedals
    assert tokens[-1, epc.KIND] == epc.END
    assert np.array_equal(tokens[: len(prompt())], prompt())
    assert all(pedals[pedals[:, 1] == pedal][-1, 2] == 0 for pedal in set(pedals[:, 1]))


def test_the_sampler_draws_from_the_distribution_that_was_trained(example_run, monkeypatch):
    renderer, drawn = load_renderer(read_checkpoint(example_run.location)), []
    logits_of, put = renderer.logits, sampler.Draft.put
    latest = {}

    def remember(field, *arguments):
        latest[field] = logits_of(field, *arguments)
        return latest[field]

    def record(draft, row, field, value):
        if field in latest:
            drawn.append((row, field, -latest.pop(field).log_softmax(-1)[value].item()))
        put(draft, row, field, value)

    with monkeypatch.context() as patch:
        patch.setattr(renderer, "logits", remember)
        patch.setattr(sampler.Draft, "put", record)
        batch = collate([extend(renderer, prompt(), 1000, Sampling())])
    losses = renderer(batch["records"], batch["targets"])[0]
    assert len(drawn) > 50
    for row, field, loss in drawn:
        assert losses[row + epc.FIELD_DELAYS[field] - 1, field].item() == pytest.approx(
            loss, abs=1e-3
        )


def test_a_continuation_keeps_the_prompt_and_sees_nothing_after_it(example_run, tmp_path):
    other_future = piano(
        [*SCALE[:145], (28_000, 1500, 40, 90), (29_100, 9, 99, 9)], [(27_000, 64, 101)]
    )
    write_folder(tmp_path, {"a.mid": HELD, "b.mid": other_future})

    def play(name, seed):
        continue_midi(
            tmp_path / name, 29, tmp_path / "out.mid", example_run.location, 4, Sampling(seed=seed)
        )
        return (tmp_path / "out.mid").read_bytes()

    data = play("a.mid", 1)
    assert play("a.mid", 2) != data == play("b.mid", 1)
    piece = read_midi(data)
    onset, duration, pitch, *_ = piece.notes
    is_old = onset < 29_000_000
    assert sorted(zip(onset[is_old] // 1000, pitch[is_old], strict=True)) == sorted(
        [(t, p) for t, _, p, _ in SCALE[:145]] + [(28_000, 40)]
    )
    assert duration[is_old & (pitch == 40)] >= 1_000_000
    assert (~is_old).sum() > 3 and piece.seconds >= 32 and not piece.repairs
    assert (piece.pedals.value[0], piece.pedals.value[-1]) == (101, 0)


def test_a_generation_traces_back_to_its_prompt_and_training_pieces(
    example_run, example_build, tmp_path
):
    known = example_build / "synthetic_tunes" / "Sakura 1.mid"
    write_folder(tmp_path, {"mine.mid": HELD})
    tiers = [
        continue_midi(source, 5, tmp_path / out, example_run.location, 1).provenance.license_tier
        for source, out in (
            (known, "a.mid"),
            (tmp_path / "a.mid", "b.mid"),
            (tmp_path / "mine.mid", "c.mid"),
        )
    ]
    assert tiers == ["research", "research", "unknown"]
    lineage = f"FROM lineage JOIN files USING (piece_id) WHERE location = '{tmp_path / 'b.mid'}'"
    assert rows(example_build / "lake", f"SELECT path {lineage} AND part = 'prompt'") == [
        ("Sakura 1.mid",)
    ]
    assert len(rows(example_build / "lake", f"SELECT path {lineage} AND part = 'train'")) > 30


@pytest.mark.parametrize("at", [0, None])
def test_from_the_very_start_or_end(example_run, tmp_path, at):
    write_folder(tmp_path, {"a.mid": HELD})
    made = continue_midi(tmp_path / "a.mid", at, tmp_path / "out.mid", example_run.location, 3)
    assert made.n_prompt_notes == (0 if at == 0 else 151) < len(made.piece.notes.pitch)


@pytest.mark.parametrize(
    ("at", "out", "message"),
    [(99, "b.mid", "ends at 33.0 s"), (-1, "b.mid", "cannot be -1"), (5, "a.mid", "is the input")],
)
def test_refusals(example_run, tmp_path, at, out, message):
    write_folder(tmp_path, {"a.mid": HELD})
    with pytest.raises(NotelakeError, match=message):
        continue_midi(tmp_path / "a.mid", at, tmp_path / out, example_run.location)
    assert [path.name for path in tmp_path.iterdir()] == ["a.mid"]
