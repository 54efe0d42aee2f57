"""The pitch of one voice or instrument, by SwiftF0."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ...music.audio import mono, resample
from ...music.label_files import Label
from ...support.errors import NotelakeError
from ..paths import nearest

RATE, HOP = 16_000, 256
FRAME_S = HOP / RATE
VOICED_CONFIDENCE = 0.5  # SwiftF0's own threshold
# SwiftF0 gives no confidence to a frame below this peak, and hears 11 frames either way.
SILENT_PEAK, REACH_FRAMES = 1e-3, 12
NO_PITCH_HZ = 440.0  # stands in where there is none


@dataclass(frozen=True)
class PitchTrack:
    """One frame every 16 ms, from 47 to 2,093 Hz."""

    times_s: np.ndarray
    pitch_hz: np.ndarray  # it means nothing where the frame is not voiced
    is_voiced: np.ndarray

    @property
    def midi_pitch(self) -> np.ndarray:
        return midi_pitch_of(self.pitch_hz)


def midi_pitch_of(hertz: Any) -> np.ndarray:
    return 69 + 12 * np.log2(hertz / 440)


def hertz_of(midi_pitch: np.ndarray) -> np.ndarray:
    return 440 * 2 ** ((midi_pitch - 69) / 12)


def track_pitch(audio: np.ndarray, rate: int) -> PitchTrack:
    if not np.isfinite(audio).all():
        raise NotelakeError("The audio holds NaN or infinity, so its pitch cannot be tracked.")
    heard = resample(mono(np.asarray(audio, np.float32)), rate, RATE)
    if not len(heard):
        return PitchTrack(np.zeros(0), np.zeros(0), np.zeros(0, bool))
    # The model takes quiet frames for silence, so the level of the recording must not matter.
    heard = heard / max(np.abs(heard).max(), 1e-4)
    n_frames = max(len(heard) // HOP, 1)
    frame_lengths = np.diff(HOP * np.arange(n_frames), append=len(heard))
    is_needed = _near_sound(heard, n_frames)
    pitch_hz, is_voiced = np.full(n_frames, NO_PITCH_HZ), np.zeros(n_frames, bool)
    if is_needed.any():
        found = _detector().detect(heard[np.repeat(is_needed, frame_lengths)], RATE)
        pitch_hz[is_needed] = found.pitch_hz
        is_voiced[is_needed] = found.confidence >= VOICED_CONFIDENCE
    return PitchTrack(np.arange(n_frames) * FRAME_S, pitch_hz, is_voiced)


def _near_sound(samples: np.ndarray, n_frames: int) -> np.ndarray:
    """A stem is often silent for long, and those frames need not be listened to."""
    is_sound = np.maximum.reduceat(np.abs(samples), HOP * np.arange(n_frames)) >= SILENT_PEAK
    return np.convolve(is_sound, np.ones(2 * REACH_FRAMES + 1))[REACH_FRAMES:-REACH_FRAMES] > 0


def track_of_labels(frames: Sequence[Label], seconds: float) -> PitchTrack:
    """Annotated pitches, in the tracker's own frames."""
    times_s = np.arange(0, seconds, FRAME_S)
    given_s, _, _, hertz = map(np.array, zip(*frames, strict=True))
    frame, away_s = nearest(given_s, times_s)
    is_voiced = (hertz[frame] > 0) & (away_s < 2 * FRAME_S)
    return PitchTrack(times_s, np.where(is_voiced, hertz[frame], NO_PITCH_HZ), is_voiced)


@cache
def _detector() -> Any:
    from swift_f0 import SwiftF0

    return SwiftF0(spin=False)
