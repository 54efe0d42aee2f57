"""How a recording sounds, as Meta's Audiobox-Aesthetics model rates it (arXiv 2502.05139).

The published weights run on transformers' WavLM, since the makers' package needs torchaudio.
"""

import json
import math
import re
import warnings
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from scipy.signal import resample_poly
from transformers import WavLMConfig, WavLMModel

from ...music.audio import mono
from ...support.errors import NotelakeError

MODEL = "facebook/audiobox-aesthetics"
AXES = ("CE", "CU", "PC", "PQ")
RATE = 16_000
WINDOW = 10 * RATE
HOP, RECEPTIVE_FIELD = 320, 400  # of WavLM's frames, in samples
SINC_ZEROS, SINC_ROLLOFF = 6, 0.99
# From the names in the published file to those of transformers.
RENAMES = (
    (r"^layer_norm", "feature_projection.layer_norm"),
    (r"^post_extract_proj", "feature_projection.projection"),
    (r"^mask_emb", "masked_spec_embed"),
    (r"(conv_layers\.\d)\.0", r"\1.conv"),
    (r"(conv_layers\.\d)\.2", r"\1.layer_norm"),
    (r"pos_conv\.0", "pos_conv_embed.conv"),
    (r"weight_g", "parametrizations.weight.original0"),
    (r"weight_v", "parametrizations.weight.original1"),
    (r"self_attn_layer_norm", "layer_norm"),
    (r"self_attn", "attention"),
    (r"grep_linear", "gru_rel_pos_linear"),
    (r"grep_a", "gru_rel_pos_const"),
    (r"relative_attention_bias", "rel_attn_embed"),
    (r"fc1", "feed_forward.intermediate_dense"),
    (r"fc2", "feed_forward.output_dense"),
)


class Aesthetics(NamedTuple):
    """Each from 1 to 10."""

    enjoyment: float  # CE
    usefulness: float  # CU
    complexity: float  # PC
    quality: float  # PQ, the quality of the production


def aesthetics(audio: np.ndarray, rate: int) -> Aesthetics:
    """The mean over windows of ten seconds, each weighted by its length. Heard in mono."""
    if not len(audio) or not np.isfinite(audio).all():
        raise NotelakeError("Audio that is empty, or holds NaN or infinity, cannot be rated.")
    heard = torch.from_numpy(_resampled(mono(np.asarray(audio, np.float32)), rate))
    windows, rater = heard.split(WINDOW), load_rater()
    with torch.inference_mode(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Support for mismatched key_padding_mask")  # WavLM's own
        scores = [rater(window).numpy() for window in windows]
    return Aesthetics(*np.average(scores, 0, [len(window) for window in windows]).tolist())


class _Rater(torch.nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.wavlm_model = WavLMModel(WavLMConfig())
        width = self.wavlm_model.config.hidden_size
        self.proj_layer = torch.nn.ModuleDict(
            {axis: _head(width, config["proj_num_layer"]) for axis in AXES}
        )
        self.layer_weights = torch.nn.ParameterDict(
            {axis: torch.zeros(config["nth_layer"]) for axis in AXES}
        )
        self.scales = config["target_transform"]

    def forward(self, window: torch.Tensor) -> torch.Tensor:
        # As in training, a short window is padded, and any frame that it reaches counts.
        n_frames = math.ceil(len(window) / HOP)
        is_sound = torch.arange(WINDOW) < (n_frames - 1) * HOP + RECEPTIVE_FIELD
        padded = torch.nn.functional.pad(window, (0, WINDOW - len(window)))
        mask = None if is_sound.all() else is_sound[None].long()
        layers = self.wavlm_model(padded[None], mask, output_hidden_states=True).hidden_states
        means = torch.cat(layers)[:, :n_frames].mean(1)  # (layers, width)
        scores = []
        for axis in AXES:
            blend = self.layer_weights[axis].softmax(0) @ means
            score = self.proj_layer[axis](torch.nn.functional.normalize(blend, dim=0))
            scores.append(score * self.scales[axis]["std"] + self.scales[axis]["mean"])
        return torch.cat(scores)


def _head(width: int, n_layers: int) -> torch.nn.Module:
    nn, layers = torch.nn, []
    for _ in range(n_layers - 1):
        layers += [nn.Linear(width, width), nn.LayerNorm(width), nn.GELU()]
    return nn.Sequential(*layers, nn.Linear(width, 1))


@cache
def load_rater() -> _Rater:
    try:
        config = json.loads(Path(hf_hub_download(MODEL, "config.json")).read_text())
        published = load_file(hf_hub_download(MODEL, "model.safetensors"))
    except OSError as error:
        raise NotelakeError(
            f"{MODEL} (415 MB) could not be fetched from Hugging Face: {error}"
        ) from error
    with torch.device("meta"):  # spares filling it with random numbers first
        rater = _Rater(config)
    rater.load_state_dict({_renamed(name): w for name, w in published.items()}, assign=True)
    return rater.eval()


def _renamed(name: str) -> str:
    part, rest = name.split(".", 1)
    for old, new in RENAMES if part == "wavlm_model" else ():
        rest = re.sub(old, new, rest)
    return f"{part}.{rest}"


def _resampled(audio: np.ndarray, rate: int) -> np.ndarray:
    """By the makers' short filter, whose aliasing the model hears: a cleaner one shifts scores."""
    if rate == RATE:
        return audio.copy()
    up, down = RATE // math.gcd(RATE, rate), rate // math.gcd(RATE, rate)
    step = SINC_ROLLOFF / max(up, down)
    zeros = np.arange(-int(SINC_ZEROS / step), int(SINC_ZEROS / step) + 1) * step
    taps = step * np.sinc(zeros) * np.cos(np.pi * zeros / (2 * SINC_ZEROS)) ** 2
    return resample_poly(audio, up, down, window=taps).astype(np.float32)  # type: ignore[arg-type]
