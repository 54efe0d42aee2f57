"""One key of a SoundFont, played: its samples tuned, looped, filtered and shaped."""

import math

import numpy as np

from ....music.audio import SAMPLE_RATE
from ....support.jit import kernel
from .soundfont import Sample, SoundFont
from .synthesis import Sound

STEP = 32  # samples between changes of pitch and filter
# Generators, by their numbers. An envelope is eight in a row, from its delay on.
START, END, LOOP_START, LOOP_END = (0, 4), (1, 12), (2, 45), (3, 50)  # fine and coarse
ENVELOPE_TO_PITCH, CUTOFF, RESONANCE, ENVELOPE_TO_CUTOFF, PAN = 7, 8, 9, 11, 17
MODULATION_ENVELOPE, VOLUME_ENVELOPE, RELEASE, FIXED_KEY, ATTENUATION = 25, 33, 38, 46, 48
COARSE_TUNE, FINE_TUNE, SAMPLE_MODES, SCALE_TUNING, ROOT_KEY = 51, 52, 54, 56, 58
ATTENUATION_SCALE = 0.4  # fonts are voiced for the first sound card, which took this share of it
RELEASE_RANGE_S = (0.03, 2.0)


def sampled(
    font: SoundFont, program: int, is_drum: bool, key: int, velocity: int, n_samples: int
) -> Sound:
    wave, release_s = np.zeros((n_samples, 2), np.float32), RELEASE_RANGE_S[0]
    for values, sample in font.zones(program, is_drum, key, velocity):
        _add_zone(wave, values, sample, key if values[FIXED_KEY] < 0 else values[FIXED_KEY])
        release_s = max(release_s, 0.6 * _seconds(values[RELEASE]))  # the font's is for 100 dB
    return Sound(wave, min(release_s, RELEASE_RANGE_S[1]))


def _add_zone(wave: np.ndarray, values: np.ndarray, sample: Sample, key: float) -> None:
    size = len(sample.wave)
    start, end, loop_start, loop_end = (
        int(np.clip(base + values[fine] + 32_768 * values[coarse], 0, size))
        for base, (fine, coarse) in zip(
            (0, size, sample.loop_start, sample.loop_end),
            (START, END, LOOP_START, LOOP_END),
            strict=True,
        )
    )
    is_looped = int(values[SAMPLE_MODES]) % 2 and loop_start < loop_end
    time_s = np.arange(len(wave) // STEP + 2) * STEP / SAMPLE_RATE
    rise, fall = _envelope(values[VOLUME_ENVELOPE:], key, time_s)
    attenuation_db = ATTENUATION_SCALE * np.clip(values[ATTENUATION], 0, 1440) / 10
    gains = rise * 10 ** (-(100 * fall + attenuation_db) / 20)
    rise, fall = _envelope(values[MODULATION_ENVELOPE:], key, time_s)
    modulation = rise * (1 - fall)

    root = values[ROOT_KEY] if values[ROOT_KEY] >= 0 else sample.pitch
    cents = (key - root) * values[SCALE_TUNING] + 100 * values[COARSE_TUNE] + values[FINE_TUNE]
    cents = np.clip(cents + sample.cents + modulation * values[ENVELOPE_TO_PITCH], -12_000, 12_000)
    cutoff = np.clip(values[CUTOFF] + modulation * values[ENVELOPE_TO_CUTOFF], 1500, 13_500)
    angle = (np.clip(values[PAN], -500, 500) / 1000 + 0.5) * math.pi / 2
    _play(
        wave,
        sample.wave[: loop_end if is_looped else end],
        start,
        loop_end - loop_start if is_looped else 0,
        2 ** (cents / 1200) * sample.rate / SAMPLE_RATE,
        np.tan(np.pi * 8.176 * 2 ** (cutoff / 1200) / SAMPLE_RATE),
        math.sqrt(2) * 10 ** (-np.clip(values[RESONANCE], 0, 240) / 200),
        gains[:, None] * [math.cos(angle), math.sin(angle)],
    )


def _seconds(timecents: float) -> float:
    return 2 ** (min(max(timecents, -12_000), 8000) / 1200)


def _envelope(values: np.ndarray, key: float, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far it has risen, and how far fallen since, each from 0 to 1."""
    delay, attack, hold, decay, sustain, _, hold_by_key, decay_by_key = values[:8]
    since_s = time_s - _seconds(delay)
    falling_s = since_s - _seconds(attack) - _seconds(hold + hold_by_key * (60 - key))
    fall = falling_s / _seconds(decay + decay_by_key * (60 - key))
    rise = (since_s + _seconds(-12_000)) / _seconds(attack)
    return np.clip(rise, 0, 1), np.clip(fall, 0, min(max(sustain / 1000, 0), 1))


@kernel
def _play(
    wave: np.ndarray,
    sample: np.ndarray,
    start: int,
    loop: int,
    speeds: np.ndarray,
    cutoffs: np.ndarray,
    damping: float,
    gains: np.ndarray,
) -> None:
    """Cubic interpolation into a state-variable low-pass. The last `loop` samples repeat."""
    size, at, band, low = len(sample), float(start), 0.0, 0.0
    near = np.zeros(4)
    for i in range(len(wave)):
        step = i // STEP
        if at >= size:
            if not loop:
                return
            at = size - loop + (at - size) % loop
        for k in range(4):
            j = max(int(at) + k - 1, 0)
            near[k] = (
                sample[j] if j < size else sample[size - loop + (j - size) % loop] if loop else 0
            )
        a, b, c, d, x = near[0], near[1], near[2], near[3], at - int(at)
        value = b + 0.5 * x * (c - a + x * (2 * a - 5 * b + 4 * c - d + x * (3 * (b - c) + d - a)))
        g = cutoffs[step]
        high = (value + 1e-20 - (damping + g) * band - low) * (1 / (1 + g * (damping + g)))
        middle = band + g * high
        value = low + g * middle
        band, low = middle + g * high, value + g * middle
        for channel in range(2):
            glide = (gains[step + 1, channel] - gains[step, channel]) * (i % STEP) / STEP
            wave[i, channel] += value * (gains[step, channel] + glide)
        at += speeds[step]
