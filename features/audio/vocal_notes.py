"""The notes of a solo voice: one for each syllable, and more where its pitch moves on and stays."""

from typing import NamedTuple

import numpy as np

from .paths import runs, steadiest_path
from .pitch import PitchTrack, track_pitch


class SungNotes(NamedTuple):
    """In order, and none overlaps the next."""

    start_s: np.ndarray
    end_s: np.ndarray
    pitch: np.ndarray  # MIDI numbers, in the singer's own tuning


def find_notes(audio: np.ndarray, rate: int, pitch: PitchTrack | None = None) -> SungNotes:
    pitch = pitch or track_pitch(audio, rate)
    if not pitch.is_voiced.any():
        return SungNotes(np.zeros(0), np.zeros(0), np.zeros(0, int))
    steps = np.arange(30, 96)
    scores = -np.minimum(np.abs(pitch.midi_pitch[:, None] - steps), 2)
    scores = np.column_stack(
        [np.where(pitch.is_voiced[:, None], scores, -3), -3.0 * pitch.is_voiced]
    )
    path = steadiest_path(scores, np.full(len(scores), 4.0))
    found = np.array([run for run in runs(path) if run[2] < len(steps)], int).reshape(-1, 3)
    return SungNotes(pitch.times_s[found[:, 0]], pitch.times_s[found[:, 1] - 1], steps[found[:, 2]])
