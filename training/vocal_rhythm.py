"""Examples for the network that finds beats: tunes as they might be sung, and then misheard.

Each is laid on a grid that may or may not have its tempo. The network is to find the beats where it
has, and none where it has not.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..features.audio.vocal_network import (
    BINS_PER_BEAT,
    BINS_PER_STEP,
    KNOWN_BPM,
    STEPS_PER_BEAT,
    rhythm_inputs,
)
from .vocal_fitting import Batch

BATCH_SIZE, GRID_BEATS = 16, 40
SPREAD_S, TEMPO_SPREAD = 0.022, 0.03  # of the target around a beat, and around the tempo
RIGHT_SHARE, RELATED_SHARE = 0.62, 0.27  # of the grids; the rest have any tempo
RELATED_RATIOS = (2, 1 / 2, 2, 1 / 2, 3 / 2, 2 / 3, 4 / 3, 3 / 4)
SUNG_BPM = (60, 190)
SHORTEST_NOTE_S = 0.07


class Tune(NamedTuple):
    notes: np.ndarray  # rows of start and end in beats, and pitch
    bar_starts: np.ndarray  # whole beats; the last is the end
    bpm: float
    is_plain: bool = False  # as a lead sheet writes it, without a singer's swing and syncopation


class Performance(NamedTuple):
    notes: np.ndarray  # rows of start and end in seconds, pitch and clarity
    beats_s: np.ndarray  # all the tune's


Source = tuple[Sequence[Tune], float]  # with its share of the examples


def rhythm_batch(sources: Sequence[Source], rng: Generator) -> Batch:
    examples = []
    for source in rng.choice(len(sources), BATCH_SIZE, p=[share for _, share in sources]):
        tunes = sources[source][0]
        examples.append(_example(tunes[rng.integers(len(tunes))], rng))
    inputs, targets, counts = map(np.stack, zip(*examples, strict=True))
    return inputs, targets, counts


def performed(tune: Tune, n_notes: int, unsteadiness: float, rng: Generator) -> Performance:
    """Some of the notes. `unsteadiness` is how much the tempo wanders with each beat."""
    first = rng.integers(max(1, len(tune.notes) - n_notes + 1))
    notes = _phrased(tune.notes[first : first + n_notes], tune.is_plain, rng)
    n_beats = tune.bar_starts[-1] + 1
    wander = np.cumsum(rng.normal(0, unsteadiness, n_beats))
    wander = 0.2 * np.tanh((wander - wander[min(int(notes[0, 0]), n_beats - 1)]) / 0.2)
    bpm = np.clip(tune.bpm * np.exp(rng.normal(0.03, 0.13)), *SUNG_BPM)
    beats_s = np.cumsum(60 / bpm * np.exp(wander + rng.normal(0, unsteadiness, n_beats)))
    notes[:, :2] = np.interp(notes[:, :2], np.arange(n_beats), beats_s)
    return Performance(_misheard(notes, rng), beats_s)


def _phrased(notes: np.ndarray, is_plain: bool, rng: Generator) -> np.ndarray:
    notes = notes.copy()
    if is_plain and rng.random() < 0.5:  # some notes come half a beat early
        has_room = np.diff(notes[:, 0], prepend=0) > 0.9
        is_early = has_room & (notes[:, 0] % 1 < 0.01)
        notes[:, 0] -= 0.5 * (is_early & (rng.random(len(notes)) < rng.uniform(0.1, 0.6)))
    if rng.random() < (0.35 if is_plain else 0.12):
        has_sixteenths = np.mean(np.abs(notes[:, 0] % 0.5 - 0.25) < 0.05) > 0.15
        unit = 0.5 if has_sixteenths else 1
        whole, part = np.divmod(notes[:, :2] / unit, 1)
        notes[:, :2] = unit * (whole + np.interp(part, [0, 0.5, 1], [0, rng.uniform(0.57, 0.7), 1]))
    return notes


def _misheard(notes: np.ndarray, rng: Generator) -> np.ndarray:
    """Out of time, with notes that were missed, and ornaments and glides that count as notes."""
    count = len(notes)
    lateness_s = np.convolve(rng.normal(size=count + 5), np.ones(6) / 6**0.5, "valid")
    errors_s = rng.uniform(0.008, 0.032) * rng.standard_t(5, count)
    notes[:, :2] += (errors_s + rng.uniform(0, 0.025) * lateness_s)[:, None]
    room_s = np.diff(notes[:, 0], append=notes[-1, 1])
    held_s = notes[:, 1] - notes[:, 0] if rng.random() < 0.6 else np.minimum(room_s, 1.5)
    held_s = np.where(room_s - held_s < rng.uniform(0, 0.2), room_s, held_s)
    held_s *= np.where(held_s > 0.5, rng.uniform(rng.uniform(0.3, 1), 1, count), 1)
    gaps_s = rng.exponential(rng.uniform(0.02, 0.1), count) * (rng.random(count) < 0.6)
    notes[:, 1] = notes[:, 0] + np.maximum(held_s - gaps_s, 0.5 * held_s)
    clarity = rng.beta(rng.uniform(2, 8), 1.5, count) * (rng.random(count) > rng.uniform(0, 0.25))
    notes = np.column_stack([notes, clarity])
    is_kept = rng.random(count) > rng.uniform(0, 0.2) * np.where(room_s < 0.2, 2, 0.7)
    is_kept[0] = True

    extra = notes[rng.random(count) < rng.uniform(0, 0.8) * np.minimum(held_s, 1)]
    extra[:, 0] += rng.uniform(0.2, 0.9, len(extra)) * (extra[:, 1] - extra[:, 0])
    extra[:, 2] += rng.integers(-3, 3, len(extra))
    extra[:, 3] = rng.beta(2, 2.5, len(extra)) * (rng.random(len(extra)) < 0.5)
    notes = np.vstack([notes[is_kept], extra])
    notes = notes[notes[:, 0].argsort()]
    notes = notes[np.diff(notes[:, 0], prepend=-np.inf) > SHORTEST_NOTE_S]
    following_s = np.append(notes[1:, 0], np.inf)
    notes[:, 1] = np.clip(notes[:, 1], notes[:, 0] + SHORTEST_NOTE_S, following_s)
    notes[:, 2] += np.rint(rng.normal(0, rng.uniform(0.1, 0.6), len(notes)))
    return notes


def _example(tune: Tune, rng: Generator) -> Batch:
    unsteadiness = rng.choice([0, rng.uniform(0, 0.015)])
    notes, beats_s = performed(tune, int(rng.integers(20, 100)), unsteadiness, rng)
    periods_s = np.gradient(beats_s)
    own_period_s = float(np.interp(np.median(notes[:, 0]), beats_s, periods_s))
    period_s = _grid_period_s(own_period_s, rng)
    start_s = notes[0, 0] - rng.uniform(1, 5) * period_s
    bins_s = start_s + np.arange(GRID_BEATS * BINS_PER_BEAT) * period_s / BINS_PER_BEAT
    notes[:, :2] = (notes[:, :2] - start_s) / period_s

    nearest = np.rint(np.interp(bins_s, beats_s, np.arange(len(beats_s)))).astype(int)
    beat = np.exp(
        -0.5 * ((bins_s - beats_s[nearest]) / SPREAD_S) ** 2
        - 0.5 * (np.log(period_s / periods_s[nearest]) / TEMPO_SPREAD) ** 2
    )
    bar = np.searchsorted(tune.bar_starts[1:-1], nearest, "right")
    targets = [beat, tune.bar_starts[bar] == nearest, np.diff(tune.bar_starts)[bar] % 3 == 0]
    is_known = (bins_s > beats_s[0]) & (bins_s < beats_s[-1])
    counts = [is_known, 0.6 * beat, 0.1 * beat]
    by_step = (np.stack(each, 1).reshape(-1, 3 * BINS_PER_STEP) for each in (targets, counts))
    return rhythm_inputs(notes, GRID_BEATS * STEPS_PER_BEAT, period_s), next(by_step), next(by_step)


def _grid_period_s(own_s: float, rng: Generator) -> float:
    kind, own_s = rng.random(), own_s * np.exp(rng.uniform(-0.015, 0.015) * rng.integers(2))
    shortest_s, longest_s = 60 / KNOWN_BPM[1], 60 / KNOWN_BPM[0]
    if kind < RIGHT_SHARE:
        return own_s
    if kind < RIGHT_SHARE + RELATED_SHARE:
        related_s = own_s * np.array(RELATED_RATIOS)
        return rng.choice(related_s[(related_s > shortest_s) & (related_s < longest_s)])
    return np.exp(rng.uniform(np.log(shortest_s), np.log(longest_s)))
