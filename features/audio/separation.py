"""A mix into its vocal and its backing, by Demucs."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...music.audio import SAMPLE_RATE
from ...support.errors import NotelakeError

DEFAULT_MODEL = "htdemucs"


def separate(mix: np.ndarray, model: str = DEFAULT_MODEL) -> tuple[np.ndarray, np.ndarray]:
    """Stereo at 44.1 kHz in, and out. The backing is all that the vocal leaves."""
    network = load_separator(model)
    import torch
    from demucs.apply import apply_model

    mean, spread = mix.mean(), mix.mean(axis=1).std() + 1e-8
    heard = torch.from_numpy((mix.T - mean) / spread)[None]
    with torch.inference_mode():  # without random shifts, so that a rerun gives the same
        device = "cuda" if torch.cuda.is_available() else "cpu"
        sources = apply_model(network, heard, shifts=0, device=device)[0]
    vocal = sources[network.sources.index("vocals")].cpu().numpy().T * spread
    return vocal, mix - vocal


def why_unusable(model: str) -> str | None:
    try:
        load_separator(model)
    except NotelakeError as error:
        return str(error)
    return None


@cache
def load_separator(model: str) -> Any:
    """A name on the Hugging Face hub, or a safetensors file in Demucs's layout. Never a pickle."""
    try:
        from demucs.hf import get_hf_model, load_safetensors_model
    except ImportError as error:
        raise NotelakeError('separating needs Demucs: pip install ".[audio]"') from error
    try:
        network = load_safetensors_model(model) if Path(model).is_file() else get_hf_model(model)
    except Exception as error:  # the hub, safetensors and Demucs each have their own
        cause = (
            "it cannot be downloaded"
            if isinstance(error, OSError)
            else str(error).partition("\n")[0]
        )
        raise NotelakeError(f"separating needs the Demucs model {model}, and {cause}") from error
    if "vocals" not in network.sources or (network.samplerate, network.audio_channels) != (
        SAMPLE_RATE,
        2,
    ):
        raise NotelakeError(
            f"the Demucs model {model} does not separate vocals from 44.1 kHz stereo"
        )
    return network.eval()
