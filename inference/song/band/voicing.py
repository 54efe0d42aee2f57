"""Which notes of a chord an instrument plays, and how they keep clear of the voice."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from ....features.harmony.grid import major_tonic
from ....music.chords import SCALE, Chord
from ....music.keys import Key
from ....music.song import ChordSpan, Song
from ....music.timeline import EPSILON_Q

LONG_NOTE_S = 0.4  # a sung note this long makes a clash heard
SHORTEST_NOTE_Q = 0.2
MUDDY_BELOW = 52  # seconds and thirds blur under this pitch
# Semitones above the root, from the most telling: thirds, sevenths, then colours before the fifth.
IMPORTANCE = (4, 3, 5, 2, 10, 11, 9, 6, 8, 0, 13, 15, 14, 21, 20, 18, 7, 17)
# Factors on velocity, by semitones above the tonic, in major and in minor.
DEGREE_WEIGHTS = ({0: 1.14, 7: 0.9, 9: 0.95}, {0: 1.16, 3: 0.95, 7: 0.95, 10: 0.85})
FIFTH_WEIGHT = 0.8


class Note(NamedTuple):
    start_q: float
    end_q: float
    pitch: int
    velocity: float
    delay_s: float = 0.0  # as the strings of a strum follow one another


class Harmony:
    """A song's chords and melody, looked up by position."""

    def __init__(self, song: Song) -> None:
        self.song = song
        self.spans: list[ChordSpan] = []
        end_q = 0.0
        for span in song.chords:
            if span.start_q > end_q + EPSILON_Q:
                self.spans.append(ChordSpan(end_q, span.start_q, None))
            if self.spans and self.spans[-1].chord == span.chord:
                span = ChordSpan(self.spans.pop().start_q, span.end_q, span.chord)
            self.spans.append(span)
            end_q = span.end_q
        self.spans.append(ChordSpan(end_q, np.inf, None))
        self._starts_q = [span.start_q for span in self.spans]
        melody, seconds = song.melody, song.timeline.seconds
        is_long = seconds(melody.end_q) - seconds(melody.start_q) >= LONG_NOTE_S
        self._long = list(zip(*(column[is_long].tolist() for column in melody), strict=True))
        self._long_ends_q = melody.end_q[is_long].tolist()

    def at(self, position_q: float) -> ChordSpan:
        return self.spans[max(bisect_right(self._starts_q, position_q + EPSILON_Q) - 1, 0)]

    def within(self, start_q: float, end_q: float) -> list[ChordSpan]:
        first = max(bisect_right(self._starts_q, start_q + EPSILON_Q) - 1, 0)
        return self.spans[first : bisect_right(self._starts_q, end_q - EPSILON_Q)]

    def long_notes(self, start_q: float, end_q: float) -> Iterator[tuple[float, float, int]]:
        for i in range(bisect_right(self._long_ends_q, start_q + EPSILON_Q), len(self._long)):
            if self._long[i][0] >= end_q - EPSILON_Q:
                return
            yield self._long[i]

    def clear_of_voice(self, note: Note) -> Note | None:
        """Cut short, or left out, where it would lie a semitone or minor ninth from a long note."""
        for start_q, _, sung in self.long_notes(note.start_q, note.end_q):
            if abs(sung - note.pitch) % 12 == 1:
                is_heard = start_q - note.start_q >= SHORTEST_NOTE_Q
                return note._replace(end_q=start_q) if is_heard else None
        return note

    def balanced(self, note: Note) -> Note:
        """Voiced so that the key is plain: the tonic sings out, and fifths stay back.

        Every note already sounds its fifth as an overtone, which leans a key towards its dominant.
        """
        chord, key = self.at(note.start_q).chord, self.song.key_at(note.start_q)
        degree = (note.pitch - key.tonic) % 12
        weight = DEGREE_WEIGHTS[key.is_minor].get(degree, 1.0)
        if degree and chord and (note.pitch - chord.root) % 12 == 7:
            weight = FIFTH_WEIGHT
        return note._replace(velocity=note.velocity * weight)

    def scale(self, position_q: float) -> set[int]:
        """The key's pitch classes, bent to those of the chord."""
        chord, scale = self.at(position_q).chord, _scale(self.song.key_at(position_q))
        tones = chord.pitch_classes if chord else set()
        bent = {(tone + step) % 12 for tone in tones - scale for step in (-1, 1)}
        return scale - bent | tones

    def voicing(
        self, span: ChordSpan, n_voices: int, top: int, previous: tuple[int, ...], is_open: bool
    ) -> tuple[int, ...]:
        """The one that moves least from the previous, near the top, and off the sung notes."""
        assert span.chord
        tonic = self.song.key_at(span.start_q).tonic
        strong = tonic if tonic in span.chord.pitch_classes else span.chord.root
        sung = {pitch for _, _, pitch in self.long_notes(span.start_q, span.end_q)}

        def cost(candidate: tuple[float, tuple[int, ...]]) -> float:
            own_cost, pitches = candidate
            motion = sum(abs(a - b) for a, b in zip(pitches, previous, strict=False)) / n_voices
            crowding = sum(0 < abs(pitch - other) <= 2 for pitch in pitches for other in sung)
            classes = [pitch % 12 for pitch in pitches]
            weak_doubles = sum(classes.count(c) - 1 for c in set(classes) - {strong})
            return own_cost + motion + 1.5 * weak_doubles + 1.2 * crowding / max(len(sung), 1)

        return min(_voicings(span.chord, n_voices, top, is_open), key=cost)[1]


def nearest(pitch_classes: set[int], pitch: float) -> int:
    around = range(round(pitch) - 6, round(pitch) + 7)
    return min((p for p in around if p % 12 in pitch_classes), key=lambda p: abs(p - pitch))


def at_or_below(pitch_class: int, top: int) -> int:
    return top - (top - pitch_class) % 12


def bass_of(chord: Chord) -> int:
    return (chord.root + chord.bass) % 12


def tone_near(chord: Chord, semitones: int) -> int:
    """The chord's own third or fifth, as an interval: 7 finds a diminished fifth too."""
    return min(chord.intervals, key=lambda interval: abs(interval - semitones))


def _scale(key: Key) -> set[int]:
    return {(major_tonic(key) + step) % 12 for step in SCALE}


@cache
def _voicings(
    chord: Chord, n_voices: int, top: int, is_open: bool
) -> list[tuple[float, tuple[int, ...]]]:
    """Every inversion under the top, each with what it costs wherever it is played."""
    ranked = sorted(chord.intervals, key=lambda i: (*IMPORTANCE, i).index(i))
    classes = {(chord.root + interval) % 12 for interval in ranked[:n_voices]}
    ladder = [pitch for pitch in range(top, top - 72, -1) if pitch % 12 in classes]
    found = []
    for i in range(len(classes)):
        pitches = ladder[i : i + n_voices]
        if is_open:
            pitches[1] -= 12
        pitches = sorted(set(pitches))
        gaps = list(zip(pitches, np.diff(pitches).tolist(), strict=False))
        mud = sum(low < MUDDY_BELOW and gap < 5 for low, gap in gaps)
        rub = sum(gap == 1 for _, gap in gaps)
        found.append((0.3 * (top - pitches[-1]) + 2 * mud + 2 * rub, tuple(pitches)))
    return found
