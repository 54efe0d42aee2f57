"""Tiny accompanists for the tests, and a roadmap for them to follow."""

import json

import numpy as np
import torch
from safetensors.torch import save_file

from notelake.features.sag.conditions import roadmap_of
from notelake.models.sag.sampling import Window
from notelake.music.audio import SAMPLE_RATE
from notelake.music.label_files import Label

PROGRESSION = ("C:maj", "A:min", "F:maj", "G:maj")


def save_stable_audio(folder):
    """Random weights in the layout of the published model."""
    from diffusers import AutoencoderOobleck, StableAudioDiTModel, StableAudioProjectionModel
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast, T5Config, T5EncoderModel

    torch.manual_seed(0)
    words = {word: i for i, word in enumerate(["<pad>", "</s>", "<unk>", "folk", "rock", "noise"])}
    splitter = Tokenizer(models.WordLevel(words, "<unk>"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    splitter.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    parts = {
        "tokenizer": PreTrainedTokenizerFast(
            tokenizer_object=splitter, pad_token="<pad>", model_max_length=6
        ),
        "text_encoder": T5EncoderModel(
            T5Config(vocab_size=6, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
        ),
        "projection_model": StableAudioProjectionModel(8, 8, 0, 512),
        "transformer": StableAudioDiTModel(1024, 2, 2, 8, 4, 2, 2, 16, 8, 16, 8),
        "vae": AutoencoderOobleck(
            4, channel_multiples=[1] * 5, decoder_channels=2, decoder_input_channels=2
        ),
    }
    for name, part in parts.items():
        part.save_pretrained(folder / name)
    return folder


def save_separator(folder):
    """A Demucs network with random weights."""
    from demucs.htdemucs import HTDemucs

    torch.manual_seed(0)
    sizes = {"sources": ["other", "vocals"], "channels": 8, "t_layers": 0, "segment": 2}
    about = {"klass": "demucs.htdemucs.HTDemucs", "args": "[]", "kwargs": json.dumps(sizes)}
    save_file(HTDemucs(**sizes).state_dict(), folder / "tiny.safetensors", about)
    return folder / "tiny.safetensors"


def window_of(n_latents, **channels):
    """12 frames in three sections."""
    random = np.random.default_rng(0)
    return Window(
        ["folk", "rock", "folk rock"],
        np.arange(12) // 4,
        random.standard_normal((12, n_latents), np.float32),
        np.arange(12) < 3,
        {name: random.random((n, 12), np.float32) for name, n in channels.items()},
        frozenset([*channels, "reference"]),
    )


def labels_of(sections, prompt="pop, piano, electric bass, drums"):
    """`sections` are (label, bars), at 120 BPM with a chord in each bar."""
    edges_s = 2.0 * np.cumsum([0, *(n_bars for _, n_bars in sections)])
    seconds = int(edges_s[-1])
    return {
        "beats": [Label(n / 2, n / 2, "", n % 4 == 0) for n in range(2 * seconds)],
        "chords": [Label(t, t + 2, PROGRESSION[t // 2 % 4]) for t in range(0, seconds, 2)],
        "sections": [
            Label(a, b, s[0]) for s, a, b in zip(sections, edges_s, edges_s[1:], strict=False)
        ],
        "captions": [Label(0, seconds, prompt)],
        "vocal_pitch": [Label(0, 0, "", 0.0)],
    }


def roadmap(sections, **options):
    labels = labels_of(sections, **options)
    return roadmap_of(labels, np.zeros(int(labels["sections"][-1].end_s) * SAMPLE_RATE, np.float32))
