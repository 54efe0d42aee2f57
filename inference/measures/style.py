"""Whether a recording sounds like its description: the cosine between their CLAP embeddings."""

from functools import cache
from typing import Any

import numpy as np
import torch

from ...music.audio import mono, resample
from ...support.errors import NotelakeError

MODEL = "laion/clap-htsat-fused"


def clap_similarity(text: str, audio: np.ndarray, rate: int, model: str = MODEL) -> float:
    """The mean over windows of ten seconds, each weighted by its length. `model` may be a folder."""
    if not text.strip():
        raise NotelakeError("There is no style text to compare the audio with.")
    if not len(audio) or not np.isfinite(audio).all():
        raise NotelakeError("Audio that is empty, or holds NaN or infinity, cannot be compared.")
    processor, clap = load_clap(model)
    ears = processor.feature_extractor
    heard = resample(mono(np.asarray(audio, np.float32)), rate, ears.sampling_rate)
    windows = np.split(heard, range(ears.nb_max_samples, len(heard), ears.nb_max_samples))
    words = processor.tokenizer([text], truncation=True, return_tensors="pt")
    with torch.inference_mode():
        described = clap.get_text_features(**words).pooler_output
        # One at a time: in a batch the extractor treats one window, chosen at random, otherwise.
        sounds = (ears(w, sampling_rate=ears.sampling_rate, return_tensors="pt") for w in windows)
        embedded = torch.cat([clap.get_audio_features(**sound).pooler_output for sound in sounds])
    cosines = torch.nn.functional.cosine_similarity(embedded, described).numpy()
    return float(np.average(cosines, weights=[len(window) for window in windows]))


@cache
def load_clap(model: str) -> tuple[Any, Any]:
    from transformers import ClapModel, ClapProcessor

    try:
        clap = ClapModel.from_pretrained(model, use_safetensors=True).eval()
        return ClapProcessor.from_pretrained(model), clap
    except (OSError, ValueError) as error:
        raise NotelakeError(f"The CLAP model {model} could not be loaded: {error}") from error
