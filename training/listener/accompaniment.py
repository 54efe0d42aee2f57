"""Accompaniments drawn at random over a score's chords, in any meter.

They aim at variety, not beauty, and share nothing with the arranger that the listener will judge.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ...music.chords import Chord
from .scores import DRUMS, MELODY, Score, notes_of

KEYBOARDS = (0, 0, 0, 0, 1, 2, 4, 4, 5, 6, 7, 8, 11, 12, 16, 17, 18, 21, 46)
GUITARS = (24, 24, 25, 25, 26, 27, 27, 28, 29, 29, 30, 30, 45, 61, 62, 80, 81, 105, 107)
PADS = (16, 18, 19, 21, 44, 48, 48, 49, 49, 50, 51, 52, 53, 61, 88, 89, 90, 91, 94, 95)
BASSES = (32, 32, 33, 33, 34, 35, 36, 38, 39, 42, 43, 58, 0, 0)
FASTEST_SIXTEENTHS_BPM = 128
KICKS, SNARES, CYMBALS = (35, 36), (37, 38, 38, 39, 40), (42, 42, 42, 44, 51, 51, 54, 69, 70)
FILL_DRUMS, CRASH = (38, 38, 43, 45, 47, 48), 49


@dataclass(frozen=True)
class Grid:
    """Every slot in which a note may start."""

    start: np.ndarray
    bar: np.ndarray
    beat: np.ndarray  # in its bar
    tick: np.ndarray  # in its beat
    ticks_per_beat: int
    beats_in_bar: np.ndarray
    chord: np.ndarray  # an index of `chords`
    chords: list[Chord | None]

    @property
    def depth(self) -> np.ndarray:
        """0 on a downbeat, 1 at half a bar, 2 on other beats, 3 on eighths, 4 on sixteenths."""
        is_half_bar = (2 * self.beat == self.beats_in_bar) & (self.beat > 1)
        on_beat = np.where(self.beat == 0, 0, 2 - is_half_bar)
        return np.where(self.tick == 0, on_beat, 3 + (self.ticks_per_beat == 4) * (self.tick % 2))

    @property
    def is_change(self) -> np.ndarray:
        return np.diff(self.chord, prepend=-1) != 0


def accompanied(score: Score, rng: Generator) -> Score:
    """A bare melody always gets chords; a score that has its own gets a band half of the time."""
    is_bare = bool((score.notes["part"] == MELODY).all())
    if not score.chords or (not is_bare and rng.random() < 0.4):
        return score
    grid = _grid(score, rng)
    layers = [(_bass, BASSES, 0.75), (_pad, PADS, 0.4), (_drums, (DRUMS,), 0.55)]
    layers += [(_comping, KEYBOARDS + GUITARS, chance) for chance in (float(is_bare), 0.35)]
    parts, programs = [score.notes], list(score.programs)
    for play, choices, chance in layers:
        if rng.random() < chance:
            notes = play(grid, rng)
            if chance < 1 and rng.random() < 0.3:  # it comes and goes with the sections
                bars = np.searchsorted(score.bar_starts, notes["start"] + 0.1, "right") - 1
                notes = notes[(bars // 8 + rng.integers(2)) % 2 == 0]
            notes["part"] = len(programs)
            parts.append(notes)
            programs.append(int(rng.choice(choices)))
    return replace(score, notes=np.concatenate(parts), programs=tuple(programs))


def _grid(score: Score, rng: Generator) -> Grid:
    is_slow = 60 / np.median(score.beat_lengths_s) < FASTEST_SIXTEENTHS_BPM * rng.uniform(0.5, 1.1)
    ticks = 3 if score.is_compound else 4 if is_slow else 2
    # The last bar only rings.
    beats, tick = np.divmod(np.arange(score.bar_starts[-2] * ticks + 1), ticks)
    bar = np.searchsorted(score.bar_starts, beats, "right") - 1
    start = beats + tick / ticks
    chord_starts, chords = zip(*score.chords, strict=True)
    chord = np.searchsorted(chord_starts, start + 0.01, "right") - 1
    in_bar, lengths = beats - score.bar_starts[bar], np.diff(score.bar_starts)[bar]
    return Grid(start, bar, in_bar, tick, ticks, lengths, chord, list(chords))


def _rhythm(grid: Grid, rng: Generator, kinds: str) -> np.ndarray:
    """Which slots are played, for one of the kinds named. Name a kind twice to favour it."""
    depth, ticks = grid.depth, grid.ticks_per_beat
    slot = grid.beat * ticks + grid.tick
    two_bars = rng.random((2, slot.max() + 1))[grid.bar % rng.integers(1, 3), slot]
    is_backbeat = (depth == 2) & ((grid.beat % 2 == 1) | (grid.beats_in_bar == 3))
    is_offbeat = grid.tick == (ticks + 1) // 2
    rhythms = {
        "bars": depth == 0,
        "halves": depth <= 1,
        "beats": depth <= 2,
        "eighths": depth <= 3,
        "all": depth <= 4,
        "backbeats": is_backbeat,
        "after": (depth == 3) if ticks == 3 else is_backbeat,
        "offbeats": is_offbeat,
        "lilt": (depth <= 2) | (is_offbeat & (grid.beat % 2 == 1)),
        "shuffle": (depth <= 2) | (grid.tick == ticks - 1),
        "dotted": (depth <= 1) | (is_offbeat & (grid.beat % 2 == 1)),
        "tresillo": depth <= 2 if ticks == 3 else np.isin(slot % 8, (0, 3, 6)),
        "sparse": two_bars < np.array([0.95, 0.55, 0.25, 0.25, 0.08])[depth],
        "busy": two_bars < np.array([0.95, 0.75, 0.75, 0.55, 0.3])[depth],
    }
    played = rhythms[rng.choice(kinds.split())].copy()
    played[-1] = True
    return played


def _velocities(grid: Grid, rng: Generator, slots: np.ndarray) -> np.ndarray:
    accents = rng.uniform(0, 9) * (2 - grid.depth[slots])
    return rng.uniform(65, 95) + accents + rng.normal(0, rng.uniform(0, 7), len(slots))


def _ends(grid: Grid, slots: np.ndarray, damped: np.ndarray) -> np.ndarray:
    """A note lasts until the next slot that damps it, or the next chord."""
    stops = np.flatnonzero(damped | grid.is_change)
    stop_starts = np.append(grid.start[stops], grid.start[-1] + grid.beats_in_bar[-1])
    return stop_starts[np.searchsorted(stops, slots, "right")]


def _voicings(grid: Grid, rng: Generator) -> np.ndarray:
    """Six rising pitches for each chord, the lowest its bass. No chord gives pitches below 0."""
    lowest, known = int(rng.integers(48, 62)), {None: [-99] * 6}
    for chord in dict.fromkeys(grid.chords):
        if chord:
            classes = chord.pitch_classes
            upper = [pitch for pitch in range(lowest, lowest + 37) if pitch % 12 in classes]
            known[chord] = [lowest - 12 + (chord.root + chord.bass - lowest) % 12, *upper[:5]]  # type: ignore[index]
    return np.array([known[chord] for chord in grid.chords])  # type: ignore[index]


def _comping(grid: Grid, rng: Generator) -> np.ndarray:
    if rng.random() < 0.35:
        return _arpeggio(grid, rng)
    kinds = "halves beats beats eighths backbeats after offbeats lilt dotted tresillo sparse sparse busy busy"
    played = _rhythm(grid, rng, kinds)
    slots = np.flatnonzero(played)
    starts, ends = grid.start[slots, None], _ends(grid, slots, played)[:, None]
    ends = np.minimum(ends, starts + rng.choice([0.25, 0.5, 0.9, 8, 8]))
    pitches = _voicings(grid, rng)[grid.chord[slots], rng.integers(2) : rng.integers(5, 7)]
    strum = rng.choice([0, 0, 0.008, 0.02]) * (np.arange(pitches.shape[1]) - 1)
    notes = notes_of(starts + strum, ends, pitches, _velocities(grid, rng, slots)[:, None] - 8, 0)
    return notes[notes["pitch"] > 0]


def _arpeggio(grid: Grid, rng: Generator) -> np.ndarray:
    played = _rhythm(grid, rng, "beats eighths eighths eighths all all busy") | grid.is_change
    slots = np.flatnonzero(played)
    restarts = ((grid.depth <= rng.integers(2)) | grid.is_change)[slots]
    count = np.arange(len(slots))
    count -= np.maximum.accumulate(count * restarts)
    figures = ([0, 1, 2, 3, 4, 3, 2, 1], [0, 2, 3, 4], [1, 3, 2, 3], [0, *rng.permutation(5) + 1])
    figure = np.array(figures[rng.integers(len(figures))])
    pitches = _voicings(grid, rng)[grid.chord[slots], figure[count % len(figure)]]
    ends = _ends(grid, slots, played if rng.random() < 0.3 else grid.depth == 0)
    notes = notes_of(grid.start[slots], ends, pitches, _velocities(grid, rng, slots), 0)
    return notes[notes["pitch"] > 0]


def _pad(grid: Grid, rng: Generator) -> np.ndarray:
    played = grid.is_change | ((grid.depth == 0) & (grid.bar % rng.integers(1, 3) == 0))
    slots = np.flatnonzero(played)
    pitches = _voicings(grid, rng)[grid.chord[slots], 1:5] + 12 * rng.integers(2)
    ends = _ends(grid, slots, played)[:, None]
    notes = notes_of(grid.start[slots, None], ends, pitches, rng.uniform(45, 80), 0)
    return notes[notes["pitch"] > 0]


def _bass(grid: Grid, rng: Generator) -> np.ndarray:
    kinds = "bars halves halves beats beats eighths dotted dotted tresillo sparse busy"
    played = _rhythm(grid, rng, kinds) | grid.is_change
    slots = np.flatnonzero(played & np.array([bool(chord) for chord in grid.chords])[grid.chord])
    lowest, freedom = rng.integers(28, 36), rng.choice([0, 0, 0.4, 0.9])
    alternates, pitches = rng.random() < 0.4, []
    for slot, is_change, depth in zip(slots, grid.is_change[slots], grid.depth[slots], strict=True):
        chord = grid.chords[grid.chord[slot]] or Chord(0)
        interval = chord.bass
        if not is_change and depth == 1 and alternates:
            interval = min(chord.intervals, key=lambda each: abs(each - 7))
        elif not is_change and depth and rng.random() < freedom:
            steps = [*chord.intervals, *chord.intervals, 2, 9, 11]
            interval = steps[rng.integers(len(steps))]
        pitches.append(lowest + (chord.root + interval - lowest) % 12)
    starts = grid.start[slots]
    ends = np.minimum(_ends(grid, slots, played) - 0.04, starts + rng.choice([0.45, 0.9, 8, 8]))
    return notes_of(starts, ends, pitches, _velocities(grid, rng, slots) + 12, 0)


def _drums(grid: Grid, rng: Generator) -> np.ndarray:
    kit = (
        (KICKS, "bars halves halves halves beats dotted dotted sparse sparse tresillo", 0.9, 15),
        (SNARES, "backbeats " * 12 + "tresillo", 0.85, 15),
        (CYMBALS, "beats eighths eighths eighths all offbeats lilt shuffle", 0.9, -5),
        (range(53, 78), "busy sparse all eighths tresillo backbeats offbeats", 0.3, -15),
    )
    fill_beats, phrase_bars = rng.integers(3), rng.choice([4, 8])
    is_fill = ((grid.bar + 1) % phrase_bars == 0) & (grid.beats_in_bar - grid.beat <= fill_beats)
    hits = [(np.flatnonzero((grid.depth == 0) & (grid.bar % 8 == 0)), CRASH, -10)]
    hits += [(np.flatnonzero(is_fill), rng.choice(FILL_DRUMS, is_fill.sum()), 0)]
    for drums, kinds, chance, louder in kit:
        if rng.random() < chance:
            slots = np.flatnonzero(_rhythm(grid, rng, kinds) & ~is_fill)
            hits.append((slots, rng.choice(drums), louder))
    parts = []
    for slots, drum, louder in hits:
        starts, velocities = grid.start[slots], _velocities(grid, rng, slots) + louder
        parts.append(notes_of(starts, starts + 0.2, drum, velocities, 0))
    return np.concatenate(parts)
