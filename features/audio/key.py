"""The key of a recording, and of each part of it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from ...music.keys import Key
from ..paths import runs, steadiest_path
from .hearing import Hearing, hear
from .network import NO_CHORD
from .spectra import FRAMES_PER_S, STEPS_PER_S

KEYS = [Key(tonic, is_minor) for is_minor in (False, True) for tonic in range(12)]
PHRASE_S = 16  # as long as the examples that the listener learned keys from
MIN_PITCHED_S = 0.5
CLOSING_S = 3
CLOSING_WEIGHT = 1.0  # in log odds: pieces tend to end on their tonic chord
DIED_AWAY_LEVEL = 0.1  # a recording that stops louder than this was cut, and has no closing chord
DOUBT = 0.01
MODULATION_COST = 30.0  # in log odds times seconds


@dataclass(frozen=True)
class TimedKey:
    start_s: float
    end_s: float
    key: Key


def find_key(audio: np.ndarray, rate: int) -> Key | None:
    """The main key; None where nothing pitched sounds."""
    return key_in(hear(audio, rate))


def find_local_keys(audio: np.ndarray, rate: int) -> list[TimedKey]:
    """They cover the recording, or there are none."""
    return local_keys_in(hear(audio, rate))


def key_in(hearing: Hearing) -> Key | None:
    pitched = _pitched_steps(hearing)
    if not len(pitched):
        return None
    # Each phrase has a vote, so that two keys do not average into a third.
    phrases = uniform_filter1d(hearing.logits.key[pitched], PHRASE_S * STEPS_PER_S, axis=0)
    votes = softmax(phrases, axis=1).mean(axis=0)
    scores = np.log(votes + DOUBT)
    if hearing.level[-FRAMES_PER_S // 2 :].max() < DIED_AWAY_LEVEL:
        closing = softmax(hearing.logits.chord[pitched[-CLOSING_S * STEPS_PER_S :]], axis=1)
        scores += CLOSING_WEIGHT * _tonic_shares(closing)
    return KEYS[np.argmax(scores)]


def local_keys_in(hearing: Hearing) -> list[TimedKey]:
    pitched = _pitched_steps(hearing)
    if not len(pitched):
        return []
    costs = np.full(len(pitched), MODULATION_COST)
    stretches = runs(steadiest_path(hearing.logits.key[pitched] / STEPS_PER_S, costs))
    edges_s = [0.0, *(float(pitched[start] / STEPS_PER_S) for start, _, _ in stretches[1:])]
    edges_s.append(hearing.seconds)
    return [TimedKey(*edges_s[i : i + 2], key=KEYS[key]) for i, (_, _, key) in enumerate(stretches)]


def _pitched_steps(hearing: Hearing) -> np.ndarray:
    has_chord = softmax(hearing.logits.chord, axis=1)[:, NO_CHORD] < 0.5
    steps = np.flatnonzero(has_chord & hearing.is_step_audible)
    return steps if len(steps) >= MIN_PITCHED_S * STEPS_PER_S else steps[:0]


def _tonic_shares(chords: np.ndarray) -> np.ndarray:
    """For each key, the share of these steps that have a chord on its tonic."""
    return np.tile(chords[:, :NO_CHORD].mean(axis=0).reshape(-1, 12).sum(axis=0), 2)
