"""The key of a recording."""

import numpy as np

from ...music.keys import Key
from .spectra import spectra_of

# Krumhansl and Kessler's ratings of each pitch class, in major and in minor.
PROFILES = (
    (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88),
    (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17),
)


def find_key(audio: np.ndarray, rate: int) -> Key:
    chroma = spectra_of(audio, rate).pitches.reshape(-1, 12).sum(axis=0)
    keys = [Key(tonic, is_minor) for is_minor in (False, True) for tonic in range(12)]
    return max(
        keys, key=lambda k: np.corrcoef(chroma, np.roll(PROFILES[k.is_minor], k.tonic))[0, 1]
    )
