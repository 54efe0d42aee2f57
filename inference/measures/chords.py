"""Chord F1, as in MIDI-SAG: over binary chroma, so a wrong chord earns the notes that it shares."""

from collections.abc import Sequence

import numpy as np

from ...features.audio.chords import TimedChord, recognize_chords
from ...support.errors import NotelakeError

FRAMES_PER_S = 100


def chord_f1(reference: Sequence[TimedChord], audio: np.ndarray, rate: int) -> float:
    return chroma_f1(reference, recognize_chords(audio, rate))


def chroma_f1(reference: Sequence[TimedChord], estimated: Sequence[TimedChord]) -> float:
    """Over the longer of the two, where a gap is no chord. It is 0 when either has no chord."""
    spans = [*reference, *estimated]
    if not all(0 <= span.start_s <= span.end_s < np.inf for span in spans):
        raise NotelakeError("A chord must start at 0 s or later, and end no sooner than it starts.")
    n_frames = round(max((span.end_s for span in spans), default=0) * FRAMES_PER_S)
    wanted, heard = _chroma(reference, n_frames), _chroma(estimated, n_frames)
    return float(2 * (wanted & heard).sum() / max(1, wanted.sum() + heard.sum()))


def _chroma(spans: Sequence[TimedChord], n_frames: int) -> np.ndarray:
    chroma = np.zeros((n_frames, 12), bool)
    for span in spans:
        if span.chord:
            frames = slice(round(span.start_s * FRAMES_PER_S), round(span.end_s * FRAMES_PER_S))
            chroma[frames, list(span.chord.pitch_classes)] = True
    return chroma
