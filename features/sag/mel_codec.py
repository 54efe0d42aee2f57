"""The codec that needs no weights: log spectra on a mel-like scale, with phases found again."""

from functools import cache, partial

import numpy as np
from scipy.fft import irfft, rfft
from scipy.sparse import csr_array

from ...music.audio import SAMPLE_RATE
from ...support.jit import kernel
from ...support.parallel import workers
from ...support.progress import progress
from .conditions import HOP

IDENTITY = "mel-1"
WINDOW, STEP = 4096, 1024
N_BANDS, N_STEPS = 128, HOP // STEP  # a latent frame holds the spectra of its two halves
N_LATENTS = N_BANDS * N_STEPS
LOWEST_HZ, HIGHEST_HZ = 30, 16_000
CORNER_HZ = 250  # lower than mel's 700, so that bands are under a semitone wide from 300 Hz up
FLOOR = 2e-5
CENTRE, SPREAD = -7.0, 2.1  # they bring latents near zero mean and unit variance
TAPER = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
OVERLAP, N_BINS = WINDOW // STEP, WINDOW // 2 + 1
# Tones need many rounds to find their phases, and noise few. The bins below 5.5 kHz are those of a
# window a quarter as long, so most rounds are spent there, at a quarter of the cost.
PHASE_ROUNDS = {WINDOW // 4: 24, WINDOW: 8}  # by the window's length
UNMIXING_ROUNDS, MOMENTUM = 24, 0.99
STEPS_PER_PIECE, N_RANDOM_STEPS = 1280, 512
SAMPLES_AT_ONCE = 1 << 17  # few enough for the processor's cache


def encode(audio: np.ndarray) -> np.ndarray:
    frames = _frames(np.pad(audio[:, 0], (0, -len(audio) % HOP)))
    bands = [
        _filters() @ np.abs(np.asarray(rfft(frames[steps] * TAPER))).T ** 2
        for steps in _blocks(len(frames))
    ]
    magnitudes = np.sqrt(np.concatenate(bands, axis=1)) / (WINDOW / 4)
    return ((np.log(magnitudes + FLOOR) - CENTRE) / SPREAD).T.reshape(-1, N_LATENTS).T


def decode(latents: np.ndarray) -> np.ndarray:
    """By fast Griffin-Lim (Perraudin, Balazs and Søndergaard, 2013), always from the same phases."""
    logs = latents.T.reshape(-1, N_BANDS).astype(np.float32) * SPREAD + CENTRE
    powers, pieces = ((np.exp(logs) - FLOOR).clip(0) * (WINDOW / 4)) ** 2, []
    firsts = range(0, len(powers), STEPS_PER_PIECE)
    with workers() as threads, progress("Decoding", len(firsts)) as advance:
        for piece in threads.map(partial(_piece, powers), firsts):
            pieces.append(piece)
            advance()
    return np.concatenate(pieces)[:, None]


def _piece(powers: np.ndarray, first: int) -> np.ndarray:
    """A round reaches under a window either way, so with these margins the pieces meet exactly."""
    n_left = sum(PHASE_ROUNDS.values())

    def needed() -> slice:
        margin = OVERLAP * (n_left + 1)
        return slice(max(first - margin, 0), min(first + STEPS_PER_PIECE + margin, len(powers)))

    whole = needed()
    magnitudes = _unmixed(powers[whole])
    spectra = magnitudes * _random_phases()[np.arange(whole.start, whole.stop) % N_RANDOM_STEPS]
    for window, n_rounds in PHASE_ROUNDS.items():
        steps = needed()
        part = np.s_[steps.start - whole.start : steps.stop - whole.start, : window // 2 + 1]
        spectra[part] = _made_consistent(spectra[part].copy(), magnitudes[part].copy(), n_rounds)
        n_left -= n_rounds
    return _overlapped(spectra)[(first - whole.start) * STEP :][: STEPS_PER_PIECE * STEP]


def _made_consistent(spectra: np.ndarray, magnitudes: np.ndarray, n_rounds: int) -> np.ndarray:
    window, before = 2 * (spectra.shape[1] - 1), np.zeros_like(spectra)
    taper = TAPER[:: WINDOW // window].copy()
    for _ in range(n_rounds):
        frames = _frames(_overlapped(spectra), window)
        for steps in _blocks(len(spectra), window):
            consistent = np.asarray(rfft(frames[steps] * taper))
            _push(spectra[steps], consistent, before[steps], magnitudes[steps])
            before[steps] = consistent
    return spectra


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


def _unmixed(powers: np.ndarray) -> np.ndarray:
    """Magnitudes by bin that give these bands. Multiplicative updates keep peaks narrow."""
    filters, shares = _filters(), _shares()
    magnitudes = np.empty((len(powers), N_BINS), np.float32)
    for steps in _blocks(len(powers), N_BINS):
        bands = powers[steps].T.copy()
        by_bin = shares @ bands
        for _ in range(UNMIXING_ROUNDS):
            by_bin *= shares @ (bands / (filters @ by_bin + 1e-12))
        magnitudes[steps] = np.sqrt(by_bin).T
    return magnitudes


@cache
def _shares() -> csr_array:
    """(bins, bands): how much each band has to say about a bin."""
    filters = _filters().toarray()
    return csr_array((filters / (filters.sum(axis=0) + np.float32(1e-12))).T)


@cache
def _random_phases() -> np.ndarray:
    angles = np.random.default_rng(0).random((N_RANDOM_STEPS, N_BINS), np.float32) * (2 * np.pi)
    return np.cos(angles) + 1j * np.sin(angles)


def _frames(samples: np.ndarray, window: int = WINDOW) -> np.ndarray:
    step = window // OVERLAP
    padded = np.pad(samples, (window - step) // 2)
    return np.lib.stride_tricks.sliding_window_view(padded, window)[::step]


def _overlapped(spectra: np.ndarray) -> np.ndarray:
    n_steps, window = len(spectra), 2 * (spectra.shape[1] - 1)
    step, taper = window // OVERLAP, TAPER[:: WINDOW // window] / ((TAPER**2).sum() / STEP)
    total = np.zeros((n_steps + OVERLAP - 1, step), np.float32)
    for steps in _blocks(n_steps, window):
        frames = (np.asarray(irfft(spectra[steps])) * taper).reshape(-1, OVERLAP, step)
        for part in range(OVERLAP):
            total[steps.start + part :][: len(frames)] += frames[:, part]
    return total.ravel()[(window - step) // 2 :][: n_steps * step]


def _blocks(n_steps: int, window: int = WINDOW) -> list[slice]:
    size = SAMPLES_AT_ONCE // window
    return [slice(first, first + size) for first in range(0, n_steps, size)]


@cache
def _filters() -> csr_array:
    """Triangles, each of which averages its bins."""
    edges = np.geomspace(LOWEST_HZ + CORNER_HZ, HIGHEST_HZ + CORNER_HZ, N_BANDS + 2) - CORNER_HZ
    place = np.interp(np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE), edges, np.arange(N_BANDS + 2))
    triangles = np.maximum(1 - np.abs(place - np.arange(1, N_BANDS + 1)[:, None]), 0)
    return csr_array((triangles / triangles.sum(axis=1, keepdims=True)).astype(np.float32))
