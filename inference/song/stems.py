"""The song's own WAV files, which are 16-bit and can be long, without needless copies."""

import io

import numpy as np
import soundfile

from ...music.audio import FULL_SCALE, read_audio
from .folder import Kept


def samples_of(stem: Kept, name: str) -> np.ndarray:
    """(samples, channels): a view of our own int16, or float32 from whatever the writer saved."""
    if stem.is_edited:
        return read_audio(stem.data, name=name)
    info = soundfile.info(io.BytesIO(stem.data))
    n_bytes = 2 * info.frames * info.channels
    samples = np.frombuffer(stem.data, "<i2", offset=len(stem.data) - n_bytes)
    return samples.reshape(-1, info.channels)


def as_floats(samples: np.ndarray) -> np.ndarray:
    return samples / np.float32(FULL_SCALE) if samples.dtype == np.int16 else samples
