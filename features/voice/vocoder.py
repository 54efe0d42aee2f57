"""A harmonic-plus-noise vocoder. It knows nothing of phones or notes.

A frame is a pitch, a spectral envelope and the periodic share of the power in a few bands. All
three vary smoothly, so frames can be stretched, blended or predicted.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ...music.audio import SAMPLE_RATE

HOP = 294
FRAME_RATE = SAMPLE_RATE // HOP
N_BANDS = 84
BANDS_HZ = 2000 * np.expm1(np.linspace(0, np.log1p(20_000 / 2000), N_BANDS))
BAND_WIDTHS_HZ = np.gradient(BANDS_HZ).astype(np.float32)
PERIODICITY_HZ = np.array([500.0, 1800.0, 4000.0, 8000.0, 14_000.0])
FLOOR_DB = -150.0
NEPERS_PER_DB = np.float32(np.log(10) / 20)
TABLE = 2048  # samples in one period of the waveform
BLOCK = 128  # frames made at once, few enough for the processor's cache
DISPERSION_HZ = (2000, 6000)  # over which the harmonics' phases scatter; aligned, they buzz
NOISE_PULSING = 0.6  # breath passes the vocal folds in puffs
RUMBLE_HZ = 150
AIR_DB_PER_OCTAVE = -14.0
VOWEL_LEVEL_DB = -21.0
WINDOW_CORRELATION = 0.659  # of a Hann window with itself, a quarter of its length later


@dataclass(frozen=True)
class Frames:
    """FRAME_RATE of them a second, the first centred on the first sample."""

    pitch_hz: np.ndarray  # (frames,), above zero even where the sound is unvoiced
    envelope_db: np.ndarray  # (frames, N_BANDS): power per hertz at BANDS_HZ
    periodicity: np.ndarray  # (frames, 5): from 0 to 1, at PERIODICITY_HZ


def product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix` without BLAS, whose threads spin idly and change the last bits."""
    return np.einsum("...i,ij->...j" if matrix.ndim == 2 else "...i,i->...", rows, matrix)


def level_db(envelope_db: np.ndarray) -> np.ndarray:
    """The mean square of the sound that each envelope gives."""
    return 10 * np.log10(product(np.exp(2 * NEPERS_PER_DB * envelope_db), BAND_WIDTHS_HZ))


def resampler(from_hz: np.ndarray, to_hz: np.ndarray) -> np.ndarray:
    """The matrix that interpolates rows of values at `from_hz` to `to_hz`."""
    return np.array([np.interp(to_hz, from_hz, row) for row in np.eye(len(from_hz))], np.float32)


def with_air(envelope_db: np.ndarray) -> np.ndarray:
    """Envelopes that lack the highest bands, continued downwards from the last that they have."""
    count = envelope_db.shape[1]
    octaves = np.log2(BANDS_HZ[count:] / BANDS_HZ[count - 2])
    air_db = envelope_db[:, -4:].mean(1, keepdims=True) + AIR_DB_PER_OCTAVE * octaves
    return np.hstack([envelope_db, air_db.astype(np.float32)])


