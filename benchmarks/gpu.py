"""Training and sampling on one GPU, beside transformers' Llama and diffusers' Stable Audio.

    python benchmarks/gpu.py WORK [cadence-12m ...] [llama] [sag-training] [sag-sampling]

WORK is that of cadence_starter.py. Stable Audio Open has its published sizes and random weights.
"""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from peer_llama import llama, updater

from notelake.features.sag.conditions import N_FRAMES
from notelake.features.sag.frames import n_channels
from notelake.models.devices import mixed_precision
from notelake.models.sag.config import CONDITIONS, RECIPES, SagConfig
from notelake.models.sag.diffusion import given_of, guided, squared_errors
from notelake.models.sag.network import Accompanist
from notelake.models.sag.sampling import Window, guidance_of, sample
from notelake.training.cadence import CadenceTask
from notelake.training.optimizer import Optimizer
from notelake.training.run import train
from notelake.training.task import Setup

GPU, TRAINING_S = torch.device("cuda"), 6
# As in cadence_speed.py: ASAP alone, and what it finds there for REMI.
ASAP = {"silver_weight": 0, "bronze_weight": 0}
STEPS_PER_NOTE, TOKENS_PER_NOTE, N_REMI_TOKENS = 1.40, 3.69, 357
SAO, N_LATENTS, PEER_STEPS = RECIPES["sag-sao"], 64, 100


def seconds(work, n=10):
    """The median, after two calls that compile."""
    times = []
    for _ in range(2 + n):
        started = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return np.median(times[2:])


def memory():
    return f"{torch.cuda.max_memory_reserved() / 1e9:.1f} GB"


def cadence(work, model):
    """The second half of a real run, with its loader, at the default batch."""
    shards, started = str(work / "piano"), time.time()
    with torch.device("meta"):
        task = CadenceTask(Setup(shards, model))
    with tempfile.TemporaryDirectory() as out:
        train(shards, model, out, minutes=TRAINING_S / 60, settings=ASAP)
        rows = [*map(json.loads, Path(out, "metrics.jsonl").read_text().splitlines())]
    first, last = rows[len(rows) // 2], rows[-1]
    update_s = 60 * (last["minutes"] - first["minutes"]) / (last["step"] - first["step"])
    n_notes = task.batch_size * task.context / STEPS_PER_NOTE
    print(
        f"{model}: {task.batch_size} crops in {update_s:.4f} s, {n_notes / update_s:,.0f} notes/s, "
        f"{memory()}; {time.time() - started - TRAINING_S:.0f} s to compile, validate and save."
    )


def peer_training():
    """As many notes in a crop and in a batch as CADENCE has. The tokens wait on the GPU."""
    model, n_notes = llama(N_REMI_TOKENS).to(GPU), 1024 / STEPS_PER_NOTE
    ids = torch.randint(N_REMI_TOKENS, (32, round(n_notes * TOKENS_PER_NOTE)), device=GPU)
    update = partial(updater(model), ids)
    print(f"Llama: {len(ids) * n_notes / seconds(update):,.0f} notes/s, {memory()}.")
    model.compile()
    print(f"Llama, compiled: {len(ids) * n_notes / seconds(update):,.0f} notes/s.")


def stable_audio(work):
    """The accompanist, and a whole window for it to make."""
    if not (folder := work / "stable-audio").exists():
        save_stable_audio(folder)
    sizes = {name: (n_channels(name, N_LATENTS), SAO.widths[name]) for name in CONDITIONS}
    network = Accompanist(SagConfig(N_LATENTS, sizes, backbone=str(folder))).to(GPU)
    random, frames = np.random.default_rng(0), np.arange(N_FRAMES)
    curves = {name: random.random((n, N_FRAMES), np.float32) for name, (n, _) in sizes.items()}
    latents = random.standard_normal((N_FRAMES, N_LATENTS), np.float32)
    prompts = ["folk", "rock", "folk"]
    return network, Window(prompts, frames // 400, latents, frames < 400, curves, frozenset(sizes))


def save_stable_audio(folder):
    from diffusers import StableAudioDiTModel, StableAudioProjectionModel
    from transformers import ByT5Tokenizer, T5Config, T5EncoderModel

    ByT5Tokenizer(model_max_length=128).save_pretrained(folder / "tokenizer")
    with GPU:
        t5_base = T5Config(d_model=768, d_ff=3072, num_layers=12, num_heads=12)
        T5EncoderModel(t5_base).save_pretrained(folder / "text_encoder")
        StableAudioProjectionModel(768, 768, 0, 512).save_pretrained(folder / "projection_model")
        StableAudioDiTModel().save_pretrained(folder / "transformer")  # its defaults are the sizes
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()


def sag_training(work):
    network, window = stable_audio(work)
    batch = {n: torch.cat([t] * SAO.batch_size) for n, t in given_of(network, window).items()}
    optimizer = Optimizer(network.train(), list(network.blocks))
    for block in network.blocks:
        block.compile()

    def update():
        with mixed_precision(GPU):
            loss = squared_errors(network, batch["latents"], batch, SAO.noise_logit).mean()
        loss.backward()
        assert optimizer.step(SAO.learning_rate)

    n_all, n_trained = (
        sum(p.numel() for p in each)
        for each in (network.parameters(), optimizer.parameters.values())
    )
    print(
        f"sag-sao trains {n_trained:,} of {n_all:,} parameters: {seconds(update):.3f} s for "
        f"{SAO.batch_size} windows, {memory()}."
    )


@torch.no_grad()
def sag_sampling(work):
    """The peer is the bare transformer in bfloat16, with no adapter, called thrice for each step."""
    from diffusers import StableAudioDiTModel
    from diffusers.models.embeddings import get_1d_rotary_pos_embed

    network, window = stable_audio(work)
    guidance, random = guidance_of(window, SAO.sampling), np.random.default_rng(0)
    ours_s = seconds(
        lambda: sample(guided(network.eval(), guidance), window, SAO.sampling, random), 3
    )
    print(f"sag-sao: {ours_s:.2f} s for a window, in {SAO.sampling.steps} steps, {memory()}.")
    peer = StableAudioDiTModel.from_pretrained(work / "stable-audio/transformer")
    peer = peer.to(GPU).bfloat16()
    shapes = (1, N_LATENTS, N_FRAMES), (1,), (1, 130, 768), (1, 1, 1536)
    inputs = [torch.randn(shape, device=GPU).bfloat16() for shape in shapes]
    turns = get_1d_rotary_pos_embed(32, N_FRAMES + 1, use_real=True, repeat_interleave_real=False)
    turns = tuple(each.to(GPU) for each in turns)
    peer_s = PEER_STEPS * seconds(lambda: [peer(*inputs, turns) for _ in range(3)])
    print(f"diffusers: {peer_s:.2f} s for {PEER_STEPS} steps, {peer_s / ours_s:.1f} times ours.")


if __name__ == "__main__":
    work, names = Path(sys.argv[1]).resolve(), sys.argv[2:]
    parts = {
        "llama": peer_training,
        "sag-training": lambda: sag_training(work),
        "sag-sampling": lambda: sag_sampling(work),
    }
    if len(names) == 1:
        parts.get(names[0], lambda: cadence(work, names[0]))()
    else:  # each in a process of its own, for its peak memory
        for name in names or [f"cadence-{n}m" for n in (3, 12, 85, 748)] + [*parts]:
            subprocess.run([sys.executable, __file__, work, name], check=True)
