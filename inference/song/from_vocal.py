"""A song from nothing but a recording of its voice: the notes that were sung, on the singer's beat."""

from itertools import groupby

import numpy as np

from ...features.audio.beats import Beats
from ...features.audio.vocal_beats import beats_of
from ...features.audio.vocal_notes import find_notes
from ...music.audio import SAMPLE_RATE
from ...music.song import Song, one_voice
from ...music.timeline import Timeline
from ...support.errors import NotelakeError

FEWEST_NOTES = 8


def song_of_vocal(audio: np.ndarray, name: str, bpm: float | None = None) -> tuple[Song, list[str]]:
    """With notices. The take's first sample lies at the song's `origin_q`."""
    seconds = len(audio) / SAMPLE_RATE
    notes = find_notes(audio, SAMPLE_RATE)
    if len(notes.pitch) < FEWEST_NOTES:
        raise NotelakeError(f"{name} has too little singing to find a beat in.")
    timeline, origin_s = _timeline(beats_of(notes, seconds, bpm), seconds)
    start_q, end_q = (timeline.quarters(origin_s + at_s) for at_s in (notes.start_s, notes.end_s))
    song = Song(
        timeline,
        one_voice(start_q, end_q, notes.pitch),
        origin_q=float(timeline.quarters(origin_s)),
    )
    return song, [f"{name} is at {timeline.quarters_per_minute:.0f} bpm. --bpm corrects that."]


def _timeline(beats: Beats, seconds: float) -> tuple[Timeline, float]:
    """Whole bars that cover the take, and the time in them at which it starts."""
    times_s, periods_s = beats.times_s, np.diff(beats.times_s)
    downbeats = np.flatnonzero(beats.is_downbeat).tolist() or [0]
    counts = np.diff(downbeats).tolist() or [4]
    first = -times_s[0] / periods_s[0]  # the take's ends, counted in beats
    last = len(periods_s) + (seconds - times_s[-1]) / periods_s[-1]
    n_before = int(np.ceil((downbeats[0] - first) / counts[0]))
    n_after = int(np.ceil((last - downbeats[-1]) / counts[-1]))
    bars = [counts[0]] * n_before + np.diff(downbeats).tolist() + [counts[-1]] * n_after
    start = downbeats[0] - n_before * counts[0]
    lengths_s = periods_s[np.clip(start + np.arange(sum(bars)), 0, len(periods_s) - 1)]
    tempos = ((float(beat), bpm) for beat, bpm in enumerate((60 / lengths_s).round(6).tolist()))
    changes = tuple(next(run) for _, run in groupby(tempos, lambda tempo: tempo[1]))
    return Timeline(tuple((count, 4) for count in bars), changes), (first - start) * periods_s[0]
