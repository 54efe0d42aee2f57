"""The accompanist's network, loss and sampler, and its training in both presets."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from accompanists import roadmap, save_stable_audio, window_of
from midi_files import write_folder
from songs import TWINKLE, song_of

from notelake.catalog.splits import split
from notelake.features.sag.conditions import FRAME_S, conditions
from notelake.features.sag.frames import READERS, frames_of, n_channels
from notelake.features.sag.network import SmallAccompanist
from notelake.features.shard_writer import write_shards
from notelake.inference.render_stems import render_stems
from notelake.inference.song.sag.loading import in_torch, load_player
from notelake.inference.song.sag.long_form import accompany, audio_of
from notelake.ingest.run import ingest
from notelake.models.sag.config import RECIPES, SagConfig, Sampling, Size
from notelake.models.sag.diffusion import given_of, guided
from notelake.models.sag.network import Accompanist
from notelake.models.sag.sampling import guidance_of, sample
from notelake.models.sag.terms import numbered, term_ids, vocabulary_of
from notelake.music.song_midi import piece_of
from notelake.support.errors import NotelakeError
from notelake.training.checkpoints import read_checkpoint
from notelake.training.run import task_of, train
from notelake.training.sag_crops import reference_frames
from notelake.training.task import Setup

TINY = {"width": 32, "n_blocks": 1, "n_heads": 2, "hidden": 32, "text_width": 16}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A tiny Stable Audio Open, and an excerpt's shards in its codec and in ours."""
    home = tmp_path_factory.mktemp("sag")
    tunes = write_folder(home / "tunes", {"a.mid": piece_of(song_of(TWINKLE, tempo=280.0))})
    ingest(home / "lake", tunes, license="CC-BY-4.0", rights="cleared")
    render_stems(home / "lake", styles=["only piano"], excerpt_s=5)
    split(home / "lake", ratios=[1, 0, 0])
    write_shards(home / "lake", out=home / "mel", kind="sag")
    write_shards(
        home / "lake", out=home / "sao", kind="sag", codec=str(save_stable_audio(home / "backbone"))
    )
    return home


def adapted(home, awake=False):
    torch.manual_seed(0)
    config = SagConfig(2, {"chords": (12, 4), "reference": (3, 4)}, backbone=str(home / "backbone"))
    network = Accompanist(config).eval()
    for block in network.blocks if awake else ():
        torch.nn.init.normal_(block.adapter.to_out.weight)
    given = given_of(network, window_of(2, chords=12))
    return network, given, torch.randn(1, 12, 2), torch.tensor([0.4])


@torch.no_grad()
def test_a_fresh_adapter_leaves_the_backbones_output_unchanged(home):
    from diffusers import StableAudioDiTModel
    from diffusers.models.embeddings import get_1d_rotary_pos_embed

    network, given, noisy, t = adapted(home)
    given["prompt_ids"] = torch.ones(1, 12)
    tokens, summary = network.text(given["text"][0, 1:2])
    turns = get_1d_rotary_pos_embed(4, 13, use_real=True, repeat_interleave_real=False)
    backbone = StableAudioDiTModel.from_pretrained(home / "backbone/transformer")
    theirs = backbone(noisy.mT, t, tokens, summary, turns).sample.mT
    assert torch.allclose(network(noisy, t, given), theirs, atol=1e-5)
    trained, text_only = adapted(home, awake=True)[0], given | {"kept": torch.zeros(1, 2)}
    assert not torch.allclose(trained(noisy, t, given), theirs, atol=1e-2)
    assert torch.allclose(trained(noisy, t, text_only), theirs, atol=1e-5)


def test_a_fresh_adapter_samples_what_diffusers_pipeline_does(home, monkeypatch):
    random = np.random.default_rng(0)

    def noise(*_):
        return torch.tensor(random.standard_normal((12, 2), np.float32).T[None])

    # The scheduler would draw its noise through torchsde.
    source = SimpleNamespace(BrownianTreeNoiseSampler=lambda *_, **__: noise)
    monkeypatch.setitem(sys.modules, "diffusers.schedulers.scheduling_dpmsolver_sde", source)
    monkeypatch.setattr("notelake.models.devices.has_bfloat16", lambda _: False)
    from diffusers import AutoencoderOobleck, StableAudioDiTModel, StableAudioPipeline
    from diffusers.schedulers import scheduling_cosine_dpmsolver_multistep as cosine

    network, sampling = adapted(home)[0], replace(RECIPES["sag-sao"].sampling, steps=8)
    pipeline = StableAudioPipeline(
        AutoencoderOobleck.from_pretrained(home / "backbone/vae"),
        network.text.encoder,
        network.text.projection,
        network.text.tokenizer,
        StableAudioDiTModel.from_pretrained(home / "backbone/transformer"),
        cosine.CosineDPMSolverMultistepScheduler(),
    )
    options = {"negative_prompt": sampling.negative_prompt, "num_inference_steps": sampling.steps}
    theirs = pipeline("folk", latents=noise(), output_type="latent", **options).audios[0].T
    window = replace(window_of(2, chords=12), prompts=["folk"] * 3, known=np.zeros(12, bool))
    velocity = guided(network, guidance_of(window, sampling))
    assert np.allclose(
        sample(velocity, window, sampling, np.random.default_rng(0)), theirs, atol=1e-3
    )


