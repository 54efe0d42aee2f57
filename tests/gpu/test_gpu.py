"""What a GPU computes, against the CPU. `make test-gpu` runs these; they need no lake."""

import signal
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from accompanists import save_separator, save_stable_audio, window_of
from small_cadence import crop_of, untrained, waltz

from notelake.features.audio.separation import load_separator, separate
from notelake.features.sag.codecs import HOP, load_codec
from notelake.inference.song.sag.loading import SHIPPED, in_torch, load_player
from notelake.models import delta_net
from notelake.models.sag.config import RECIPES, SagConfig
from notelake.models.sag.diffusion import guided
from notelake.models.sag.network import Accompanist
from notelake.models.sag.sampling import guidance_of
from notelake.support.provenance import part_provenance
from notelake.training import run
from notelake.training.cadence import CadenceTask
from notelake.training.checkpoints import read_checkpoint
from notelake.training.crops import Mix

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU is in sight")


def error(found, expected):
    found, expected = (torch.as_tensor(x).detach().cpu().double() for x in (found, expected))
    return float((found - expected).norm() / expected.norm())


@pytest.mark.parametrize("is_flash", [False, True])
def test_the_recurrence_and_its_gradients_are_those_of_the_cpu(is_flash, monkeypatch):
    if is_flash and not find_spec("fla"):
        pytest.skip("flash-linear-attention is not installed")
    monkeypatch.setattr(delta_net, "HAS_FLASH_KERNELS", is_flash)
    torch.manual_seed(0)
    gates = -0.1 * torch.rand(4, 333, 4), torch.rand(4, 333, 4)
    inputs = [torch.randn(4, 333, 512), *gates, torch.randn(4, 384)]
    results, weights = [], torch.randn(4, 333, 128)
    for form, device in ((delta_net.mixed_by_torch, "cuda"), (delta_net.FusedOnCpu.apply, "cpu")):
        moved = [x.to(device).requires_grad_() for x in inputs]
        out = form(*moved)
        results.append([out, *torch.autograd.grad(out, moved, weights.to(device))])
    errors = [error(*pair) for pair in zip(*results, strict=True)]
    assert max(errors) < (0.02 if is_flash else 1e-4), errors


class Waltzes(CadenceTask):
    """Its batches differ in their numbers of bars and tiles, as real ones do."""

    def __init__(self, setup):
        self.mix, self.context, self.learning_rate = Mix(), 256, 0.002
        self.model = model = untrained()
        self.blocks = [*model.renderer.backbone.blocks, *model.planner.backbone.blocks]
        self.description = {"name": setup.model}
        self.parents = [part_provenance(setup.shards, "open", [], [], [])]
        crops = [crop_of(waltz(24, beat_ms)) for beat_ms in (300, 340, 380, 900)]
        self.crops = [crop._replace(tokens=crop.tokens[: self.context]) for crop in crops]

    def batch(self, number):
        chosen = [3, 3] if number == 4 else [number % 3, number % 2]
        return self.collated([self.crops[i] for i in chosen])

    def validation_batches(self, is_final):
        yield self.collated(self.crops)

    def baselines(self):
        return {}


def test_compiled_training_follows_the_cpu_and_resumes(tmp_path, monkeypatch):
    def trained(name):
        return run.train("waltzes", "waltzes", tmp_path / name, steps=10, accumulate=2)

    def stopping(self, number, batch=Waltzes.batch):
        if number == 13:
            signal.raise_signal(signal.SIGINT)
        return batch(self, number)

    monkeypatch.setattr(run, "task_of", Waltzes)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Waltzes, "batch", stopping)
        trained("gpu")
    ours = trained("gpu")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("notelake.models.devices.has_bfloat16", lambda device: False)
    theirs = trained("cpu")

    start = untrained().state_dict()
    moves = [
        np.concatenate([(weights[name] - start[name].numpy()).ravel() for name in start])
        for weights in (read_checkpoint(each.location).weights for each in (ours, theirs))
    ]
    assert error(*moves) < 0.25, error(*moves)
    for name in ("train", "validation"):
        assert ours.provenance.details[name] == pytest.approx(theirs.provenance.details[name], 0.02)


def test_the_shipped_accompanist_plays_as_in_numpy():
    checkpoint = read_checkpoint(SHIPPED)
    player = load_player(replace(checkpoint, model=checkpoint.model | {"context": 12}))
    config = player.config
    curves = {name: n for name, (n, _) in config.conditions.items() if name != "reference"}
    guidance = guidance_of(window := window_of(config.n_latents, **curves), player.sampling)
    forms = in_torch(config, checkpoint.weights), player.guided
    assert error(*(form(guidance)(window.latents, 0.6) for form in forms)) < 0.03


def test_stable_audio_and_its_autoencoder_are_as_on_the_cpu(tmp_path, monkeypatch):
    folder = str(save_stable_audio(tmp_path))
    network = Accompanist(SagConfig(2, {"chords": (12, 4), "reference": (3, 4)}, backbone=folder))
    for block in network.blocks:
        torch.nn.init.normal_(block.adapter.to_out.weight, std=0.1)
    window = window_of(2, chords=12)
    guidance = guidance_of(window, replace(RECIPES["sag-sao"].sampling, text_scale=2))
    audio = np.random.default_rng(0).standard_normal((20 * HOP, 2), np.float32)

    def results(device):
        codec = load_codec.__wrapped__(folder)
        velocity = guided(network.to(device).eval(), guidance)(window.latents, 0.6)
        return codec.identity, velocity, codec.decode(codec.encode(audio))

    identity, *ours = results("cuda")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("notelake.models.devices.has_bfloat16", lambda device: False)
    cpu_identity, *theirs = results("cpu")
    assert identity == cpu_identity
    assert max(map(error, ours, theirs)) < 0.05


def test_demucs_separates_as_on_the_cpu(tmp_path, monkeypatch):
    model = str(save_separator(tmp_path))
    mix = np.random.default_rng(0).standard_normal((200_000, 2), np.float32)
    vocal, _ = separate(mix, model)
    assert next(load_separator(model).parameters()).is_cuda
    load_separator.cache_clear()
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert error(vocal, separate(mix, model)[0]) < 0.01
