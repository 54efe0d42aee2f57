"""Chords from audio."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax

from ...music.chords import QUALITIES, Chord
from ..paths import runs, steadiest_path
from .beats import Beats, beats_in
from .hearing import Hearing, hear
from .network import CHORD_QUALITIES, NO_CHORD
from .spectra import STEPS_PER_S

CHORDS = [Chord(root, QUALITIES[name]) for name in CHORD_QUALITIES for root in range(12)]
# In log odds. Chords change on beats far more often than between them.
CHANGE_COST, CHANGE_ON_BEAT_COST = 9.0, 4.0
SURE_OF_INVERSION = 0.6


@dataclass(frozen=True)
class TimedChord:
    start_s: float
    end_s: float
    chord: Chord | None


def recognize_chords(audio: np.ndarray, rate: int) -> list[TimedChord]:
    """They cover the recording; None stands where no chord sounds."""
    return chords_in(hear(audio, rate))


def chords_in(hearing: Hearing, beats: Beats | None = None) -> list[TimedChord]:
    """`beats` are those of the hearing, if they are known already."""
    if not hearing.seconds:
        return []
    scores = np.asarray(log_softmax(hearing.logits.chord, axis=1))
    is_silent = ~hearing.is_step_audible
    scores[is_silent] = np.where(np.arange(NO_CHORD + 1) == NO_CHORD, 0, -CHANGE_ON_BEAT_COST / 2)
    # A change comes just before a step: half-way from the last, or on a beat if one lies between.
    starts_s = np.maximum(np.arange(len(scores)) - 0.5, 0) / STEPS_PER_S
    costs = np.full(len(scores), CHANGE_COST)
    beats_s = (beats or beats_in(hearing)).times_s
    steps = np.ceil(beats_s * STEPS_PER_S).astype(int)
    inside = (steps > 0) & (steps < len(scores))
    starts_s[steps[inside]], costs[steps[inside]] = beats_s[inside], CHANGE_ON_BEAT_COST
    edges_s = [*starts_s.tolist(), hearing.seconds]
    basses = softmax(hearing.logits.bass, axis=1)
    return [
        TimedChord(edges_s[start], edges_s[end], _chord(state, basses[start:end].mean(axis=0)))
        for start, end, state in runs(steadiest_path(scores, costs))
    ]


def _chord(state: int, bass_shares: np.ndarray) -> Chord | None:
    if state == NO_CHORD:
        return None
    chord, bass = CHORDS[state], int(bass_shares.argmax())
    is_inverted = bass in chord.pitch_classes and bass_shares[bass] > SURE_OF_INVERSION
    return replace(chord, bass=(bass - chord.root) % 12) if is_inverted else chord