def analyse(audio: np.ndarray, rate: int, pitch_hz: np.ndarray) -> Frames:
    """The envelope is CheapTrick's (Morise 2015). Bands above half the rate repeat the highest."""
    size = 1 << int(np.ceil(np.log2(8 * rate / pitch_hz.min())))
    padded = np.pad(audio, (size // 2, size + int(len(pitch_hz) * rate / FRAME_RATE)))
    windows = np.lib.stride_tricks.sliding_window_view(padded.astype(np.float32), size)
    centres = np.rint(np.arange(len(pitch_hz)) * rate / FRAME_RATE).astype(int)
    blocks = [
        _analysed(windows[centres[at : at + BLOCK]], rate, pitch_hz[at : at + BLOCK, None])
        for at in range(0, len(pitch_hz), BLOCK)
    ]
    envelope_db, periodicity = map(np.concatenate, zip(*blocks, strict=True))
    return Frames(pitch_hz, envelope_db, periodicity.clip(0, 1))


def _analysed(sound: np.ndarray, rate: int, pitch_hz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Power spectra are even, so a cosine transform of one half takes them to lags and back."""
    from scipy.fft import dct, idct  # singing alone needs no SciPy

    size, pitch32 = sound.shape[1], pitch_hz.astype(np.float32)
    bins_hz, to_bands, from_bands = _bins(size, rate)
    # Smoothing needs float64, or the weak bands would drown in the strong ones' rounding.
    n_lags = int(3 * rate / pitch_hz.min()) + 2  # the window's correlation ends here
    power = _power(sound, pitch32 / rate, 3).astype(float) / rate
    smooth = np.asarray(idct(power, 1))[:, :n_lags]
    smooth *= np.sinc(np.arange(n_lags) * pitch_hz / rate * 2 / 3)
    power = np.asarray(dct(smooth, 1, len(bins_hz)), np.float32)
    lowest = np.take_along_axis(power, np.rint(pitch_hz * size / rate).astype(int), 1)
    power = np.maximum(np.where(bins_hz < pitch_hz, lowest, power), 10 ** (FLOOR_DB / 10))
    lags = np.arange(len(bins_hz), dtype=np.float32) * pitch32 / rate  # in periods
    lifter = np.sinc(lags) * (1.3 - 0.3 * np.cos(2 * np.pi * lags))
    cepstra = np.asarray(idct(np.log(power) / (2 * NEPERS_PER_DB), 1))
    envelope_db = np.asarray(dct(cepstra * lifter, 1)) @ to_bands
    # Each band's correlation after one period, over that of the window itself.
    whitened = _power(sound, pitch32 / rate, 4) / power * (bins_hz > pitch_hz / 2) + 1e-9
    alike = (whitened * np.cos(2 * np.pi * bins_hz / pitch32)) @ from_bands
    return envelope_db, alike / np.maximum(whitened @ from_bands, 1e-30) / WINDOW_CORRELATION


def _power(sound: np.ndarray, cycles_per_sample: np.ndarray, n_periods: int) -> np.ndarray:
    """Under a Hann window of so many periods, in the middle of each row."""
    from scipy.fft import rfft

    middle, reach = sound.shape[1] // 2, int(n_periods / 2 / cycles_per_sample.min()) + 1
    shares = np.arange(-reach, reach, dtype=np.float32) * cycles_per_sample / n_periods
    window = np.cos(np.pi * shares) ** 2 * (np.abs(shares) < 0.5)
    spectra = np.asarray(rfft(sound[:, middle - reach : middle + reach] * window, sound.shape[1]))
    return np.abs(spectra) ** 2 * (2 / np.sum(window**2, 1, keepdims=True))


@cache
def _bins(size: int, rate: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their frequencies, and the matrices from them to the envelope's and the periodicity's bands."""
    bins_hz = np.fft.rfftfreq(size, 1 / rate)
    to_bands, from_bands = resampler(bins_hz, BANDS_HZ), resampler(PERIODICITY_HZ, bins_hz)
    return bins_hz.astype(np.float32), to_bands, from_bands.T


def synthesize(frames: Frames, random: np.random.Generator) -> np.ndarray:
    """HOP samples for each frame, at 44.1 kHz."""
    n_frames = len(frames.pitch_hz)
    audio = np.zeros((n_frames + 1, HOP), np.float32)  # it begins one hop early
    edges_hz = np.pad(frames.pitch_hz.astype(float), 1, "edge")
    edge_cycles = np.cumsum(np.append(0, edges_hz[1:] + edges_hz[:-1])) / (2 * FRAME_RATE) % 1
    ramp = np.arange(HOP) / HOP
    fade = np.sin(np.pi * np.arange(2 * HOP, dtype=np.float32) / (2 * HOP))
    for at in range(0, n_frames, BLOCK):
        block = slice(at, min(at + BLOCK, n_frames))
        envelope_db, periodicity = frames.envelope_db[block], frames.periodicity[block]
        hz = edges_hz[at : block.stop + 2, None]
        cycles = (hz[:-1] * ramp + np.diff(hz, axis=0) * ramp**2 / 2) / FRAME_RATE
        cycles = (cycles + edge_cycles[at : block.stop + 1, None]).astype(np.float32)
        cycles -= np.floor(cycles)
        cycles = np.hstack([cycles[:-1], cycles[1:]])
        voiced = _read(_periods(frames.pitch_hz[block], envelope_db, periodicity), cycles)
        pulsing = 1 + NOISE_PULSING * periodicity[:, :1] * np.cos(np.float32(2 * np.pi) * cycles)
        # Overlapping tones add in amplitude, and overlapping noises in power.
        sound = (voiced * fade + _noise(envelope_db, periodicity, random) * pulsing) * fade
        audio[block] += sound[:, :HOP]
        audio[at + 1 : block.stop + 1] += sound[:, HOP:]
    return audio[1:].ravel()


def _periods(pitch_hz: np.ndarray, envelope_db: np.ndarray, periodicity: np.ndarray) -> np.ndarray:
    """One period of the harmonic part for each frame."""
    count = int(np.clip(PERIODICITY_HZ[-1] / pitch_hz.min(), 1, TABLE // 8))
    harmonics_hz = pitch_hz[:, None] * np.arange(1, count + 1)
    place = np.interp(harmonics_hz, BANDS_HZ, np.arange(N_BANDS)).astype(np.float32)
    share = product(periodicity, _periodicity_to_bands())
    density = np.exp(2 * NEPERS_PER_DB * envelope_db) * share
    power = np.exp(_sample(np.log(density + 1e-20), place)) * (harmonics_hz < PERIODICITY_HZ[-1])
    power *= pitch_hz[:, None].astype(np.float32)
    # A singer raises the first formant to meet a high note, so its power goes to the fundamental.
    below = 1.2 * pitch_hz[:, None] > BANDS_HZ
    power[:, 0] = np.maximum(power[:, 0], product(density * below, BAND_WIDTHS_HZ))
    power *= (product(density, BAND_WIDTHS_HZ) / (power.sum(1) + 1e-20))[:, None]
    scatter = np.interp(harmonics_hz, DISPERSION_HZ, (0, 1)) * _scattered_phases()[:count]
    phase = _sample(product(envelope_db, _minimum_phase()), place) + scatter.astype(np.float32)
    spectrum = np.zeros((len(pitch_hz), count + 1), np.complex64)
    spectrum[:, 1:] = np.sqrt(power / 2) * (np.cos(phase) + 1j * np.sin(phase))
    return np.fft.irfft(spectrum, TABLE, norm="forward")


def _read(periods: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    return _sample(np.hstack([periods, periods[:, :1]]), cycles * TABLE)


def _sample(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each row, interpolated at its own places."""
    whole = np.minimum(np.floor(places), rows.shape[1] - 2)
    at = whole.astype(np.intp) + rows.shape[1] * np.arange(len(rows))[:, None]
    before = rows.take(at)
    return before + (places - whole) * (rows.take(at + 1) - before)


def _noise(
    envelope_db: np.ndarray, periodicity: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    share = np.maximum(1 - product(periodicity, _periodicity_to_bands()), 0)
    size = product(np.exp(NEPERS_PER_DB * envelope_db) * np.sqrt(share), _bands_to_noise_bins())
    white = random.standard_normal((len(size), 2 * (HOP + 1)), np.float32).view(np.complex64)
    return np.fft.irfft(size * white, norm="forward")


@cache
def _periodicity_to_bands() -> np.ndarray:
    return resampler(PERIODICITY_HZ, BANDS_HZ)


@cache
def _bands_to_noise_bins() -> np.ndarray:
    bins_hz = np.fft.rfftfreq(2 * HOP, 1 / SAMPLE_RATE)
    passed = np.interp(
        bins_hz, (RUMBLE_HZ / 2, RUMBLE_HZ, BANDS_HZ[-2], BANDS_HZ[-1]), (0, 1, 1, 0)
    )
    return (resampler(BANDS_HZ, bins_hz) * passed * np.sqrt(bins_hz[1] / 4)).astype(np.float32)


@cache
def _minimum_phase() -> np.ndarray:
    """The matrix from an envelope to the phase of a causal filter, as the vocal tract is."""
    bins_hz = np.fft.rfftfreq(TABLE, 1 / SAMPLE_RATE)
    cepstra = np.fft.irfft(resampler(BANDS_HZ, bins_hz) * NEPERS_PER_DB)[:, : TABLE // 2]
    return product(np.fft.rfft(2 * cepstra, TABLE).imag, resampler(bins_hz, BANDS_HZ))


@cache
def _scattered_phases() -> np.ndarray:
    return np.random.default_rng(0).uniform(-np.pi, np.pi, TABLE)
