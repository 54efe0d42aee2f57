"""The four strongest bins of a constant-Q transform, frame by frame."""

from functools import cache

import numpy as np
from scipy.fft import fft, rfft
from scipy.sparse import csr_array

from ...music.audio import SAMPLE_RATE, resample
from .pitch import hertz_of

HOP, N_KEPT = 512, 4
N_BINS = 128  # one for each MIDI pitch
HIGH_PASS_HZ = 261.6
LOWEST_PITCH = 43  # 17 dB down after the high-pass; the windows of lower bins would be too long
DECIMATION, WINDOW = 2, 4096
QUIETEST = 0.01  # of the loud frames: below it a frame is silence, not four random bins
FRAMES_AT_ONCE = 512


def top_pitches(samples: np.ndarray) -> np.ndarray:
    """(4, frames) for mono audio at 44.1 kHz: MIDI pitch plus one, strongest first, 0 in silence."""
    n_frames, hop = -(-len(samples) // HOP), HOP // DECIMATION
    low = resample(samples, SAMPLE_RATE, SAMPLE_RATE // DECIMATION)
    padded = np.pad(low, (WINDOW // 2 - hop // 2, WINDOW))
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::hop][:n_frames]
    sounding = np.flatnonzero(frames[:, WINDOW // 2 - hop : WINDOW // 2 + hop].any(axis=1))
    strengths = np.zeros((n_frames, _kernels().shape[0]), np.float32)  # type: ignore[index]
    for first in range(0, len(sounding), FRAMES_AT_ONCE):
        rows = sounding[first : first + FRAMES_AT_ONCE]
        strengths[rows] = np.abs(_kernels() @ np.asarray(rfft(frames[rows])).T).T
    top, peaks = np.argsort(-strengths, axis=1)[:, :N_KEPT], strengths.max(axis=1)
    is_heard = peaks > QUIETEST * np.percentile(peaks[sounding], 95) if len(sounding) else peaks > 0
    return ((top + LOWEST_PITCH + 1) * is_heard[:, None]).T.astype(np.uint8)


@cache
def _kernels() -> csr_array:
    """Brown and Puckette's spectral kernels, with the high-pass folded in."""
    rate = SAMPLE_RATE / DECIMATION
    hertz = hertz_of(np.arange(LOWEST_PITCH, N_BINS))
    hertz = hertz[hertz < 0.45 * rate, None]
    place, lengths = np.arange(WINDOW) - WINDOW // 2, rate / hertz / (2 ** (1 / 12) - 1)
    taper = np.cos(np.pi * place / lengths) ** 2 * (np.abs(place) < lengths / 2) / lengths
    waves = taper * np.exp(2j * np.pi * hertz * place / rate)
    spectra = np.asarray(fft(waves))[:, : WINDOW // 2 + 1].conj()
    spectra[np.abs(spectra) < 0.01 * np.abs(spectra).max(axis=1, keepdims=True)] = 0
    gain = (1 + (HIGH_PASS_HZ / hertz) ** 4) ** -0.5  # a second-order Butterworth filter's
    return csr_array((spectra * gain).astype(np.complex64))
