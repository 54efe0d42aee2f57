import os

import numpy as np
import pytest
from songs import TWINKLE_WORDS, saved, song_of

from notelake.inference.measures.style import clap_similarity
from notelake.inference.song.pipeline import make_song
from notelake.music.audio import SAMPLE_RATE as RATE
from notelake.music.audio import read_audio
from notelake.support.errors import NotelakeError


@pytest.fixture(scope="module")
def tiny_clap(tmp_path_factory):
    """Random weights, saved as the published ones are."""
    import torch
    import transformers as hf

    folder = tmp_path_factory.mktemp("clap")
    letters = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *"abcdefghijklmnopqrstuvwxyzĠ"]
    tokenizer = hf.RobertaTokenizer({text: n for n, text in enumerate(letters)}, merges=[])
    text = {"vocab_size": 32, "hidden_size": 16, "num_hidden_layers": 1, "intermediate_size": 16}
    audio = {"patch_embeds_hidden_size": 4, "hidden_size": 32, "depths": [1, 1, 1, 1]}
    torch.manual_seed(0)
    config = hf.ClapConfig(
        text_config=text | {"num_attention_heads": 1},
        audio_config=audio | {"num_attention_heads": [1, 1, 1, 1], "enable_fusion": True},
        projection_dim=8,
    )
    hf.ClapModel(config).save_pretrained(folder)
    hf.ClapProcessor(hf.ClapFeatureExtractor(), tokenizer).save_pretrained(folder)
    return str(folder)


def test_windows_count_by_their_length(tiny_clap):
    noise = np.random.default_rng(0).normal(0, 0.1, 10 * 48_000).astype(np.float32)
    tone = np.sin(np.arange(5 * 48_000) / 9, dtype=np.float32)
    scores = [clap_similarity("rock", a, 48_000, tiny_clap) for a in (noise, tone, [*noise, *tone])]
    assert scores[0] != scores[1] != clap_similarity("a slow waltz", tone, 48_000, tiny_clap)
    assert scores[2] == pytest.approx((2 * scores[0] + scores[1]) / 3, abs=1e-6)


def test_what_cannot_be_compared_is_refused(tmp_path):
    for text, audio, message in [(" ", [0.1], "style"), ("a", [], "empty"), ("a", [0.1], "loaded")]:
        with pytest.raises(NotelakeError, match=message):
            clap_similarity(text, np.array(audio), RATE, str(tmp_path))


@pytest.mark.skipif(not os.environ.get("NOTELAKE_JUDGES"), reason="NOTELAKE_JUDGES is not set")
def test_the_published_models_mark_down_noise_a_lost_band_and_a_wrong_description(tmp_path):
    from notelake.inference.measures.aesthetics import aesthetics

    score, text = saved(tmp_path / "a.mid", song_of(lyrics=TWINKLE_WORDS)), "warm piano ballad"
    make_song(score, style=text, intro_bars=1, out=tmp_path / "song")
    music = read_audio(tmp_path / "song/song.wav")[: 10 * RATE]
    noisy = music + np.random.default_rng(0).normal(0, music.std(), music.shape)
    fitting = clap_similarity(text, music, RATE)
    assert clap_similarity(text, noisy, RATE) < fitting - 0.1
    assert clap_similarity("fast heavy metal", music, RATE) < fitting - 0.1
    clean, spoiled = aesthetics(music, RATE), aesthetics(noisy, RATE)
    assert all(np.subtract(clean, spoiled)[[0, 1, 3]] > 0.5)
    vocal = read_audio(tmp_path / "song/vocal.wav")[: 10 * RATE]
    assert aesthetics(vocal, RATE).complexity < clean.complexity - 1
