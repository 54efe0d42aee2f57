"""A melody on its beats, which are the steps at which a chord may change."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...music.keys import Key
from ...music.song import Song
from ...music.timeline import EPSILON_Q

SLOTS = 4  # in a beat
REST = -1


@dataclass(frozen=True)
class Grid:
    edges_q: np.ndarray  # of the beats: one more than there are beats
    bar_starts: np.ndarray  # in beats, with the end
    pitch: np.ndarray  # [beat, slot], or REST
    is_onset: np.ndarray  # [beat, slot]

    @property
    def n_beats(self) -> int:
        return len(self.pitch)

    @property
    def n_bars(self) -> int:
        return len(self.bar_starts) - 1

    @cached_property
    def bar_of_beat(self) -> np.ndarray:
        return np.repeat(np.arange(self.n_bars), np.diff(self.bar_starts))

    @cached_property
    def beat_in_bar(self) -> np.ndarray:
        return np.arange(self.n_beats) - self.bar_starts[self.bar_of_beat]

    @cached_property
    def classes(self) -> np.ndarray:
        """[beat, slot, pitch class]: 1 where it sounds."""
        return np.eye(13, 12, dtype=np.float32)[np.where(self.pitch == REST, 12, self.pitch % 12)]

    @cached_property
    def is_bar_sung(self) -> np.ndarray:
        return self.by_bar((self.pitch != REST).sum(axis=1)) > 0

    def by_bar(self, by_beat: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_beat, self.bar_starts[:-1])

    def beats_of(self, first_bar: int, stop_bar: int) -> slice:
        return slice(self.bar_starts[first_bar], self.bar_starts[stop_bar])

    def transposed(self, semitones: np.ndarray) -> "Grid":
        """By so many semitones in each beat."""
        moved = self.pitch + semitones[:, None] + 12  # an octave up, so that no pitch is negative
        return replace(self, pitch=np.where(self.pitch == REST, REST, moved))

    def with_bars_moved(self, n_beats: int) -> "Grid":
        moved = np.minimum(self.bar_starts + n_beats, self.n_beats)
        return replace(self, bar_starts=np.unique(np.append(0, moved)))


def grid_of(song: Song) -> Grid:
    timeline, melody = song.timeline, song.melody
    edges_q = np.append(timeline.beats_q, timeline.end_q)
    n_slots = SLOTS * (len(edges_q) - 1)
    starts, ends = (
        np.rint(np.interp(times_q, edges_q, np.arange(0, n_slots + 1, SLOTS))).astype(int)
        for times_q in (melody.start_q, melody.end_q)
    )
    starts = np.minimum(starts, n_slots - 1)
    # Played notes are detached where written ones are joined, and the chords are the same.
    following = np.append(starts[1:], n_slots + 2 * SLOTS)[: len(starts)]
    beat_ends = -(-np.maximum(ends, starts + 1) // SLOTS) * SLOTS
    ends = np.where(following - ends <= SLOTS, following, beat_ends)
    pitch, is_onset = np.full(n_slots, REST), np.zeros(n_slots, bool)
    for start, end, note in zip(starts.tolist(), ends.tolist(), melody.pitch.tolist(), strict=True):
        pitch[start:end] = note
    is_onset[starts] = True
    bar_starts = np.searchsorted(edges_q, timeline.bar_starts_q - EPSILON_Q)
    return Grid(edges_q, bar_starts, pitch.reshape(-1, SLOTS), is_onset.reshape(-1, SLOTS))


def major_tonic(key: Key) -> int:
    """Of the key or its relative major. The harmoniser hears every song as in C major or A minor."""
    return (key.tonic + 3 * key.is_minor) % 12


def keys_by_beat(song: Song, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Each beat's `major_tonic`, and whether its key is minor."""
    starts_q = [start_q for start_q, _ in song.keys]
    at = np.maximum(np.searchsorted(starts_q, grid.edges_q[:-1] + EPSILON_Q) - 1, 0)
    tonics, is_minor = np.array([(major_tonic(key), key.is_minor) for _, key in song.keys]).T
    return tonics[at], is_minor[at]
