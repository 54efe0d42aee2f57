"""Rhythm F1: are the beats that are heard those that were asked for?"""

import mir_eval
import numpy as np
from numpy.typing import ArrayLike

from ...features.audio.beats import track_beats
from ...support.errors import NotelakeError

TOLERANCE_S = 0.07


def rhythm_f1(reference_beats_s: ArrayLike, audio: np.ndarray, rate: int) -> float:
    """Nothing is trimmed, so an intro counts."""
    return beat_f1(reference_beats_s, track_beats(audio, rate).times_s)


def beat_f1(reference_s: ArrayLike, estimated_s: ArrayLike) -> float:
    """mir_eval's F-measure, for beats or downbeats. It is 0 when either has none."""
    reference, estimated = _times(reference_s), _times(estimated_s)
    if not len(reference) or not len(estimated):
        return 0.0
    return float(mir_eval.beat.f_measure(reference, estimated, TOLERANCE_S))


def _times(times_s: ArrayLike) -> np.ndarray:
    times = np.asarray(times_s, float)
    if times.ndim != 1 or not (np.abs(times) <= mir_eval.beat.MAX_TIME).all():
        raise NotelakeError("Beats must be a flat list of times in seconds.")
    return np.sort(times)
