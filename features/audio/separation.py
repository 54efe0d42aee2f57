"""A mix into its vocal and its backing, by Demucs."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from ...music.audio import SAMPLE_RATE
from ...support.errors import NotelakeError

DEFAULT_MODEL = "htdemucs"
# Demucs imports and calls whatever a file's metadata names, so only these may be named.
NETWORKS = ("demucs.demucs.Demucs", "demucs.hdemucs.HDemucs", "demucs.htdemucs.HTDemucs")


def separate(mix: np.ndarray, model: str = DEFAULT_MODEL) -> tuple[np.ndarray, np.ndarray]:
    """Stereo at 44.1 kHz in, and out. The backing is all that the vocal leaves."""
    network = load_separator(model)
    import torch
    from demucs.apply import apply_model

    mean, spread = mix.mean(), mix.mean(axis=1).std() + 1e-8
    heard = torch.from_numpy((mix.T - mean) / spread)[None]
    with torch.inference_mode():  # without random shifts, so that a rerun gives the same
        device = next(network.parameters()).device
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
    """One of Demucs's own models by name, or a safetensors file in its layout. Never a pickle."""
    try:
        from ...models.devices import best_device

        network = _read(model)
    except ImportError as error:
        raise NotelakeError('separating needs Demucs: pip install ".[audio]"') from error
    except Exception as error:  # the hub, safetensors and Demucs each have their own
        is_away = isinstance(error, OSError) and not Path(model).is_file()
        cause = "it cannot be downloaded" if is_away else str(error).partition("\n")[0]
        raise NotelakeError(f"separating needs the Demucs model {model}, and {cause}") from error
    is_stereo = (network.samplerate, network.audio_channels) == (SAMPLE_RATE, 2)
    if not is_stereo or "vocals" not in network.sources:
        raise NotelakeError(
            f"the Demucs model {model} does not separate vocals from 44.1 kHz stereo"
        )
    # Else Demucs moves it to the GPU and back on each call, while other threads are using it.
    return network.to(best_device()).eval()


def _read(model: str) -> Any:
    from demucs.hf import get_hf_model, load_safetensors_model

    if model.isidentifier() and not Path(model).is_file():
        return get_hf_model(model)
    if not Path(model).is_file():
        raise ValueError("there is no such file")
    with safe_open(model, "np") as file:
        about = file.metadata() or {}
    if about.get("klass") not in NETWORKS or "structure" in about:  # that of a quantised model
        raise ValueError("that file holds no plain Demucs network")
    return load_safetensors_model(model)
