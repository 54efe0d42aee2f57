"""What a singer's recordings say of them: range, languages and vibrato."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .phonemes import BREATH, LANGUAGES
from .takes import Take
from .vocoder import FRAME_RATE

COMFORTABLE, USABLE = (5, 95), (0.5, 99.5)  # percentiles of the time sung
MIN_LANGUAGE_SHARE = 0.02  # of a singer's phonemes; a borrowed word is not a language
MIN_BREATH_SHARE = 0.1  # of the phrases
VIBRATO_HZ = np.arange(4, 8, 0.1)
VIBRATO_FROM, VIBRATO_FRAMES = 30, 60  # after the note's start, and at least


def traits_of(take: Take) -> dict[str, Any]:
    sung = take.sung
    lengths = np.diff([*sung.note_starts, sung.edges[-2]]).clip(1)
    return {
        "phonemes": sung.phonemes,
        "notes": np.column_stack([sung.note_pitch, lengths]).tolist(),
        "vibratos": list(_vibratos(take)),
    }


def profile_of(traits: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """From those of each of a singer's takes."""
    counts = Counter(name for own in traits for name in own["phonemes"])
    by_language = Counter(name[:2] for name in counts.elements() if "/" in name)
    least = MIN_LANGUAGE_SHARE * by_language.total()
    pitch, lengths = np.concatenate([own["notes"] for own in traits]).T
    vibratos = [vibrato for own in traits for vibrato in own["vibratos"]]
    semitones, hertz = np.median(vibratos or [(0, VIBRATO_HZ.mean())], 0).round(2).tolist()

    def pitches(percentiles: tuple[float, float]) -> list[int]:
        found = np.percentile(pitch, percentiles, weights=lengths, method="inverted_cdf")
        return found.astype(int).tolist()

    return {
        "languages": [language for language in LANGUAGES if by_language[language] > least],
        "comfortable": pitches(COMFORTABLE),
        "usable": pitches(USABLE),
        "vibrato_semitones": semitones,
        "vibrato_hz": hertz,
        "breathes": counts[BREATH] > MIN_BREATH_SHARE * len(traits),
        "phonemes": sorted(counts),
    }


def _vibratos(take: Take) -> Iterator[tuple[float, float]]:
    """The depth and rate of the strongest wave in each long note."""
    for start, end in pairwise([*take.sung.note_starts, take.sung.edges[-2]]):
        residual = take.residual[start + VIBRATO_FROM : end]
        frames = np.flatnonzero(np.isfinite(residual))
        if len(frames) >= VIBRATO_FRAMES:
            wave = residual[frames] - np.polyval(np.polyfit(frames, residual[frames], 1), frames)
            turns = np.exp(2j * np.pi * VIBRATO_HZ[:, None] * frames / FRAME_RATE)
            depths = 2 * np.abs((turns * wave).mean(1))
            yield float(depths.max()), float(VIBRATO_HZ[depths.argmax()])
