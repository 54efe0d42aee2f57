"""The female and the male voice, both made from the bank's one speaker."""

from functools import cache

import numpy as np

from ....features.voice.vocoder import BANDS_HZ, level_db, product, resampler
from .expression import wander

FORMANT_SCALES = {"female": 1.14, "male": 0.97}  # a shorter throat has higher formants
FOCUS = 0.15  # sung formants are narrower than spoken ones, and analysis has blurred them too
FOCUS_WIDTH_HZ = 350
TONE_HZ = (200, 600, 1500, 3000, 6000, 12_000)
TONE_DB = (1.5, 0, -1, -1, -1, 0)  # a little warmer than speech
WAVER_DB = 1.3  # no throat is still: a frozen spectrum sounds like an organ
WAVER_S = 0.12


def coloured(envelope_db: np.ndarray, voice: str, random: np.random.Generator) -> np.ndarray:
    """At the same level."""
    moved_db = product(envelope_db, _throat(voice))
    waver = np.column_stack([wander(random, len(envelope_db), WAVER_S) for _ in TONE_HZ])
    moved_db += product((TONE_DB + WAVER_DB * waver).astype(np.float32), _tone_to_bands())
    return moved_db + (level_db(envelope_db) - level_db(moved_db))[:, None]


@cache
def _throat(voice: str) -> np.ndarray:
    blur = np.exp(-0.5 * ((BANDS_HZ[:, None] - BANDS_HZ) / FOCUS_WIDTH_HZ) ** 2)
    same = np.eye(len(BANDS_HZ))
    sharpen = same + FOCUS * (same - blur / blur.sum(0))
    return product(
        sharpen.astype(np.float32), resampler(BANDS_HZ * FORMANT_SCALES[voice], BANDS_HZ)
    )


@cache
def _tone_to_bands() -> np.ndarray:
    return resampler(np.array(TONE_HZ), BANDS_HZ)
