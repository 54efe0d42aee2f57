"""Small songs for the singer's tests."""

import numpy as np

from notelake.music.song import Melody, Song, Syllable
from notelake.music.timeline import Timeline


def tune(notes, words="", per_minute=60.0):
    """`notes` are (start_q, end_q, pitch). In `words`, "hap- py" is one word and "/" ends a line."""
    start_q, end_q, pitch = np.array(notes, float).reshape(-1, 3).T
    syllables = []
    for line, text in enumerate(words.split("/")):
        for piece in text.split():
            syllables.append(Syllable(len(syllables), 1, piece.rstrip("-"), line, piece[-1] != "-"))
    timeline = Timeline(((4, 4),) * (int(end_q.max(initial=0) // 4) + 1), ((0.0, per_minute),))
    return Song(timeline, Melody(start_q, end_q, pitch.astype(int)), (), tuple(syllables))


def scale(words, per_minute=120.0, tonic=60):
    """One quarter note for each syllable, after one of rest."""
    steps = [0, 2, 4, 7, 5, 4, 9, 7, 2]
    count = len(words.replace("/", " ").split())
    notes = [(1 + at, 2 + at, tonic + steps[at % len(steps)]) for at in range(count)]
    return tune(notes, words, per_minute)
