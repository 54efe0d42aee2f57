"""Mel-cepstral distortion between vocoder envelopes: 24 coefficients up to 11 kHz, without level."""

from functools import cache

import numpy as np

from .vocoder import BANDS_HZ, product, resampler

N_COEFFICIENTS, N_POINTS = 24, 256
HIGHEST_HZ, ALL_PASS = 11_025, 0.455  # the usual warping for that bandwidth


def distortion_db(envelope_db: np.ndarray, other_db: np.ndarray) -> np.ndarray:
    """For each frame: 10 / ln 10 times the root of twice the summed squared differences."""
    return np.linalg.norm(product(envelope_db - other_db, to_mel_cepstrum()), axis=-1)


@cache
def to_mel_cepstrum() -> np.ndarray:
    """Scaled so that the length of a difference is its distortion in dB."""
    waves = np.cos(np.outer(_warped_angles(), np.arange(1, N_COEFFICIENTS + 1)))
    return product(to_mel_scale(), waves * 2**0.5 / N_POINTS).astype(np.float32)


def to_mel_scale() -> np.ndarray:
    warped = _warped_angles()
    angles = warped - 2 * np.arctan2(ALL_PASS * np.sin(warped), 1 + ALL_PASS * np.cos(warped))
    return resampler(BANDS_HZ, angles / np.pi * HIGHEST_HZ)


def _warped_angles() -> np.ndarray:
    return np.pi * (np.arange(N_POINTS) + 0.5) / N_POINTS
