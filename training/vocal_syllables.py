"""Examples for the network that hears syllables: singing, as other throats and rooms would give it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import fftconvolve, lfilter

from ..features.audio.spectra import FRAMES_PER_S, RATE, spectra_of
from ..features.audio.vocal_network import syllable_inputs
from .listener.fitting import coloured
from .vocal_fitting import Batch

SPREAD_S = 0.02  # of the target around an onset
SPEEDS = (0.8, 1.3)  # which also change the pitch and the size of the throat
EXCERPTS_PER_SOURCE, EXCERPT_FRAMES = 10, 150


class Singing(NamedTuple):
    audio: np.ndarray  # mono, at the rate of the spectra
    vowels_s: np.ndarray  # where each begins
    doubtful_s: np.ndarray  # what may or may not be heard as a syllable


def frames_of(takes: Iterable[Singing], rng: Generator) -> np.ndarray:
    """End to end: for each frame its bands, its target, and how much that counts."""
    frames = []
    for take in takes:
        rate = round(RATE * np.exp(rng.uniform(*np.log(SPEEDS))))
        bands = spectra_of(_recorded(take.audio, rng), rate).bands
        times_s = np.arange(len(bands)) / FRAMES_PER_S * rate / RATE
        target = _peaks(times_s, take.vowels_s)
        counts = (_peaks(times_s, take.doubtful_s) < 0.02) | (target > 0.1)
        frames.append(np.column_stack([bands, target, counts]).astype(np.float32))
    return np.concatenate(frames)


def syllable_batch(sources: Sequence[np.ndarray], rng: Generator) -> Batch:
    excerpts = np.stack(
        [
            frames[start : start + EXCERPT_FRAMES]
            for frames in sources
            for start in rng.integers(len(frames) - EXCERPT_FRAMES, size=EXCERPTS_PER_SOURCE)
        ]
    )
    bands = coloured(excerpts[..., :-2], rng).reshape(len(excerpts), EXCERPT_FRAMES, -1)
    return syllable_inputs(bands), excerpts[..., -2:-1], excerpts[..., -1:]


def _peaks(times_s: np.ndarray, at_s: np.ndarray) -> np.ndarray:
    apart_s = np.abs(times_s[:, None] - at_s).min(axis=1, initial=1)
    return np.exp(-0.5 * (apart_s / SPREAD_S) ** 2)


def _recorded(audio: np.ndarray, rng: Generator) -> np.ndarray:
    """With an unsteady level, and at random with distortion, a room and noise."""
    turns = rng.normal(0, 0.25, 2 + 3 * len(audio) // RATE)
    audio = audio * np.exp(np.interp(np.arange(len(audio)) * 3 / RATE, range(len(turns)), turns))
    audio = audio / audio.std()
    if rng.random() < 0.25:
        audio = np.tanh(audio * rng.uniform(0.3, 2))
    if rng.random() < 0.5:
        room = rng.normal(size=RATE) * 1000 ** -(np.arange(RATE) / RATE / rng.uniform(0.2, 1.4))
        room *= rng.uniform(0.05, 0.7) / np.linalg.norm(room)
        audio = audio + fftconvolve(audio, room)[: len(audio)]
    noise = np.asarray(lfilter([1], [1, -rng.uniform(0, 0.98)], rng.normal(size=len(audio))))
    return audio + noise * audio.std() / noise.std() * 10 ** rng.uniform(-3.5, -1)
