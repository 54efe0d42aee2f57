"""Backing audio to latent frames and back. Every codec has one frame for 2,048 samples at 44.1 kHz."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...music.audio import SAMPLE_RATE
from ...support.errors import NotelakeError
from ...support.progress import progress
from ...support.provenance import Provenance, digest, part_provenance
from . import mel_codec
from .conditions import HOP

STABLE_AUDIO = "stabilityai/stable-audio-open-1.0"
NAMED_CODECS = ("mel", "sao")  # any other is a folder
FRAMES_AT_ONCE, CONTEXT_FRAMES = 256, 32  # the autoencoder hears about ten frames either way


@dataclass(frozen=True)
class Codec:
    name: str
    identity: str  # changes with the weights
    n_latents: int
    n_channels: int
    encode: Callable[[np.ndarray], np.ndarray]  # (samples, channels) to (latents, frames)
    decode: Callable[[np.ndarray], np.ndarray]
    provenance: Provenance | None = None  # of pretrained weights


@cache
def load_codec(name: str) -> Codec:
    """`mel`, `sao`, or a folder that holds Stable Audio Open or its autoencoder."""
    if name == "mel":
        return Codec(
            name, mel_codec.IDENTITY, mel_codec.N_LATENTS, 1, mel_codec.encode, mel_codec.decode
        )
    if name != "sao" and not Path(name).is_dir():
        raise NotelakeError(
            f'There is no codec "{name}". Give mel, sao, or a folder of Stable Audio Open.'
        )
    network = _autoencoder(STABLE_AUDIO if name == "sao" else name)
    sums = [
        round(float(weight.double().abs().sum()), 2) for weight in network.state_dict().values()
    ]
    config = network.config
    encode, decode = partial(_encode, network), partial(_decode, network)
    return Codec(
        "sao",
        digest(sums),
        config.decoder_input_channels,
        config.audio_channels,
        encode,
        decode,
        stable_audio_terms("Stable Audio Open's autoencoder"),
    )


def stable_audio_terms(part: str) -> Provenance:
    return part_provenance(
        part,
        "research",  # commercial use has conditions
        ["LicenseRef-Stability-AI-Community"],
        ["Stable Audio Open 1.0, Stability AI"],
        ["attribution"],
    )


def vocal_latents(codec: Codec, vocal: np.ndarray) -> np.ndarray:
    """Of a mono vocal at its own level, for an accompanist that listens instead of reading."""
    return codec.encode(np.repeat(vocal[:, None], codec.n_channels, axis=1)).astype(np.float16)


def _autoencoder(source: str) -> Any:
    from diffusers import AutoencoderOobleck  # type: ignore[attr-defined]

    from ...models.devices import best_device

    subfolder = None if Path(source, "config.json").exists() else "vae"
    try:
        network: Any = AutoencoderOobleck.from_pretrained(
            source, subfolder=subfolder, use_safetensors=True
        )
    except (OSError, ValueError) as error:
        raise NotelakeError(
            f"Stable Audio Open's autoencoder cannot be loaded from {source}. On the hub it is gated: "
            "accept its terms and run `hf auth login`, or give a folder that holds it, or use --codec mel."
        ) from error
    if (network.hop_length, network.config.sampling_rate) != (HOP, SAMPLE_RATE):
        raise NotelakeError(
            f"The autoencoder in {source} does not take {HOP} samples a frame at 44.1 kHz."
        )
    return network.to(best_device()).eval()


def _encode(network: Any, audio: np.ndarray) -> np.ndarray:
    """The posterior's mean, so that the same song gives the same latents."""
    padded = np.pad(audio.T, ((0, 0), (0, -len(audio) % HOP)))
    return _in_chunks(network, lambda x: network.encode(x).latent_dist.mean, padded, HOP, 1)


def _decode(network: Any, latents: np.ndarray) -> np.ndarray:
    return _in_chunks(network, lambda x: network.decode(x).sample, latents, 1, HOP).T


def _in_chunks(
    network: Any, run: Callable[[Any], Any], data: np.ndarray, n_in: int, n_out: int
) -> np.ndarray:
    """A whole song at once would take tens of gigabytes. `n_in` and `n_out` are steps in a frame."""
    import torch

    parts, firsts = [], range(0, data.shape[1] // n_in, FRAMES_AT_ONCE)
    with torch.inference_mode(), progress("Autoencoding", len(firsts)) as advance:
        for first in firsts:
            start = max(first - CONTEXT_FRAMES, 0)
            chunk = data[None, :, start * n_in : (first + FRAMES_AT_ONCE + CONTEXT_FRAMES) * n_in]
            made = run(torch.tensor(chunk, dtype=network.dtype, device=network.device))[0]
            own = made[:, (first - start) * n_out :][:, : FRAMES_AT_ONCE * n_out]
            parts.append(own.float().cpu().numpy())
            advance()
    return np.concatenate(parts, axis=1)
