"""Beats and downbeats of unaccompanied singing."""

import numpy as np

from ...music.accents import downbeat_scores, phase_fits
from .beats import Beats
from .vocal_notes import SungNotes, find_notes


def track_vocal_beats(audio: np.ndarray, rate: int, bpm: float | None = None) -> Beats:
    return beats_of(find_notes(audio, rate), len(audio) / rate, bpm)


def beats_of(notes: SungNotes, seconds: float, bpm: float | None = None) -> Beats:
    if len(notes.pitch) < 4:
        return Beats(np.zeros(0), np.zeros(0, bool), 0.0)
    accents = np.diff(notes.start_s, append=notes.end_s[-1]).clip(0, 1.5)
    periods_s = 60 / (np.array([bpm]) if bpm else np.arange(70, 160, 0.1))
    fits = np.array([phase_fits(notes.start_s / period_s, accents) for period_s in periods_s])
    best, phase = np.unravel_index(fits.argmax(), fits.shape)
    period_s = periods_s[best]
    times_s = np.arange(phase / fits.shape[1] * period_s, seconds, period_s)
    first = downbeat_scores((notes.start_s - times_s[0]) / period_s + 4, accents, 4).argmax()
    return Beats(times_s, np.arange(len(times_s)) % 4 == first, fits.max() / np.sqrt(accents).sum())
