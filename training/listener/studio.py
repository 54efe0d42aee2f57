"""A take into audio that is never quite the same: detuned, filtered, driven, in some room.

Each instrument is sampled from the SoundFont once. Playing those samples is several times quicker
than the synthesizer, and lets every part be treated on its own.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.signal import oaconvolve

from ...features.audio.spectra import RATE
from ...music.audio import resample
from ...support.jit import kernel
from .scores import DRUMS, FIRST_EFFECT, MELODY, notes_of
from .soundfont import SYNTH_RATE, synthesized
from .takes import Take
from .voice import sung

SAMPLE_S, SAMPLE_GAP_S = 4, 1
ROOTS, DRUM_KEYS = np.arange(24, 105, 5), np.arange(35, 82)
KITS = (0, 0, 8, 16, 24, 25, 32, 40)
ELECTRIC_PROGRAMS = range(26, 35)
SHARE_SUNG = 0.6


def recorded(take: Take, soundfont: Path, rng: Generator) -> np.ndarray:
    """Mono at RATE."""
    mix = np.zeros(round(take.seconds * RATE), np.float32)
    tuning = rng.uniform(-0.35, 0.35) * (rng.random() < 0.3)
    is_sung = rng.random() < SHARE_SUNG
    for part in np.unique(take.notes["part"]):
        if part != MELODY or not is_sung:
            notes = take.notes[take.notes["part"] == part]
            mix += _played(notes, take.programs[part], len(mix), tuning, soundfont, rng)
    if is_sung:
        voice = sung(take.notes[take.notes["part"] == MELODY], len(mix), tuning, rng)
        mix += voice * np.float32((_rms(mix) or 1) * rng.lognormal(-0.1, 0.4) / (_rms(voice) or 1))
    mix /= _rms(mix) or 1
    if rng.random() < 0.75:
        decay_s = rng.uniform(0.04, 0.3)
        times_s = np.arange(int(4 * decay_s * RATE)) / RATE
        room = rng.normal(size=len(times_s)) * np.exp(-times_s / decay_s) * (times_s > 0.012)
        room *= rng.uniform(0.1, 0.8) / np.linalg.norm(room)
        mix += oaconvolve(mix, room.astype(np.float32))[: len(mix)]
    if rng.random() < 0.3:
        mix = np.tanh(mix * rng.uniform(0.2, 0.7))
    if rng.random() < 0.3:
        mix += rng.standard_normal(len(mix), np.float32) * 10 ** rng.uniform(-3, -1.4)
    return mix


def _rms(audio: np.ndarray) -> float:
    return float(np.sqrt(audio @ audio / len(audio)))


def _played(
    notes: np.ndarray, program: int, length: int, tuning: float, soundfont: Path, rng: Generator
) -> np.ndarray:
    if program >= DRUMS:
        notes = notes[np.isin(notes["pitch"], DRUM_KEYS)]
        program, rows = DRUMS + int(rng.choice(KITS)), notes["pitch"] - DRUM_KEYS[0]
        semitones = rng.normal(0, 1.5, len(DRUM_KEYS))[rows]
        ends_s = notes["start"] + rng.uniform(0.15, 1.2)
        gains = rng.lognormal(0.2, 0.4, len(DRUM_KEYS))[rows]
    else:
        if rng.random() < 0.3:  # another of its family
            program = min(program // 8 * 8 + int(rng.integers(8)), FIRST_EFFECT - 1)
        # Reaching for a farther sample changes the size of the instrument.
        rows = np.abs(notes["pitch"][:, None] + rng.integers(-3, 4) - ROOTS).argmin(axis=1)
        semitones = notes["pitch"] - ROOTS[rows] + tuning + rng.normal(0, 0.04, len(notes))
        ends_s, gains = notes["end"], np.ones(len(notes))
    force = notes["velocity"] / 127
    brightness = np.minimum(1, rng.uniform(0.3, 2.5) * force)
    audio = _mixed(
        _samples(soundfont, program),
        rows,
        (notes["start"] * RATE).astype(np.int64),
        (ends_s * RATE).astype(np.int64),
        2 ** (semitones / 12),
        gains * force**2 * rng.lognormal(0, 0.4),
        brightness,
        np.exp(-1 / (RATE * rng.uniform(0.02, 0.15))),
        length,
    )
    if program in ELECTRIC_PROGRAMS and rng.random() < 0.3 and (level := _rms(audio)):
        audio = np.tanh(audio * (rng.uniform(1, 5) / level)) * (1.5 * level)
    return audio


@cache
def _samples(soundfont: Path, program: int) -> np.ndarray:
    pitches, each_s = DRUM_KEYS if program >= DRUMS else ROOTS, SAMPLE_S + SAMPLE_GAP_S
    starts_s = np.arange(len(pitches)) * each_s
    notes = notes_of(starts_s, starts_s + SAMPLE_S - 0.5, pitches, 100, 0)
    audio = synthesized(notes, (program,), len(pitches) * each_s, soundfont, is_dry=True)
    return resample(audio, SYNTH_RATE, RATE).reshape(len(pitches), -1)[:, : SAMPLE_S * RATE].copy()


@kernel
def _mixed(
    samples: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    speeds: np.ndarray,
    gains: np.ndarray,
    brightness: np.ndarray,
    release: float,
    length: int,
) -> np.ndarray:
    audio = np.zeros(length, np.float32)
    for note in range(len(rows)):
        sample, speed, gain = samples[rows[note]], speeds[note], gains[note]
        start, end, bright, filtered = starts[note], ends[note], brightness[note], 0.0
        faded = end + int(3.5 / (1 - release))
        for at in range(max(start, 0), min(length, faded, start + int((len(sample) - 2) / speed))):
            position = (at - start) * speed
            index = int(position)
            value = sample[index] + (position - index) * (sample[index + 1] - sample[index])
            filtered = (1 - bright) * filtered + bright * value
            if at > end:
                gain *= release
            audio[at] += gain * filtered
    return audio
