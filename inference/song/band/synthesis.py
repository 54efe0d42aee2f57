"""What the built-in instruments are made from: ringing modes, and coloured noise."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ....music.audio import SAMPLE_RATE
from ....support.jit import kernel

HIGHEST_HZ = 17_000
SPAN = 256  # samples of a mode that are worked out at once
INAUDIBLE = 2e-4  # of the strongest mode

Random = np.random.Generator
Response = Mapping[int, float]  # decibels, by hertz


class Sound(NamedTuple):
    """One key, held down."""

    wave: np.ndarray  # (samples, 2), at any level
    release_s: float  # how long it takes to fall by 60 dB once the key is let go


def hertz(pitch: float) -> float:
    return 440 * 2 ** ((pitch - 69) / 12)


def times_s(n_samples: int) -> np.ndarray:
    return np.arange(n_samples, dtype=np.float32) / np.float32(SAMPLE_RATE)


def low_pass(hz: np.ndarray, corner_hz: float, order: float) -> np.ndarray:
    return 1 / np.sqrt(1 + (hz / corner_hz) ** (2 * order))


def curve(hz: np.ndarray, points: Response) -> np.ndarray:
    """Gains on a line through the points."""
    return 10 ** (np.interp(np.log(hz + 1), np.log(list(points)), list(points.values())) / 20)


def spread(gains: np.ndarray, width: float, random: Random) -> np.ndarray:
    """For the left and right ear, which hear each mode at another level and phase."""
    side = width * (random.normal(size=len(gains)) + 1j * random.normal(size=len(gains)))
    return gains[:, None] * np.stack([1 + side, 1 - side], 1)


def ringing(n_samples: int, hz: np.ndarray, gains: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """A sum of sines with complex stereo gains, each falling by a factor e at its rate a second."""
    wave = np.zeros((-(-n_samples // SPAN) * SPAN, 2), np.float32)
    is_heard = hz < HIGHEST_HZ
    steps = np.exp((2j * np.pi * hz - rates)[is_heard] / SAMPLE_RATE)
    floor = INAUDIBLE * float(np.abs(gains).max())
    _ring(wave.reshape(-1, 2 * SPAN), steps, gains[is_heard].astype(complex), floor)
    return wave[:n_samples]


def noise(n_samples: int, colour: Response, width: float, random: Random) -> np.ndarray:
    """In stereo, and of unit power."""
    size = 1 << max(n_samples - 1, 1).bit_length()
    gains = curve(np.fft.rfftfreq(size, 1 / SAMPLE_RATE), colour)
    bins = random.standard_normal((2, 2 * len(gains)), np.float32).view(np.complex64)
    middle, side = np.fft.irfft(bins * gains.astype(np.float32))
    wave = np.stack([middle + width * side, middle - width * side], 1)
    return wave[:n_samples] / wave.std()


def faded_in(wave: np.ndarray, seconds: float) -> np.ndarray:
    n = max(round(seconds * SAMPLE_RATE), 1)
    wave[:n] *= np.sin(np.linspace(0, np.pi / 2, n, dtype=np.float32))[: len(wave), None] ** 2
    return wave


@kernel
def _ring(spans: np.ndarray, steps: np.ndarray, gains: np.ndarray, floor: float) -> None:
    sines, cosines = np.empty(2 * SPAN, np.float32), np.empty(2 * SPAN, np.float32)
    for mode in range(len(steps)):
        leap = 1 + 0j
        for i in range(SPAN):
            for channel in range(2):
                value = gains[mode, channel] * leap
                cosines[2 * i + channel], sines[2 * i + channel] = value.real, value.imag
            leap *= steps[mode]
        now, size = 1 + 0j, abs(gains[mode, 0]) + abs(gains[mode, 1])
        for span in range(len(spans)):
            real, imag = np.float32(now.real), np.float32(now.imag)
            if (abs(real) + abs(imag)) * size < floor:
                break
            for i in range(2 * SPAN):
                spans[span, i] += real * sines[i] + imag * cosines[i]
            now *= leap