@torch.no_grad()
def test_each_section_hears_its_own_prompt_and_no_dropped_condition(home):
    network, given, noisy, t = adapted(home, awake=True)
    del network.blocks[1]  # a second block would pass the change on to other frames

    def changed(given, **changes):
        difference = network(noisy, t, given) - network(noisy, t, given | changes)
        return difference[0].abs().sum(1) > 1e-6

    assert changed(given, text=given["text"][:, [0, 1, 1]]).tolist() == [False] * 8 + [True] * 4
    assert changed(given, chords=1 - given["chords"]).all()
    assert not changed(given | {"kept": torch.tensor([[0.0, 1]])}, chords=1 - given["chords"]).any()


@torch.no_grad()
def test_batched_and_cached_guidance_is_equation_1(home):
    network, _, noisy, t = adapted(home, awake=True)
    guidance = guidance_of(window_of(2, chords=12), RECIPES["sag-sao"].sampling)
    neither, text, both = (network(noisy, t, given_of(network, own))[0] for _, own in guidance)
    velocity = guided(network, guidance)
    velocity(-noisy[0].numpy(), 0.2)  # fills the cache
    expected = neither + 7 * (text - neither) + 1.5 * (both - text)
    assert np.allclose(velocity(noisy[0].numpy(), 0.4), expected, atol=1e-4)
    assert not torch.allclose(neither, text) and not torch.allclose(text, both)


@pytest.mark.parametrize("channels", [{"chords": 12, "structure": 8}, {}])
def test_numpy_gives_the_v_that_torch_does(channels, monkeypatch):
    monkeypatch.setattr("notelake.models.devices.has_bfloat16", lambda _: False)
    widths = {name: (n, 4) for name, n in (channels and channels | {"reference": 7}).items()}
    config = SagConfig(6, widths, Size(16, 2, 2, 24, 8), 2, ["folk", "rock", "folk rock"])
    random = np.random.default_rng(0)
    weights = {
        name: random.normal(0, 0.3, weight.shape)
        for name, weight in Accompanist(config).state_dict().items()
    }
    window = replace(window_of(6, **channels), kept=frozenset(widths))
    guidance = guidance_of(window, Sampling(1, 3.0, 1.5, 1, 1, 0))
    ours = SmallAccompanist(config, config.size, weights, 12).guided(guidance)
    theirs = in_torch(config, weights)(guidance)
    for t in (0.05, 0.95):
        assert np.allclose(ours(window.latents, t), theirs(window.latents, t), atol=1e-3)


@pytest.mark.parametrize("churn", [0, 1])
def test_the_sampler_draws_from_what_the_velocity_describes(churn):
    def normal(noisy, t):  # exact, for a mean of 1 and a spread of 0.5
        signal, noise = np.cos(t * np.pi / 2), np.sin(t * np.pi / 2)
        clean = 1 + signal / 4 * (noisy - signal) / (signal**2 / 4 + noise**2)
        return (signal * noisy - clean) / noise

    window = replace(window_of(2), latents=np.full((4000, 2), 9.0), known=np.arange(4000) < 5)
    made = sample(normal, window, Sampling(24, 1, 1, 80, 0.02, churn), np.random.default_rng(0))
    assert (made[:5] == 9).all()
    assert (made[5:].mean(), made[5:].std()) == pytest.approx((1, 0.5), abs=0.035)


def test_frames_tell_the_place_in_the_beat_and_the_bar():
    window = conditions(roadmap([("verse", 4)]), 7)._asdict() | {"vocal": np.zeros((5, 1024))}
    frames, times_s = frames_of(window, READERS, 0, 160), (np.arange(160) + 7.5) * FRAME_S
    assert all(own.shape == (n_channels(name, 5), 160) for name, own in frames.items())
    assert np.allclose(frames["rhythm"][4], np.sin(2 * np.pi * times_s / 0.5), atol=0.03)
    assert np.allclose(frames["rhythm"][7], np.sin(2 * np.pi * times_s / 2), atol=0.03)


