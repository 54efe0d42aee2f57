"""Whether a recording follows a song's beats, key and chords, from one hearing of it."""

from typing import NamedTuple

import numpy as np

from ...features.audio.beats import beats_in
from ...features.audio.chords import TimedChord, chords_in
from ...features.audio.hearing import hear
from ...features.audio.key import key_in
from ...music.song import Song
from .chords import chroma_f1
from .key import main_key, match_keys
from .rhythm import beat_f1


class Following(NamedTuple):
    """NaN where the song has no key, or no chords."""

    rhythm_f1: float
    key_accuracy: float
    chord_f1: float


def following(song: Song, audio: np.ndarray, rate: int) -> Following:
    hearing, key, seconds = hear(audio, rate), main_key(song), song.timeline.seconds
    chords = [
        TimedChord(float(seconds(span.start_q)), float(seconds(span.end_q)), span.chord)
        for span in song.chords
    ]
    return Following(
        beat_f1(seconds(song.timeline.beats_q), beats_in(hearing).times_s),
        float(match_keys(key, key_in(hearing)).is_exact) if key else np.nan,
        chroma_f1(chords, chords_in(hearing)) if chords else np.nan,
    )
