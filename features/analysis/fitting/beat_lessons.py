"""Pieces with known beats into excerpts to learn from, each played in a new way."""

from typing import NamedTuple

import numpy as np

from .. import beat_network as net
from ..beat_cues import beat_cues, onset_on
from ..onsets import Played, first_notes, onsets_of

TEMPO_SPREAD = 0.19  # of its logarithm: more would blur how fast a beat can be
STEADY_CHANGE = 0.01  # from one beat's length to the next, typically


class Lesson(NamedTuple):
    played: Played
    track: np.ndarray
    firsts: np.ndarray  # the first note of each onset
    beats_s: np.ndarray
    place: np.ndarray  # of each beat in its bar, as the networks' class
    is_strict: bool  # in time with a click


class Excerpt(NamedTuple):
    """A row for each onset or beat. What the networks should give is in the layout of their outputs."""

    cues: np.ndarray
    wanted: np.ndarray
    is_known: np.ndarray


def lesson_of(
    played: Played, track: np.ndarray, beats_s: np.ndarray, is_downbeat: np.ndarray, is_strict: bool
) -> Lesson:
    """At least two of the beats must be downbeats."""
    downbeats, beats = np.flatnonzero(is_downbeat), np.arange(len(beats_s))
    bar = np.clip(np.cumsum(is_downbeat) - 1, 0, len(downbeats) - 2)
    count = np.diff(downbeats)[bar]
    within = (beats - downbeats[bar]) % count
    place = np.where(within == 0, net.OTHER_DOWNBEAT, net.OTHER_BEAT)
    for n, first in net.FIRST_PLACE.items():
        place = np.where(count == n, first + within, place)
    return Lesson(played, track, first_notes(played.start_s), beats_s, place, is_strict)


