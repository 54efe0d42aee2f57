"""A few bars on plucked tones and noise drums, with the truth about them."""

from typing import NamedTuple

import numpy as np

from notelake.features.audio.chords import TimedChord
from notelake.music.chords import parse_chord

RATE = 16_000


class Played(NamedTuple):
    audio: np.ndarray
    beats_s: np.ndarray
    downbeats_s: np.ndarray
    chords: list[TimedChord]


def play(bars="C F G C Am F G7 C", bpm=110, beats_per_bar=4, ticks=2, drums=True, semitones=0.0):
    """`bpm` is one tempo, or one for each beat. A beat has `ticks` equal parts."""
    chords = [parse_chord(name) for name in bars.split()]
    lengths_s = np.broadcast_to(60 / np.asarray(bpm), len(chords) * beats_per_bar)
    edges_s = np.append(0, np.cumsum(lengths_s))
    audio = np.zeros(int((edges_s[-1] + 8) * RATE), np.float32)
    noise = np.diff(np.random.default_rng(0).normal(size=RATE // 4 + 1))
    hit_s = np.arange(len(noise)) / RATE

    def add(start_s, sound):
        audio[round(start_s * RATE) :][: len(sound)] += sound

    def pluck(start_s, seconds, pitch, level):
        t = np.arange(int(seconds * RATE), dtype=np.float32) / RATE
        phase = 2 * np.pi * 440 * 2 ** ((pitch + semitones - 69) / 12) * t
        tone = sum(np.sin(n * phase) * np.exp(-(1 + n) * t) / n for n in range(1, 6))
        add(start_s, level * tone * np.minimum(1, 50 * t[::-1]))

    for beat, (start_s, length_s) in enumerate(zip(edges_s, lengths_s.tolist(), strict=False)):
        chord, place = chords[beat // beats_per_bar], beat % beats_per_bar
        upper = sorted(57 + (each - 57) % 12 for each in chord.pitch_classes)
        if place == 0:
            pluck(start_s, length_s * beats_per_bar, 36 + (chord.root + chord.bass) % 12, 0.3)
        for pitch in upper:
            pluck(start_s, length_s, pitch, 0.1)
        for tick in range(ticks):
            at_s = start_s + length_s * tick / ticks
            pluck(at_s, length_s / ticks, upper[tick % 3] + 12, 0.03)
            add(at_s, drums * 0.02 * noise * np.exp(-90 * hit_s))
        if place % 2 or (place and beats_per_bar == 3):
            add(start_s, drums * (0.1 * noise + 0.2 * np.sin(1200 * hit_s)) * np.exp(-30 * hit_s))
        else:
            add(start_s, drums * 0.5 * np.sin(55 * hit_s**0.7 * 3) * np.exp(-25 * hit_s))
    bars_s = edges_s[::beats_per_bar].tolist()
    spans = [TimedChord(*bars_s[i : i + 2], chord) for i, chord in enumerate(chords)]
    return Played(audio[: int(edges_s[-1] * RATE)], edges_s[:-1], np.array(bars_s[:-1]), spans)
