"""The codec that needs no weights: log spectra on a mel-like scale, with phases found again."""

from functools import cache

import numpy as np
from scipy.fft import irfft, rfft
from scipy.sparse import csr_array

from ...music.audio import SAMPLE_RATE
from ...support.jit import kernel
from ...support.parallel import in_threads
from .conditions import HOP

IDENTITY = "mel-1"
WINDOW, STEP = 4096, 1024
N_BANDS, N_STEPS = 128, HOP // STEP  # a latent frame holds the spectra of its two halves
N_LATENTS = N_BANDS * N_STEPS
LOWEST_HZ, HIGHEST_HZ = 30, 16_000
CORNER_HZ = 250  # lower than mel's 700, so that bands are under a semitone wide from 300 Hz up
FLOOR = 2e-5
CENTRE, SPREAD = -7.0, 2.1  # they bring latents near zero mean and unit variance
UNMIXING_ROUNDS, PHASE_ROUNDS, MOMENTUM = 24, 32, 0.99
STEPS_AT_ONCE, STEPS_PER_PIECE = 512, 2048
TAPER = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


def encode(audio: np.ndarray) -> np.ndarray:
    frames = _frames(np.pad(audio[:, 0], (0, -len(audio) % HOP)))
    bands = [
        _filters() @ np.abs(np.asarray(rfft(frames[first : first + STEPS_AT_ONCE] * TAPER))).T ** 2
        for first in range(0, len(frames), STEPS_AT_ONCE)
    ]
    magnitudes = np.sqrt(np.concatenate(bands, axis=1)) / (WINDOW / 4)
    return ((np.log(magnitudes + FLOOR) - CENTRE) / SPREAD).T.reshape(-1, N_LATENTS).T


def decode(latents: np.ndarray) -> np.ndarray:
    """By fast Griffin-Lim (Perraudin, Balazs and Søndergaard, 2013), always from the same phases."""
    # A round reaches under a window either way, so with this margin the pieces meet exactly.
    steps, margin = latents.T.reshape(-1, N_BANDS), (WINDOW // STEP) * (PHASE_ROUNDS + 1)

    def piece(first: int) -> np.ndarray:
        start = max(first - margin, 0)
        audio = _decoded(steps[start : first + STEPS_PER_PIECE + margin], start)
        return audio[(first - start) * STEP :][: STEPS_PER_PIECE * STEP]

    return np.concatenate(in_threads(piece, range(0, len(steps), STEPS_PER_PIECE)))[:, None]


def _decoded(steps: np.ndarray, first: int) -> np.ndarray:
    logs = steps.astype(np.float32).T * SPREAD + CENTRE
    magnitudes = np.sqrt(_unmixed(((np.exp(logs) - FLOOR).clip(0) * (WINDOW / 4)) ** 2)).T.copy()
    spectra = magnitudes * _starting_phases().take(first + np.arange(len(steps)), 0, mode="wrap")
    before = np.zeros_like(spectra)
    for _ in range(PHASE_ROUNDS):
        consistent = np.asarray(rfft(_frames(_overlapped(spectra)) * TAPER))
        _push(spectra, consistent, before, magnitudes)
        before = consistent
    return _overlapped(spectra)


@kernel
def _push(spectra: np.ndarray, now: np.ndarray, before: np.ndarray, magnitudes: np.ndarray) -> None:
    """Into `spectra`: the wanted magnitudes, with phases a little beyond the consistent ones."""
    back, tiny = np.float32(MOMENTUM / (1 + MOMENTUM)), np.float32(1e-24)
    for step in range(len(spectra)):
        for i in range(spectra.shape[1]):
            real = now[step, i].real - back * before[step, i].real
            imaginary = now[step, i].imag - back * before[step, i].imag
            scale = magnitudes[step, i] / np.sqrt(real * real + imaginary * imaginary + tiny)
            spectra[step, i] = complex(real * scale, imaginary * scale)


@cache
def _starting_phases() -> np.ndarray:
    turns = np.random.default_rng(0).random((STEPS_AT_ONCE, WINDOW // 2 + 1), np.float32)
    return np.exp(2j * np.float32(np.pi) * turns)


def _frames(samples: np.ndarray) -> np.ndarray:
    padded = np.pad(samples, (WINDOW - STEP) // 2)
    return np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::STEP]


def _overlapped(spectra: np.ndarray) -> np.ndarray:
    frames = (np.asarray(irfft(spectra)) * TAPER).reshape(len(spectra), -1, STEP)
    total = np.zeros((len(spectra) + WINDOW // STEP - 1, STEP), np.float32)
    for quarter in range(WINDOW // STEP):
        total[quarter : quarter + len(spectra)] += frames[:, quarter]
    return total.ravel()[(WINDOW - STEP) // 2 :][: len(spectra) * STEP] / ((TAPER**2).sum() / STEP)


def _unmixed(bands: np.ndarray) -> np.ndarray:
    """Powers by bin that give these bands. Multiplicative updates keep peaks narrow."""
    filters = _filters()
    weights = filters.sum(axis=0)[:, None] + np.float32(1e-12)
    powers = filters.T @ bands / weights
    for _ in range(UNMIXING_ROUNDS):
        powers *= filters.T @ (bands / (filters @ powers + 1e-12)) / weights
    return powers


@cache
def _filters() -> csr_array:
    """Triangles, each of which averages its bins."""
    edges = np.geomspace(LOWEST_HZ + CORNER_HZ, HIGHEST_HZ + CORNER_HZ, N_BANDS + 2) - CORNER_HZ
    place = np.interp(np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE), edges, np.arange(N_BANDS + 2))
    triangles = np.maximum(1 - np.abs(place - np.arange(1, N_BANDS + 1)[:, None]), 0)
    return csr_array((triangles / triangles.sum(axis=1, keepdims=True)).astype(np.float32))