def onset_excerpt(lesson: Lesson, n_rows: int, random: np.random.Generator) -> Excerpt:
    n_onsets = len(lesson.firsts) - 1
    first = _start(n_onsets, n_rows, random)
    notes = slice(*lesson.firsts[[first, min(first + n_rows + n_rows // 2, n_onsets)]])
    played, beats_s = _replayed(lesson, notes, random)
    onsets = onsets_of(played)
    time_s = onsets.time_s[:n_rows]
    rows, wanted = np.arange(len(time_s)), np.zeros((len(time_s), net.PERIOD.stop), np.float32)

    position = np.interp(time_s, beats_s, np.arange(len(beats_s)))
    on = onset_on(onsets.time_s, beats_s)
    is_struck = (on >= 0) & (on < n_rows)
    position[on[is_struck]] = np.flatnonzero(is_struck)
    beat = position.astype(int)
    wanted[rows, lesson.place[beat]] = 1
    wanted[on[is_struck], net.IS_BEAT] = 1
    wanted[:, net.IS_DOWNBEAT] = wanted[:, net.IS_BEAT] * _is_downbeat(lesson.place[beat])

    octaves = np.log2(np.diff(beats_s) / net.SHORTEST_PERIOD_S)
    beat = np.minimum(beat, len(octaves) - 1)
    wanted[:, net.IS_STEADY] = np.median(np.abs(octaves[beat] - octaves[beat - 1])) < STEADY_CHANGE
    period = np.clip(octaves[beat] * net.PERIODS_PER_OCTAVE, 0, net.N_PERIODS - 1)
    for classes, value in ((net.PHASE, position * net.N_PHASES), (net.PERIOD, period)):
        below, n_classes = value.astype(int), classes.stop - classes.start
        wanted[rows, classes.start + below % n_classes] = 1 - (value - below)
        wanted[rows, classes.start + (below + 1) % n_classes] = value - below
    is_known = (time_s > beats_s[0] - 0.05) & (time_s < beats_s[-1] + 0.05)
    return _padded(Excerpt(onsets.cues[:n_rows], wanted, is_known), n_rows)


def beat_excerpt(lesson: Lesson, n_rows: int, random: np.random.Generator) -> Excerpt:
    first = _start(len(lesson.beats_s), n_rows, random)
    beats = np.arange(first, min(first + n_rows, len(lesson.beats_s)))
    start, stop = np.searchsorted(lesson.played.start_s, lesson.beats_s[beats[[0, -1]]] + (-0.1, 1))
    start = min(start, len(lesson.track) - 1)
    played, beats_s = _replayed(lesson, slice(start, max(stop, start + 1)), random)
    if random.random() < 0.3:  # a tracker drops a beat, or adds one, now and then
        slip = random.integers(1, len(beats) - 1)
        if random.random() < 0.5:
            beats = np.delete(beats, slip)
        else:
            added_s = beats_s[beats[slip - 1 : slip + 1]].mean()
            beats, beats_s = np.insert(beats, slip, -1)[:n_rows], np.append(beats_s, added_s)
    place = np.append(lesson.place, net.OTHER_BEAT)[beats]
    wanted = np.zeros((len(beats), net.IS_DOWNBEAT + 1), np.float32)
    wanted[np.arange(len(beats)), place] = 1
    wanted[:, net.IS_DOWNBEAT] = _is_downbeat(place)
    cues = beat_cues(onsets_of(played), beats_s[beats])
    return _padded(Excerpt(cues, wanted, beats >= 0), n_rows)


def _is_downbeat(place: np.ndarray) -> np.ndarray:
    return (place[:, None] == (*net.FIRST_PLACE.values(), net.OTHER_DOWNBEAT)).any(axis=1)


def _start(n: int, n_rows: int, random: np.random.Generator) -> int:
    """Openings and endings are drawn more often than their share, as prompts are openings."""
    last = max(n - n_rows, 0)
    return min(max(int(random.integers(-n_rows // 3, last + n_rows // 6 + 1)), 0), last)


def _padded(excerpt: Excerpt, n_rows: int) -> Excerpt:
    missing = n_rows - len(excerpt.cues)
    return Excerpt(
        *(np.concatenate((a, np.zeros((missing, *a.shape[1:]), a.dtype))) for a in excerpt)
    )


def _replayed(
    lesson: Lesson, notes: slice, random: np.random.Generator
) -> tuple[Played, np.ndarray]:
    """Some of the notes at another tempo and pitch, with another touch; and all beats to match."""
    start_s, end_s, pitch, velocity, is_drum = (column[notes] for column in lesson.played[:5])
    n, pedal_s = len(pitch), lesson.played.pedal_s
    is_upper = pitch > pitch.mean() + random.normal(0, 5)
    is_kept = _thinned(lesson, notes, is_upper, random)

    if random.random() < 0.1 and len(pedal_s):  # as transcribers and tokenisers fold the pedal in
        move = np.searchsorted(pedal_s, end_s)
        end_s = np.where(move % 2 & (move < len(pedal_s)), pedal_s[move % len(pedal_s)], end_s)
    if random.random() < 0.4:
        pedal_s = pedal_s[:0]
    end_s = start_s + (end_s - start_s) * np.exp(random.normal(random.normal(0, 0.25), 0.15, n))
    contrast = random.uniform(0.5, 1.4) * (random.random() > 0.08)
    velocity = 70 + random.normal(0, 11) + contrast * (velocity - 70 + random.normal(0, 2.5, n))
    velocity += is_upper * random.normal(0, 5)
    octaves = (-1, 0, 0, 0, 1)[random.integers(5)]  # between the hands
    moved = pitch + random.integers(-8, 9) + octaves * (12 * is_upper - 6)
    pitch = np.where(is_drum, pitch, np.clip(moved, 0, 127))

    lengths_s = np.diff(lesson.beats_s) * np.exp(random.normal(0, TEMPO_SPREAD))
    if random.random() < 0.6:
        sway = np.convolve(random.normal(0, 0.35, len(lengths_s) + 7), np.ones(8), "valid")
        sway += random.normal(0, 0.5, len(lengths_s))
        lengths_s = lengths_s * np.exp(sway * random.uniform(0, 0.1 if lesson.is_strict else 0.05))
        start_s = start_s + random.normal(
            0, random.uniform(0, 0.014 if lesson.is_strict else 0.006), n
        )
    beats_s = np.append(0, np.cumsum(lengths_s))
    old_s = np.concatenate(([-1e6], lesson.beats_s, [1e6]))
    new_s = np.concatenate(([-1e6], beats_s, [1e6]))
    kept = np.flatnonzero(is_kept)
    kept = kept[np.argsort(start_s[kept], kind="stable")]
    start_s, end_s, pedal_s = (
        np.interp(t, old_s, new_s) for t in (start_s[kept], end_s[kept], pedal_s)
    )
    return Played(start_s, end_s, pitch[kept], velocity[kept], is_drum[kept], pedal_s), beats_s


def _thinned(
    lesson: Lesson, notes: slice, is_upper: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Which notes to keep. Few works are annotated, so new textures are made from them."""
    track, is_drum = lesson.track[notes], lesson.played.is_drum[notes]
    is_kept = random.random(len(track)) > 0.25 * random.random() ** 3
    if track.any() and random.random() < 0.3:
        is_kept &= (random.random(track.max() + 1) < 0.6)[track]
    if random.random() < 0.6 and not is_drum.all():
        is_kept &= ~is_drum
    if random.random() < 0.1:
        is_kept &= is_upper == (random.random() < 0.5)
    elif random.random() < 0.3:
        # A new rhythm: some places in the beat fall silent, in a hand or both.
        beats = np.arange(len(lesson.beats_s))
        place = np.rint(np.interp(lesson.played.start_s[notes], lesson.beats_s, beats) * 12) % 12
        is_played = random.random((2, 12)) < 0.6
        is_played[:, 0] = random.random(2) < 0.9
        is_kept &= is_played[is_upper * random.integers(2), place.astype(int)]
    return is_kept if is_kept.mean() > 0.15 else np.ones_like(is_kept)
