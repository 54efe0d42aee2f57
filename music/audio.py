"""Audio files. In memory, audio is float32: (samples,) or (samples, channels)."""

import io
from pathlib import Path

import numpy as np
import soundfile
import soxr

from ..support.errors import NotelakeError
from ..support.store import write_file

SAMPLE_RATE = 44_100
MAX_AUDIO_S = 3600
FULL_SCALE = 1 << 15
CHUNK = 1 << 16  # samples, few enough for the processor's cache


def read_audio(
    source: bytes | str | Path,
    rate: int = SAMPLE_RATE,
    name: str = "The audio",
    n_channels: int | None = None,
) -> np.ndarray:
    """WAV, FLAC, MP3 or Ogg at any rate, as (samples, channels). `name` is for messages about bytes."""
    name = name if isinstance(source, bytes) else str(source)
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as sound:
            if sound.frames > MAX_AUDIO_S * sound.samplerate:
                raise NotelakeError(f"{name} is over the limit of {MAX_AUDIO_S // 60} minutes.")
            audio, own_rate = sound.read(dtype="float32", always_2d=True), sound.samplerate
    except soundfile.LibsndfileError as error:
        raise NotelakeError(
            f"{name} cannot be read as WAV, FLAC, MP3 or Ogg: {error.error_string}"
        ) from error
    if not np.isfinite(audio.sum()):
        raise NotelakeError(f"{name} holds samples that are not numbers.")
    if n_channels in (None, audio.shape[1]):
        return resample(audio, own_rate, rate)
    return np.tile(resample(mono(audio), own_rate, rate)[:, None], n_channels or 1)


def write_audio(path: str | Path, audio: np.ndarray, rate: int = SAMPLE_RATE) -> None:
    write_file(path, wav_bytes(audio, rate))


def wav_bytes(audio: np.ndarray, rate: int = SAMPLE_RATE) -> bytes:
    """16 bits, which every player and editor takes."""
    audio = _rounded(audio)  # a caller that kept no name for the floats has their memory back
    soundfile.write(buffer := io.BytesIO(), audio, rate, "PCM_16", format="WAV")
    return buffer.getvalue()


def flac_bytes(audio: np.ndarray, rate: int = SAMPLE_RATE) -> bytes:
    soundfile.write(buffer := io.BytesIO(), _rounded(audio), rate, "PCM_16", format="FLAC")
    return buffer.getvalue()


def _rounded(audio: np.ndarray) -> np.ndarray:
    """NumPy rounds floats to 16 bits several times as fast as libsndfile."""
    rounded = np.empty(audio.shape, np.int16)
    for start in range(0, len(audio), CHUNK):
        scaled = audio[start : start + CHUNK] * FULL_SCALE
        rounded[start : start + CHUNK] = np.rint(scaled.clip(-FULL_SCALE, FULL_SCALE - 1))
    return rounded


def resample(audio: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    return audio if rate == new_rate else soxr.resample(audio, rate, new_rate)


def mono(audio: np.ndarray) -> np.ndarray:
    return (
        audio
        if audio.ndim == 1
        else audio @ np.full(audio.shape[1], 1 / audio.shape[1], audio.dtype)
    )
