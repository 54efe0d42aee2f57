"""Chords for the sung bars of a song whose keys are known."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...music.song import ChordSpan, Section, Song
from .form import find_phrases, find_repeats
from .grid import SLOTS, Grid, keys_by_beat
from .network import BARS, GIVEN, Heard, Weights, by_place_in_bar, hear, inputs_of, theory_of
from .search import best_path
from .spans import copied, filled
from .triads import ADDED_NOTES, NOTES, TONICS, chord_of, note_fit, readings_by_beat
from .unsung import unsung_passages

# Theory has a say beside the network, since arrangers dare more than a listener forgives us.
NOTE_FIT_WEIGHT = 0.7
CHANGE_WEIGHT = 0.5
CHANGE_GAINS = (-0.7, 1.1, 0.7)  # on any beat, and more on a downbeat or in mid-bar
CADENCE_WEIGHT = 0.5
AS_BEFORE, AS_ENDING, AS_GIVEN = 5.0, 50.0, 500.0  # for each beat, so that the later outweighs
SEVENTH_SHARE = 0.2  # corpora leave many sevenths unmarked, so less than half is enough
BAR_LINE_DOUBT = 1.0  # the mean logit by which another beat must sound more like the downbeat
FEWEST_BARS_TO_DOUBT = 12


@dataclass(frozen=True)
class Analysis:
    grid: Grid  # in C major or A minor
    tonics: np.ndarray  # by beat: how far it was moved down
    is_minor: np.ndarray
    phrases: np.ndarray
    given: np.ndarray  # of `readings_by_beat`

    @cached_property
    def inputs(self) -> np.ndarray:
        return inputs_of(self.grid, self.phrases, self.is_minor, self.given)

    @property
    def cadence_beats(self) -> np.ndarray:
        """The last beat of each sung phrase."""
        is_sung = np.add.reduceat(self.grid.is_bar_sung, self.phrases[:-1]) > 0
        return self.grid.bar_starts[self.phrases[1:][is_sung]] - 1


def analysed(song: Song, grid: Grid, sections: tuple[Section, ...]) -> Analysis:
    tonics, is_minor = keys_by_beat(song, grid)
    phrases = find_phrases(grid, [section.first_bar for section in sections])
    given = readings_by_beat(song.chords, grid, tonics)
    return Analysis(grid.transposed(-tonics), tonics, is_minor, phrases, given)


def with_sung_chords(song: Song, written: Grid, weights: Weights) -> Song:
    shift = 0 if song.chords else _bar_line_error(analysed(song, written, ()), weights)
    grid, sections = written.with_bars_moved(shift), () if shift else song.sections
    sources = find_repeats(grid.transposed(-keys_by_beat(song, grid)[0]), sections)
    song = _with_carried_chords(song, grid, sources)
    analysis = analysed(song, grid, sections)
    source_beats = grid.bar_starts[sources[grid.bar_of_beat]] + grid.beat_in_bar
    heard = hear(weights, analysis.inputs, theory_of(analysis.grid))
    heard = Heard(*(_pooled(values, source_beats) for values in heard))
    path = _path(analysis, heard, source_beats, weights)

    is_offered = np.ones(written.n_beats, bool)
    for bars in unsung_passages(song, written):
        is_offered[written.beats_of(bars.start, bars.stop)] = False
    return filled(song, _spans(analysis, heard, path, is_offered))


def _bar_line_error(analysis: Analysis, weights: Weights) -> int:
    """By how many beats the bars of the melody begin later than the written ones, if that is clear."""
    grid = analysis.grid
    if grid.is_bar_sung.sum() < FEWEST_BARS_TO_DOUBT:
        return 0
    inputs = analysis.inputs.copy()
    inputs[:, BARS] = inputs[:, GIVEN] = 0
    downbeat = hear(weights, inputs, theory_of(grid)).downbeat
    lengths = np.diff(grid.bar_starts)
    usual = np.bincount(lengths).argmax()
    starts = grid.bar_starts[:-1][grid.is_bar_sung & (lengths == usual)]
    if len(starts) < FEWEST_BARS_TO_DOUBT:
        return 0
    means = downbeat[starts[:, None] + np.arange(usual)].mean(axis=0)
    means[0] += BAR_LINE_DOUBT * (1 + FEWEST_BARS_TO_DOUBT / len(starts))
    if usual % 2 == 0:  # many tunes stress mid-bar, and chords suit either half
        means[usual // 2] = -np.inf
    return int(means.argmax())


def _with_carried_chords(song: Song, grid: Grid, sources: np.ndarray) -> Song:
    """The writer's chords for one verse serve the others, earlier or later."""
    if not song.chords:
        return song
    edges_q = [grid.edges_q[first : stop + 1] for first, stop in pairwise(grid.bar_starts)]
    offered = []
    for bar, source in enumerate(sources):
        others = (other for other in np.flatnonzero(sources == source) if other != bar)
        offered += next(filter(None, (copied(song, edges_q[o], edges_q[bar]) for o in others)), [])
    return filled(song, offered)


