"""The pitch of one voice or instrument, by SwiftF0."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ...music.audio import mono, resample
from ...music.label_files import Label
from ...support.errors import NotelakeError

RATE = 16_000
FRAME_S = 0.016
VOICED_CONFIDENCE = 0.5  # SwiftF0's own threshold


@dataclass(frozen=True)
class PitchTrack:
    """One frame every 16 ms, from 47 to 2,093 Hz."""

    times_s: np.ndarray
    pitch_hz: np.ndarray  # it means nothing where the frame is not voiced
    is_voiced: np.ndarray

    @property
    def midi_pitch(self) -> np.ndarray:
        return 69 + 12 * np.log2(self.pitch_hz / 440)


def track_pitch(audio: np.ndarray, rate: int) -> PitchTrack:
    if not np.isfinite(audio).all():
        raise NotelakeError("The audio holds NaN or infinity, so its pitch cannot be tracked.")
    heard = resample(mono(np.asarray(audio, np.float32)), rate, RATE)
    if not len(heard):
        return PitchTrack(np.zeros(0), np.zeros(0), np.zeros(0, bool))
    # The model takes quiet frames for silence, so the level of the recording must not matter.
    found = _detector().detect(heard / max(np.abs(heard).max(), 1e-4), RATE)
    return PitchTrack(found.timestamps, found.pitch_hz, found.confidence >= VOICED_CONFIDENCE)


def track_of_labels(frames: Sequence[Label], seconds: float) -> PitchTrack:
    """Annotated pitches, in the tracker's own frames."""
    times_s, (given_s, _, _, hertz) = (
        np.arange(0, seconds, FRAME_S),
        map(np.array, zip(*frames, strict=True)),
    )
    nearest = np.searchsorted((given_s[1:] + given_s[:-1]) / 2, times_s)
    is_voiced = (hertz[nearest] > 0) & (np.abs(given_s[nearest] - times_s) < 2 * FRAME_S)
    return PitchTrack(times_s, np.where(is_voiced, hertz[nearest], 440.0), is_voiced)


@cache
def _detector() -> Any:
    from swift_f0 import SwiftF0

    return SwiftF0(spin=False)
