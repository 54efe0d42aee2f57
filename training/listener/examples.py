"""What the listener learns from: the spectra of a recorded take, and its labels frame by frame."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...features.audio.network import CHORD_QUALITIES, NO_CHORD
from ...features.audio.spectra import FRAMES_PER_S, RATE, STEPS_PER_S, spectra_of
from ...music.chords import QUALITIES, Chord
from .scores import DRUMS, Score
from .studio import recorded
from .takes import Take, varied_take

EXAMPLE_S = 16
N_FRAMES, N_STEPS = EXAMPLE_S * FRAMES_PER_S, EXAMPLE_S * STEPS_PER_S
UNKNOWN = -1
BEAT_REACH_FRAMES = 1.75
CHORD_MEMORY_STEPS = 12  # a chord outlasts its notes by this much


class Example(NamedTuple):
    """One, or several stacked."""

    bands: np.ndarray
    pitches: np.ndarray
    beat: np.ndarray
    downbeat: np.ndarray
    chord: np.ndarray
    bass: np.ndarray
    key: np.ndarray
    notes: np.ndarray


def example_of(score: Score, soundfont: Path, rng: Generator) -> Example:
    take = varied_take(score, EXAMPLE_S, rng)
    spectra = spectra_of(recorded(take, soundfont, rng), RATE)
    notes = _sounding(take)
    chord, bass = np.full((2, N_STEPS), UNKNOWN)
    for start_s, named in take.chords:
        first = max(0, int(np.ceil(start_s * STEPS_PER_S)))
        chord[first:] = _chord_class(named) if named else UNKNOWN
        bass[first:] = (named.root + named.bass) % 12 if named else UNKNOWN
    is_silent = np.convolve(notes.any(axis=1), np.ones(CHORD_MEMORY_STEPS))[:N_STEPS] == 0
    chord[is_silent], bass[is_silent] = NO_CHORD, UNKNOWN
    key = take.key.tonic + 12 * take.key.is_minor if take.key else UNKNOWN
    return Example(
        spectra.bands[:N_FRAMES].astype(np.float16),
        spectra.pitches[:N_STEPS].astype(np.float16),
        _peaks(take.beats_s),
        _peaks(take.beats_s[take.is_downbeat]),
        chord,
        bass,
        np.array(key),
        notes,
    )


def _peaks(times_s: np.ndarray) -> np.ndarray:
    distances = np.abs(np.arange(N_FRAMES)[:, None] - times_s * FRAMES_PER_S)
    return np.clip(BEAT_REACH_FRAMES - distances.min(axis=1, initial=N_FRAMES), 0, 1).astype("f4")


def _sounding(take: Take) -> np.ndarray:
    sounding = np.zeros((N_STEPS, 12), bool)
    pitched = take.notes[np.array(take.programs)[take.notes["part"]] < DRUMS]
    for start_s, end_s, pitch, *_ in pitched.tolist():
        first = max(0, round(start_s * STEPS_PER_S))
        sounding[first : round(end_s * STEPS_PER_S) + 1, pitch % 12] = True
    return sounding


@cache
def _chord_class(chord: Chord) -> int:
    """The fullest quality that the chord contains, or else the nearest."""
    differences = [
        (len(QUALITIES[name] - chord.degrees), -len(QUALITIES[name] & chord.degrees))
        for name in CHORD_QUALITIES
    ]
    return 12 * differences.index(min(differences)) + chord.root
