"""The front end of the analysers: a quick spectrum for rhythm, and a sharp one for harmony."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from ...music.audio import mono, resample
from ...support.errors import NotelakeError
from .pitch import hertz_of

RATE = 16_000
FRAMES_PER_S = 50
FRAMES_PER_STEP = 5  # harmony moves in steps of several frames
STEPS_PER_S = FRAMES_PER_S // FRAMES_PER_STEP
HOP = RATE // FRAMES_PER_S
BAND_WINDOW, PITCH_WINDOW = 1024, 4096
N_BANDS = 64
LOWEST_PITCH, N_OCTAVES = 24, 7
N_PITCHES = 12 * N_OCTAVES
TUNING_PITCHES = (55, 96)  # lower partials are too close together, and higher ones run sharp
MAX_TUNING_WINDOWS = 200
LOUD_PERCENTILE = 95
SILENT_RMS = 1e-4  # -80 dBFS: nothing quieter counts as sound, however quiet the recording
WINDOWS_AT_ONCE = 256


@dataclass(frozen=True)
class Spectra:
    """Magnitudes relative to the recording's loud passages. Frame i is centred on i / 50 s."""

    bands: np.ndarray  # (frames, N_BANDS)
    pitches: np.ndarray  # (steps, N_PITCHES), semitones in the recording's own tuning
    level: np.ndarray  # (frames,) RMS; 0 in silence
    seconds: float


def spectra_of(audio: np.ndarray, rate: int) -> Spectra:
    samples = _checked(audio, rate)
    step = HOP * FRAMES_PER_STEP
    n_steps = len(samples) // step + 1
    padded = np.zeros(n_steps * step + PITCH_WINDOW, np.float32)
    padded[PITCH_WINDOW // 2 :][: len(samples)] = samples

    def windows(size: int, hop: int) -> np.ndarray:
        centred = padded[(PITCH_WINDOW - size) // 2 :]
        return sliding_window_view(centred, size)[: n_steps * step : hop]

    level = windows(HOP, HOP).std(axis=1)
    level[level < SILENT_RMS] = 0
    loud = float(np.percentile(level[level > 0], LOUD_PERCENTILE)) if level.any() else np.inf
    long_windows = windows(PITCH_WINDOW, step)
    pitch_filters = _pitch_filters(round(_tuning_semitones(long_windows), 1))
    return Spectra(
        _filtered(windows(BAND_WINDOW, HOP), _band_filters()) / loud,
        _filtered(long_windows, pitch_filters) / loud,
        level / loud,
        len(audio) / rate,
    )


def _checked(audio: np.ndarray, rate: int) -> np.ndarray:
    if rate <= 0:
        raise NotelakeError(f"The sample rate must be positive, not {rate}.")
    if audio.ndim not in (1, 2) or (audio.ndim == 2 and not 0 < audio.shape[1] <= 8):
        raise NotelakeError(f"Audio must be (samples,) or (samples, channels), not {audio.shape}.")
    samples = mono(audio.astype(np.float32, copy=False))
    if not np.isfinite(samples).all():
        raise NotelakeError("The audio holds NaN or infinite samples. Check what produced it.")
    return resample(samples, rate, RATE)


def _magnitudes(windows: np.ndarray) -> Iterator[np.ndarray]:
    size = windows.shape[1]
    taper = (np.hanning(size) * 4 / size).astype(np.float32)
    for start in range(0, len(windows), WINDOWS_AT_ONCE):
        yield np.abs(np.asarray(rfft(windows[start : start + WINDOWS_AT_ONCE] * taper)))


def _filtered(windows: np.ndarray, filters: np.ndarray) -> np.ndarray:
    powers = [np.square(part[:, : len(filters)]) @ filters for part in _magnitudes(windows)]
    return np.sqrt(np.concatenate(powers))


def _tuning_semitones(windows: np.ndarray) -> float:
    """How far the spectral peaks lie from A = 440 Hz, as a mean around the circle."""
    low, high = (hertz_of(np.array(TUNING_PITCHES)) * PITCH_WINDOW / RATE).astype(int)
    sample = windows[:: max(4, len(windows) // MAX_TUNING_WINDOWS)]
    logs = np.log(np.concatenate(list(_magnitudes(sample)))[:, low - 1 : high + 1] + 1e-9)
    below, middle, above = logs[:, :-2], logs[:, 1:-1], logs[:, 2:]
    peaks = np.nonzero((middle > below) & (middle > above))
    fall_below, fall_above = middle[peaks] - below[peaks], middle[peaks] - above[peaks]
    bins = low + peaks[1] + 0.5 * (fall_below - fall_above) / (fall_below + fall_above)
    semitones = 12 * np.log2(bins * RATE / PITCH_WINDOW / 440)
    return float(np.angle(np.exp(middle[peaks] + 2j * np.pi * semitones).sum()) / (2 * np.pi))


@cache
def _band_filters() -> np.ndarray:
    centres_hz = np.geomspace(30 + 200, 7400 + 200, N_BANDS) - 200  # linear below about 200 Hz
    return _triangles(centres_hz, np.gradient(centres_hz), BAND_WINDOW)


@cache
def _pitch_filters(tuning_semitones: float) -> np.ndarray:
    centres_hz = hertz_of(LOWEST_PITCH + tuning_semitones + np.arange(N_PITCHES))
    return _triangles(centres_hz, 0.7 * np.gradient(centres_hz), PITCH_WINDOW)


def _triangles(centres_hz: np.ndarray, widths_hz: np.ndarray, window: int) -> np.ndarray:
    bin_hz = RATE / window
    bins_hz = np.arange(0, min(RATE / 2, centres_hz[-1] + widths_hz[-1]), bin_hz)
    distances = np.abs(bins_hz[:, None] - centres_hz) / np.maximum(widths_hz, bin_hz)
    return np.maximum(1 - distances, 0).astype(np.float32)
