"""A stretch of a score as it might be played: notes and labels in seconds."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ...music.chords import Chord
from ...music.keys import Key
from .accompaniment import GUITARS, KEYBOARDS, accompanied
from .scores import DRUMS, MELODY, Score, in_compound_time, in_parallel_minor, swung

SLOWEST_BPM, FASTEST_BPM = 50, 220
LEADS = (0, 0, 11, 22, 24, 26, 29, 40, 52, 53, 54, 56, 64, 65, 66, 68, 71, 73, 75, 80, 81, 85)


@dataclass(frozen=True)
class Take:
    notes: np.ndarray  # of NOTE
    programs: tuple[int, ...]
    seconds: float
    beats_s: np.ndarray
    is_downbeat: np.ndarray
    chords: tuple[tuple[float, Chord | None], ...]  # none if unknown
    key: Key | None  # None if unknown, or if it changes


def varied_take(score: Score, seconds: float, rng: Generator) -> Take:
    """In another key and tempo, by other players, with parts left out."""
    if len(score.programs) == 1 and not score.is_compound and rng.random() < 0.1:
        score = in_compound_time(score)
    score = _with_some_parts(arranged(_at_another_tempo(score, rng), rng), rng)
    ends_s = np.cumsum(score.beat_lengths_s)
    first_s, last_s = np.interp(
        [score.notes["start"].min(), score.notes["end"].max()], np.arange(len(ends_s)) + 1, ends_s
    )
    earliest_s, latest_s = first_s - rng.uniform(0, 2), last_s - seconds + rng.uniform(0, 3)
    share = np.clip(rng.uniform(-0.2, 1.15), 0, 1)  # openings and endings come up often
    take = take_of(score, earliest_s + share * max(0, latest_s - earliest_s), seconds)
    notes, shift = take.notes, int(rng.integers(-4, 5))
    notes["pitch"] += shift * (np.array(take.programs)[notes["part"]] < DRUMS)
    lags_s = rng.normal(0, 0.004, len(take.programs))[notes["part"]]
    notes["start"] += lags_s + rng.normal(0, rng.choice([0.001, 0.006, 0.013]), len(notes))
    notes["velocity"] = np.clip(notes["velocity"] * rng.normal(1, 0.06, len(notes)), 10, 127)
    chords = tuple((at_s, chord and chord.transposed(shift)) for at_s, chord in take.chords)
    return replace(take, chords=chords, key=take.key and take.key.transposed(shift))


def arranged(score: Score, rng: Generator) -> Score:
    """Lead sheets and piano scores get a band. Multitrack files stay as they are."""
    if not score.chords:
        return score
    is_sheet = len(score.programs) == 1
    if is_sheet and len(score.keys) == 1 and not score.keys[0][1].is_minor and rng.random() < 0.2:
        score = in_parallel_minor(score)
    piano = [int(rng.choice(KEYBOARDS + GUITARS[:7])) * (rng.random() < 0.6)] * (not is_sheet)
    score = accompanied(replace(score, programs=(int(rng.choice(LEADS)), *piano)), rng)
    if not score.is_compound and rng.random() < (0.25 if is_sheet else 0.05):
        unit = 0.5 if np.median(score.beat_lengths_s) > 0.6 and rng.random() < 0.5 else 1.0
        score = replace(score, notes=swung(score.notes, unit, rng.uniform(0.57, 0.68)))
    return score


def take_of(score: Score, start_s: float, seconds: float) -> Take:
    """As written."""
    edges_s = np.append(0, np.cumsum(score.beat_lengths_s)) - start_s
    beats = np.arange(len(edges_s))
    notes = score.notes.copy()
    for edge in ("start", "end"):
        notes[edge] = np.interp(notes[edge], beats, edges_s)
    first_s, last_s = notes["start"].min() - 0.05, notes["end"].max() - 0.05
    counted = np.flatnonzero((edges_s >= max(0, first_s)) & (edges_s < min(seconds, last_s)))
    keys = [(np.interp(at, beats, edges_s), key) for at, key in score.keys]
    opening = [key for at_s, key in keys if at_s <= 0][-1:]
    heard = {*opening, *(key for at_s, key in keys if 0 < at_s < seconds)}
    return Take(
        notes[(notes["end"] > 0) & (notes["start"] < seconds)],
        score.programs,
        seconds,
        edges_s[counted],
        np.isin(counted, score.bar_starts),
        tuple((float(np.interp(at, beats, edges_s)), chord) for at, chord in score.chords),
        heard.pop() if len(heard) == 1 else None,
    )


def _at_another_tempo(score: Score, rng: Generator) -> Score:
    lengths_s, n_beats = score.beat_lengths_s, len(score.beat_lengths_s)
    written_bpm = 60 / np.median(lengths_s)
    if len(score.programs) == 1:  # a lead sheet's tempo is often only its editor's default
        is_waltz = np.median(np.diff(score.bar_starts)) == 3
        bpm = (76 if score.is_compound else 122 if is_waltz else 112) * rng.lognormal(0, 0.3)
    else:
        bpm = written_bpm * rng.lognormal(0.03, 0.1)
    drift = np.interp(np.arange(n_beats) / 4, np.arange(n_beats), rng.normal(size=n_beats))
    stretch = rng.choice([0, 0, 0.01, 0.02, 0.06]) * drift
    if rng.random() < 0.12:
        stretch += rng.normal(0, 0.12, n_beats)[np.arange(n_beats) // 32]
    if rng.random() < 0.3:
        stretch[-8:] += np.linspace(0, 0.3, 8)
    scale = written_bpm / np.clip(bpm, SLOWEST_BPM, FASTEST_BPM)
    return replace(score, beat_lengths_s=lengths_s * scale * np.exp(stretch))


def _with_some_parts(score: Score, rng: Generator) -> Score:
    is_drums = np.array(score.programs) >= DRUMS
    parts, draw = np.arange(len(is_drums)), rng.random()
    if draw < 0.05:
        kept, score = parts == MELODY, replace(score, chords=())
    elif draw < 0.07:
        kept, score = is_drums, replace(score, chords=(), keys=())
    elif score.chords:
        kept = (parts != MELODY) | (draw < 0.65)
    else:
        kept = rng.random(len(parts)) < rng.choice([1, 1, 0.7, 0.5])
        kept = np.where(is_drums, draw < 0.7, kept)
    notes = score.notes[kept[score.notes["part"]]]
    return replace(score, notes=notes) if len(notes) >= len(score.beat_lengths_s) / 2 else score
