"""Whether a vocal is in tune with the melody that it was to sing."""

import numpy as np

from ...features.audio.pitch import track_pitch
from ...music.song import Song
from ...support.errors import NotelakeError

TOLERANCE_CENTS = 50


def intonation(song: Song, vocal: np.ndarray, rate: int, octave: int = 0) -> float:
    """The share of notes whose median pitch is within 50 cents. An unvoiced note is a miss."""
    if not len(song.melody.pitch):
        raise NotelakeError("The song has no notes, so its intonation cannot be measured.")
    return float(np.mean(np.abs(note_errors_cents(song, vocal, rate, octave)) <= TOLERANCE_CENTS))


def note_errors_cents(song: Song, vocal: np.ndarray, rate: int, octave: int = 0) -> np.ndarray:
    """For each note, shifted by `octave`: the median error of its voiced frames, or NaN if none is."""
    track = track_pitch(vocal, rate)
    times_s, sung = track.times_s[track.is_voiced], track.midi_pitch[track.is_voiced]
    firsts, ends = (np.searchsorted(times_s, song.timeline.seconds(q)) for q in song.melody[:2])
    medians = [np.median(sung[a:b]) if a < b else np.nan for a, b in zip(firsts, ends, strict=True)]
    return 100 * (np.array(medians) - song.melody.pitch - 12 * octave)