def _pooled(values: np.ndarray, source_beats: np.ndarray) -> np.ndarray:
    """The mean over all the times that a beat is heard."""
    sums = np.zeros_like(values)
    np.add.at(sums, source_beats, values)
    return (sums[source_beats].T / np.bincount(source_beats)[source_beats]).T


def _path(
    analysis: Analysis, heard: Heard, source_beats: np.ndarray, weights: Weights
) -> np.ndarray:
    grid, is_minor = analysis.grid, analysis.is_minor
    fit = np.log(heard.chords.sum(axis=2) + 1e-9)
    fit += NOTE_FIT_WEIGHT * note_fit(grid) + AS_GIVEN * analysis.given.any(axis=2)
    cadences = analysis.cadence_beats
    fit[cadences] += CADENCE_WEIGHT * weights["cadences"][is_minor[cadences]]
    tonic = TONICS[is_minor[-1]]
    fit[_ending_beat(grid, tonic) :, tonic] += AS_ENDING
    change = CHANGE_WEIGHT * heard.change + by_place_in_bar(analysis.inputs, CHANGE_GAINS)

    phrase_beats = grid.bar_starts[analysis.phrases]
    path = best_path(weights, fit, change, phrase_beats)
    if (path == path[source_beats]).all():
        return path
    repeated = np.flatnonzero(np.bincount(source_beats)[source_beats] > 1)
    fit[repeated, path[source_beats[repeated]]] += AS_BEFORE
    return best_path(weights, fit, change, phrase_beats)


def _ending_beat(grid: Grid, tonic: int) -> int:
    """From where the song rests on the tonic: under its last note if that allows, or else after."""
    slot = np.flatnonzero(grid.is_onset)[-1]
    bar = grid.bar_of_beat[slot // SLOTS]
    last_sung = int(np.flatnonzero(grid.is_bar_sung)[-1])
    if not NOTES[tonic, grid.pitch.ravel()[slot] % 12]:
        return int(grid.bar_starts[last_sung + 1])
    start, stop = grid.bar_starts[bar : bar + 2]
    if bar < last_sung and stop - slot / SLOTS <= 1:  # it anticipates the next bar
        return stop
    middle = start + (stop - start + 1) // 2
    return middle if slot >= SLOTS * middle and middle < stop else start


def _spans(
    analysis: Analysis, heard: Heard, path: np.ndarray, is_offered: np.ndarray
) -> list[ChordSpan]:
    grid, tonic = analysis.grid, TONICS[analysis.is_minor[-1]]
    is_start = np.abs(np.diff([path, analysis.tonics, is_offered], prepend=-1)).sum(axis=0) > 0
    starts = np.flatnonzero(is_start | (grid.beat_in_bar == 0)).tolist()
    spans, colour, ending = [], 0, _ending_beat(grid, tonic)
    for start, stop in reversed(list(pairwise([*starts, grid.n_beats]))):
        triad, is_held_on = int(path[start]), stop < grid.n_beats and not is_start[stop]
        wanted = _colour(grid, heard, triad, slice(start, stop))
        # A seventh may join a held chord, and then stays until the chord resolves.
        is_plain = (is_held_on and wanted != colour) or (triad == tonic and stop > ending)
        colour = 0 if is_plain else wanted
        if is_offered[start]:
            chord = chord_of(triad, colour).transposed(int(analysis.tonics[start]))
            spans.append(ChordSpan(float(grid.edges_q[start]), float(grid.edges_q[stop]), chord))
    return spans[::-1]


def _colour(grid: Grid, heard: Heard, triad: int, beats: slice) -> int:
    shares = heard.chords[beats, triad].sum(axis=0)
    colour = 1 + int(shares[1:].argmax())
    added = ADDED_NOTES[triad, colour - 1]
    notes = grid.classes[beats].mean(axis=(0, 1))
    # The melody argues for the added note by singing it, and against by singing a semitone above.
    share = shares[colour] / (shares.sum() + 1e-9) + notes[added] / 2 - notes[(added + 1) % 12]
    return colour if share >= SEVENTH_SHARE else 0
