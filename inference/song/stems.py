"""The song's own WAV files, which are 16-bit and can be long, without needless copies."""

import io

import numpy as np
import soundfile

from ...music.audio import read_audio, wav_bytes
from .folder import Kept

FULL_SCALE = 1 << 15
CHUNK = 1 << 16  # samples, few enough for the processor's cache


def stem_bytes(audio: np.ndarray) -> bytes:
    """NumPy rounds to 16 bits several times as fast as libsndfile."""
    rounded = np.empty(audio.shape, np.int16)
    for start in range(0, len(audio), CHUNK):
        scaled = audio[start : start + CHUNK] * FULL_SCALE
        rounded[start : start + CHUNK] = np.rint(scaled.clip(-FULL_SCALE, FULL_SCALE - 1))
    del audio  # a caller that kept no name for it has its memory back
    return wav_bytes(rounded)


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
