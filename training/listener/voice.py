"""A rough singer. It has what misleads an analyser: slides, vibrato, vowels, early consonants."""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from ...features.audio.spectra import RATE

VOWEL_FORMANTS_HZ = np.array(
    [(730, 1100, 2500), (530, 1850, 2500), (300, 2250, 3000), (550, 850, 2450), (330, 900, 2300)]
)
BANDWIDTHS_HZ = (130, 160, 220)
MAX_NOTE_S = 4
FADE_S = 0.04


def sung(notes: np.ndarray, length: int, tuning: float, rng: Generator) -> np.ndarray:
    audio = np.zeros(length + (MAX_NOTE_S + 2) * RATE, np.float32)  # with a second's lead
    notes = np.sort(notes[notes["start"] > -0.5], order="start")
    if not len(notes):
        return audio[:length]
    octaves = round((rng.uniform(52, 70) - np.median(notes["pitch"])) / 12)
    pitches = notes["pitch"] + 12 * octaves + tuning + rng.normal(0, 0.12, len(notes))
    starts_s = notes["start"] + rng.normal(0, rng.uniform(0.003, 0.025), len(notes))
    ends_s = np.minimum(notes["end"], np.append(starts_s[1:], np.inf))
    vibrato, vibrato_hz, size = rng.uniform(0, 0.6), rng.uniform(4.5, 6.5), rng.uniform(0.9, 1.2)
    before = pitches[0]
    for start_s, end_s, pitch in zip(starts_s, ends_s, pitches, strict=True):
        if end_s - start_s < 0.05:
            continue
        times_s = (
            np.arange(int((min(end_s - start_s, MAX_NOTE_S) + FADE_S) * RATE), dtype="f4") / RATE
        )
        slide = float(np.clip(before - pitch, -3, 2)) * np.exp(-times_s / rng.uniform(0.01, 0.06))
        wobble = vibrato * np.minimum(times_s * 2.5, 1) * np.sin(2 * np.pi * vibrato_hz * times_s)
        cycles = np.cumsum(440 / RATE * np.exp2((float(pitch) - 69 + slide + wobble) / 12))
        vowel = (
            cycles - np.floor(cycles) - 0.5 + 0.03 * rng.standard_normal(len(cycles), np.float32)
        )
        formants_hz = VOWEL_FORMANTS_HZ[rng.integers(len(VOWEL_FORMANTS_HZ))] * size
        vowel = _resonated(vowel, formants_hz, BANDWIDTHS_HZ)
        vowel *= np.minimum(times_s / rng.uniform(0.015, 0.08), 1) * rng.lognormal(0, 0.25)
        vowel *= np.minimum(times_s[::-1] / FADE_S, 1)
        at = int((start_s + 1 - 0.01) * RATE)
        audio[at : at + len(vowel)] += vowel
        if rng.random() < 0.5:
            noise = rng.normal(size=int(rng.uniform(0.02, 0.12) * RATE))
            hiss = _resonated(noise, np.array([rng.uniform(2000, 7000)]), (2000,))
            audio[at - len(hiss) : at] += hiss * np.hanning(len(hiss)) * rng.uniform(0.1, 0.6)
        before = pitch
    return audio[RATE : RATE + length]


def _resonated(
    source: np.ndarray, centres_hz: np.ndarray, widths_hz: tuple[int, ...]
) -> np.ndarray:
    """At unit level."""
    poles = np.exp(np.pi * (2j * centres_hz - widths_hz) / RATE)
    sound = np.asarray(lfilter([1.0], np.poly([*poles, *poles.conj()]).real, source))
    return sound / sound.std()