def test_half_the_windows_that_open_with_an_intro_look_backwards():
    sections, mask, random = np.arange(90) // 30, np.ones(90, bool), np.random.default_rng(0)

    def share(section, is_intro):
        drawn = (reference_frames(sections, mask, is_intro, random) for _ in range(400))
        return np.mean([(known == (sections == section)).all() for known in drawn])

    assert share(1, True) == pytest.approx(0.5, abs=0.07)
    assert share(1, False) == 0 and share(0, False) > 0.6


def test_words_are_learned_from_captions_without_their_tempo_or_key():
    vocabulary = vocabulary_of(["Pop, no drums, slow at 70 BPM, in F# minor"] * 3 + ["rare"])
    assert set(vocabulary) == {"pop", "no", "drums", "no drums"}
    rare, plain, empty = (
        term_ids(prompt, numbered(vocabulary)) for prompt in ("rare, NO DRUMS", "no drums", "")
    )
    assert (rare == plain).all() and plain.any() and not empty.any()


def test_the_small_preset_learns_and_can_be_tuned_further(home, tmp_path):
    options = {"context": 32, "batch_size": 4, "settings": TINY, "learning_rate": 0.01}
    run = train(home / "mel", "sag-small", tmp_path / "run", steps=25, **options)
    assert run.provenance.license_tier == "open"

    def error(init):
        task = task_of(Setup(str(home / "mel"), "sag-small", 16, 32, 1, {} if init else TINY, init))
        torch.manual_seed(0)
        return task.loss(task.model, task.batch(0)).objective.item()

    assert error(read_checkpoint(run.location)) < 0.85 * error(None)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_stable_audio_is_adapted_and_plays(home, tmp_path, is_frozen):
    settings = {"backbone": str(home / "backbone"), "frozen_self_attention": str(is_frozen)}
    run = train(home / "sao", "sag-sao", tmp_path, 2, batch_size=1, context=64, settings=settings)
    checkpoint = read_checkpoint(run.location)
    assert checkpoint.weights["blocks.0.adapter.to_out.weight"].any()
    assert any(".attn1." in name for name in checkpoint.weights) != is_frozen
    assert not any(".attn2." in name or name.startswith("text") for name in checkpoint.weights)
    assert checkpoint.provenance.license_tier == "research"
    player = load_player(checkpoint)
    player = replace(player, sampling=replace(player.sampling, steps=2))
    audio = audio_of(player, accompany(player, roadmap([("intro", 1), ("verse", 1)])), 4)
    assert audio.shape == (4 * 44_100, 2) and audio.std() > 0


def test_a_small_model_finds_the_folder_of_its_codec(home, tmp_path):
    train(home / "sao", "sag-small", tmp_path, 1, batch_size=1, context=16, settings=TINY)
    assert load_player(read_checkpoint(tmp_path)).codec.n_channels == 2


@pytest.mark.parametrize("names", ["none", "vocal", "cqt, chords"])
def test_the_baselines_are_settings(home, tmp_path, names):
    settings = TINY | {"conditions": names}
    train(home / "mel", "sag-small", tmp_path, 3, batch_size=2, context=64, settings=settings)
    player, song = load_player(read_checkpoint(tmp_path)), roadmap([("verse", 1)])
    assert set(player.config.conditions) == set(names.split(", ")) - {"none"}
    vocals = np.random.default_rng(0).normal(0, [[0.001], [0.3]], (2, 88_200)).astype(np.float32)
    quiet, loud = (accompany(player, song, vocal=vocal).latents for vocal in vocals)
    assert (quiet != loud).any() == (names == "vocal")


@pytest.mark.parametrize(
    ("shards", "model", "settings", "message"),
    [
        ("mel", "sag-big", {}, "No model is called"),
        ("mel", "sag-sao", {}, "--codec sao"),
        ("mel", "sag-small", {"conditions": "chord"}, "No condition is called chord"),
        ("mel", "sag-small", {"width": 30}, "multiple of 4"),
        ("sao", "sag-sao", {"backbone": __file__}, "is no folder"),
    ],
)
def test_refusals(home, shards, model, settings, message):
    with pytest.raises(NotelakeError, match=message):
        task_of(Setup(str(home / shards), model, settings=settings))
