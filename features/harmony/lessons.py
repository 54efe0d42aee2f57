"""What the harmoniser learns from one song, and the tables that it counts from all of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...music.song import Song
from .grid import Grid, grid_of
from .key_finding import KEYS, key_inputs, keys_and_probabilities, note_scores, tempered
from .network import Weights, theory_of
from .sung import analysed
from .triads import N_TRIADS, NO_TRIAD, SHARES, likeliest_triads, readings_by_beat

KEY_EXCERPTS, SHORTEST_EXCERPT_BARS = 5, 4  # so that short melodies are judged with due doubt
BAR_LINE_TRUST = 1.2
JUNCTION_SMOOTHING, CADENCE_SMOOTHING = 50.0, 200.0  # as many chords that depend on nothing
FEWEST_TEMPLATE_SONGS, MAX_TEMPLATES, MAX_TEMPLATE_BEATS = 2, 2000, 24


@dataclass(frozen=True)
class Lesson:
    """Its beats are those of the sung bars and their neighbours, in C major or A minor."""

    inputs: np.ndarray  # with every chord given: fitting hides most of them
    theory: np.ndarray
    chords: np.ndarray  # of `readings_by_beat`
    triads: np.ndarray
    is_minor: np.ndarray
    cadences: np.ndarray  # [is_minor, triad]: how many phrases end so
    phrases: set[tuple[int, ...]]
    key_inputs: np.ndarray  # [excerpt, tonic, input]
    key_theory: np.ndarray  # [excerpt, key]
    keys: np.ndarray  # [excerpt]


def lesson_of(song: Song, random: np.random.Generator) -> Lesson:
    """Corpora seldom give keys, so the song's own chords decide them."""
    song = replace(song, keys=keys_and_probabilities(song, None)[0])
    grid = _with_true_bars(song, grid_of(song))
    analysis = analysed(song, grid, ())
    triads, is_minor = likeliest_triads(analysis.given, analysis.is_minor), analysis.is_minor
    kept = (np.convolve(grid.is_bar_sung, [1, 1, 1])[1:-1] > 0)[grid.bar_of_beat]
    ends = analysis.cadence_beats[triads[analysis.cadence_beats] != NO_TRIAD]
    cadences = np.zeros((2, N_TRIADS))
    np.add.at(cadences, (is_minor[ends], triads[ends]), 1)
    phrases = {
        tuple(triads[grid.beats_of(*bars)].tolist())
        for bars in pairwise(analysis.phrases)
        if bars[1] - bars[0] > 1 and grid.is_bar_sung[slice(*bars)].any()
    }
    return Lesson(
        analysis.inputs[kept].astype(np.float16),
        theory_of(analysis.grid)[kept].astype(np.float16),
        *(analysis.given[kept], triads[kept], is_minor[kept], cadences, phrases),
        *_key_excerpts(song, grid, random),
    )


def _with_true_bars(song: Song, grid: Grid) -> Grid:
    """Annotated downbeats are often a beat or two off, which the changes of chord betray."""
    triads = readings_by_beat(song.chords, grid, np.zeros(grid.n_beats, int)).any(axis=2)
    is_change = np.diff(triads, axis=0, prepend=False).any(axis=1)
    changes = np.bincount(grid.beat_in_bar, is_change)
    changes[0] = BAR_LINE_TRUST * (changes[0] + 1)
    return grid.with_bars_moved(int(changes.argmax()))


def _key_excerpts(
    song: Song, grid: Grid, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All the bars of the main key, and some runs of them."""
    keys = np.array([KEYS.index(song.key_at(q)) for q in grid.edges_q[grid.bar_starts[:-1]]])
    has_onset = grid.by_bar(grid.is_onset.sum(axis=1)) > 0
    main = np.bincount(keys[has_onset]).argmax()
    bars = np.flatnonzero(has_onset & (keys == main))
    runs = [bars]
    for _ in range(KEY_EXCERPTS):
        length = int(random.integers(min(SHORTEST_EXCERPT_BARS, len(bars)), len(bars) + 1))
        runs.append(bars[random.integers(len(bars) - length + 1) :][:length])
    masks, scores = [np.isin(np.arange(grid.n_bars), run) for run in runs], note_scores(grid)
    return (
        np.array([key_inputs(grid, mask) for mask in masks], np.float16),
        np.array([tempered(scores[mask]) for mask in masks], np.float32),
        np.full(len(masks), main),
    )


def counted_tables(lessons: Sequence[Lesson]) -> Weights:
    """Junctions and cadences are log ratios to a chord's usual share, which note fit already has."""
    pairs, beats = np.zeros((N_TRIADS, N_TRIADS)), SHARES.astype(float)
    for lesson in lessons:
        before, after, is_known = lesson.triads[:-1], lesson.triads[1:], lesson.triads != NO_TRIAD
        is_change = (before != after) & is_known[:-1] & is_known[1:]
        np.add.at(pairs, (before[is_change], after[is_change]), 1)
        np.add.at(beats, (lesson.is_minor[is_known], lesson.triads[is_known]), 1)
    arrivals = pairs.sum(axis=0) + SHARES.mean(axis=0)
    songs = Counter(
        phrase
        for lesson in lessons
        for phrase in sorted(lesson.phrases)
        if len(phrase) <= MAX_TEMPLATE_BEATS and NO_TRIAD not in phrase and len(set(phrase)) > 1
    )
    common = [pair for pair in songs.most_common(MAX_TEMPLATES) if pair[1] >= FEWEST_TEMPLATE_SONGS]
    templates = np.full((len(common), MAX_TEMPLATE_BEATS), NO_TRIAD, np.int8)
    for row, (phrase, _) in zip(templates, common, strict=True):
        row[: len(phrase)] = phrase
    cadences = np.sum([lesson.cadences for lesson in lessons], axis=0)
    return {
        "junctions": _log_ratios(pairs, arrivals, JUNCTION_SMOOTHING),
        "cadences": _log_ratios(cadences, beats, CADENCE_SMOOTHING),
        "templates": templates,
        "template_beats": np.array([len(phrase) for phrase, _ in common], np.int32),
        "template_songs": np.array([n_songs for _, n_songs in common], np.int32),
    }


def _log_ratios(counts: np.ndarray, usual: np.ndarray, smoothing: float) -> np.ndarray:
    usual = usual / usual.sum(axis=-1, keepdims=True)
    # One more of each, so that a rare chord that was seen once is not made certain.
    expected = usual * (counts.sum(axis=-1, keepdims=True) + smoothing)
    return np.log((counts + usual * smoothing + 1) / (expected + 1))
