"""The dry vocal and the backing into one mastered stereo track."""

import math

import numpy as np

from ...music.audio import FULL_SCALE, SAMPLE_RATE, mono
from ...support.errors import NotelakeError
from ...support.parallel import in_threads
from . import effects
from .effects import BLOCK, K_WEIGHTING, amplitude, apply_gains, biquad, block_powers

SONG_LUFS = -14.0
CEILING_DB = -1.3  # leaves room for the error of any true-peak meter under -1 dBFS
STEM_LUFS = -20.0  # of the backing, before the two are summed
VOCAL_LEAD_DB = 2.0
MAX_LIMITING_DB = 6.0  # a mix that would need more stays quieter
QUIETEST_PEAK = 2e-4  # a stem under it holds nothing but dither

VOCAL_EQ = (
    biquad("high-pass", 80),
    biquad("bell", 600, -2.0, 0.5),
    biquad("high shelf", 6500, 4.0),
)
VOCAL_THRESHOLD_DB, VOCAL_RATIO = -2.0, 2.5  # the threshold is from the vocal's own loudness
VOCAL_REVERB_DB, VOCAL_DECAY_S, VOCAL_PREDELAY_S = -16.5, 1.5, 0.04
VOICE_BAND, VOICE_BAND_CUT = biquad("band-pass", 1500, q=0.7), 0.35  # of the backing, under words
BAND_LIMIT = biquad("low-pass", 18_000)  # above it, converters disagree about the true peak
FADE_S = 0.02


def mix(vocal: np.ndarray, backing: np.ndarray) -> np.ndarray:
    """Stereo, as long as the longer stem, and longer if the voice's reverb still sounds then.

    Either stem may be mono, int16, at any level, or silent.
    """
    voice, band = in_threads(lambda job: job[0](job[1]), [(_voice, vocal), (_band, backing)])
    response = effects.room(VOCAL_DECAY_S, VOCAL_PREDELAY_S) * amplitude(VOCAL_REVERB_DB)
    voice_powers = block_powers(voice)
    sung = np.flatnonzero(voice_powers > amplitude(2 * (STEM_LUFS - 30)))
    n_samples = max(len(voice), len(band), *(sung[-1:] * BLOCK + len(response)))
    song = band if len(band) == n_samples else np.pad(band, ((0, n_samples - len(band)), (0, 0)))

    presence = np.sqrt(voice_powers / voice.shape[1]) / amplitude(STEM_LUFS - 12)
    _make_room(song, np.pad(np.minimum(presence, 1), (0, n_samples // BLOCK + 1 - len(presence))))
    effects.add_sides(song, voice[:, 0], voice[:, -1])
    effects.add_reverb(song, voice[:, 0] if voice.shape[1] == 1 else mono(voice), response)
    if n_samples:
        _master(song)
    return song


def loudness_lufs(audio: np.ndarray) -> float:
    """Integrated loudness (ITU-R BS.1770) at 44.1 kHz; minus infinity for silence."""
    channels = (
        [audio[:, None]] if audio.ndim == 1 else np.split(audio, range(2, audio.shape[1], 2), 1)
    )
    return effects.gated_lufs(np.sum([_weighted_powers(pair) for pair in channels], 0))


def _weighted_powers(audio: np.ndarray) -> np.ndarray:
    chunks = effects.filtered_chunks(audio, K_WEIGHTING)
    return np.concatenate([np.zeros(0), *map(block_powers, chunks)])


def _stem(audio: np.ndarray, name: str) -> np.ndarray:
    """A copy with one or two channels and a peak of 1, or silence."""
    audio = mono(audio)[:, None] if audio.ndim == 1 or audio.shape[1] > 2 else audio
    peak = max(float(audio.max(initial=0)), -float(audio.min(initial=0)))
    if not math.isfinite(peak):
        raise NotelakeError(f"The {name} holds NaN or infinity. Export it again as PCM audio.")
    is_heard = peak > QUIETEST_PEAK * (FULL_SCALE if audio.dtype == np.int16 else 1)
    return np.multiply(audio, 1 / peak if is_heard else 0, dtype=np.float32, order="C")


def _gain_to(lufs: float, weighted_powers: np.ndarray) -> float:
    now = effects.gated_lufs(weighted_powers)
    return amplitude(lufs - now) if math.isfinite(now) else 1.0


def _voice(vocal: np.ndarray) -> np.ndarray:
    voice = _stem(vocal, "vocal")
    effects.apply_filter(voice, VOCAL_EQ)
    powers = _weighted_powers(voice) * (2 / voice.shape[1])  # a mono voice is heard on both sides
    levelled = powers * _gain_to(0, powers) ** 2
    gains = effects.compression(levelled, VOCAL_THRESHOLD_DB, VOCAL_RATIO, 0.008, 0.12)
    apply_gains(voice, gains * _gain_to(STEM_LUFS + VOCAL_LEAD_DB, powers * gains**2))
    return voice


def _band(backing: np.ndarray) -> np.ndarray:
    band = _stem(backing, "backing")
    band = np.repeat(band, 2, 1) if band.shape[1] == 1 else band
    band *= _gain_to(STEM_LUFS, _weighted_powers(band))
    return band


def _make_room(band: np.ndarray, presence: np.ndarray) -> None:
    """Dip the band where the consonants lie, for as long as the voice sings."""
    cuts, start = VOICE_BAND_CUT * effects.followed(presence, 0.02, 0.25), 0
    for dip in effects.filtered_chunks(band, [VOICE_BAND]):
        apply_gains(dip, cuts[start // BLOCK :][: len(dip) // BLOCK + 1])
        band[start : start + len(dip)] -= dip
        start += len(dip)


def _master(song: np.ndarray) -> None:
    effects.apply_filter(song, [BAND_LIMIT])
    powers, ceiling = _weighted_powers(song), amplitude(CEILING_DB)
    plain = drive = _gain_to(SONG_LUFS, powers)
    peaks = effects.true_peaks(song, 0.4 * ceiling / plain)
    gains = plain * effects.limiting(peaks * plain, ceiling)
    for _ in range(3):  # limiting costs loudness, which more drive wins back
        drive *= _gain_to(SONG_LUFS, powers * gains**2)
        drive = min(drive, plain * amplitude(MAX_LIMITING_DB))
        gains = drive * effects.limiting(peaks * drive, ceiling)
    apply_gains(song, gains)
    tail = song[-round(FADE_S * SAMPLE_RATE) :]
    tail *= np.linspace(1, 0, len(tail), dtype=np.float32)[:, None]
