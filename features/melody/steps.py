"""What the network is told before each note, and before each of the note's four choices.

Training and composing both call this, with a row for each note or for each candidate.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .attributes import N_CLASSES, NAMES
from .lead import (
    FREE,
    HIGHEST,
    LOWEST,
    LOWEST_CENTRE,
    MAX_BARS,
    MAX_STEPS,
    MAX_SYLLABLES,
    SAME,
    SECTIONS,
    Lead,
    Notes,
)

# A note is chosen in this order: the rest before it, and at last whether its syllable goes on.
FIELDS = ("gap", "pitch", "length", "hold")
GAP, PITCH, LENGTH, HOLD = range(4)
N_PITCHES = HIGHEST - LOWEST + 1
N_CHOICES = (MAX_STEPS, N_PITCHES, MAX_STEPS, 2)
# What may be left untold, line by line.
KEY, EMOTION, FORM, BARS, ECHO, WORDS = range(6)
N_HINTS = 6

# How many values each input has. 0 is "not known".
STEP_SIZES = (
    *(N_PITCHES + 1, 26, 26, 32, MAX_STEPS + 1, 18, 29, 18, 4, 41),
    *(18, 14, 64, 4, 36, 36, 16, 42, 14),
    *(19, 26, N_PITCHES + 1, 18, 10, 5),
)
CONDITION_SIZES = (
    *(3, 2, 25, 9, 4, len(SECTIONS), 10, 6, MAX_SYLLABLES + 1, MAX_BARS + 1, SAME + 1),
    *[N_CLASSES + 1] * len(NAMES),
)
GIVEN_SIZES = (18, 29, 3, N_PITCHES + 1, 26, MAX_STEPS + 1, 29)
N_GIVEN = (0, 3, 5, 7)  # how many of those each choice knows
# A choice's logit is a sum over several views of it. A pitch is also an interval, a degree of the
# scale, and a distance from the echoed line's; each view has so many cells.
VIEW_SIZES = (
    (MAX_STEPS, 16, 72, 9, 33),
    (N_PITCHES, 12, 27, 11, 31),
    (MAX_STEPS, 16, 5, 9, 33),
    (2,),
)
NOWHERE = 1000  # a shift that puts every choice in one cell, so that the view says nothing
TEMPO_EDGES = (66, 76, 88, 102, 118, 136, 165)
LINE_STRIDE = 1024


class Past(NamedTuple):
    """Before a note. Times count from the bar line of its own line; a pitch of 0 is no note."""

    syllable: np.ndarray
    n_held: np.ndarray  # notes that the syllable has had
    is_first: np.ndarray  # of its line
    gap: np.ndarray  # these four are of the note before
    onset: np.ndarray
    length: np.ndarray
    pitch: np.ndarray
    interval: np.ndarray  # that led to it, or NOWHERE
    earlier_interval: np.ndarray


@dataclass(frozen=True)
class Prompt:
    """A lead needs only the notes of the lines that are echoed."""

    lead: Lead
    classes: np.ndarray  # [line, attribute]
    hints: np.ndarray  # [line, N_HINTS]: which are told

    def start(self, past: Past) -> np.ndarray:
        """Where a gap of 0 would put the note."""
        return np.where(past.is_first, -self.lead.bar // 2, past.onset + past.length)

    def steps(self, past: Past) -> np.ndarray:
        lead, start, line = self.lead, self.start(past), self.lead.syllables.line[past.syllable]
        told, has_past, n_left = self.hints[line].T, past.pitch > 0, self._n_left[past.syllable]
        room = lead.lines.n_bars[line] * lead.bar - start
        pace = np.rint(3 * np.log2(room.clip(1) / (n_left + 1))).astype(int)
        source, has_echo = self._echoed(line, start, "left")
        is_over = self._line_of_note[source] != lead.lines.source[line]
        _, onset, length, pitch = (column[source] for column in self._notes)
        n_spare = self._first_notes[lead.lines.source[line] + 1] - source - n_left - 1
        _, earlier_onset, _, earlier_pitch = (column[source - 1] for column in self._notes)
        was_same = (earlier_pitch == past.pitch) + 2 * (earlier_onset == past.onset)
        has_next = has_echo & ~is_over
        end = past.onset + past.length
        # In the order of STEP_SIZES: the note before, the words, the time left, and the echoed line.
        columns = [
            _bin(past.pitch, LOWEST, HIGHEST) * has_past,
            _bin(past.interval, -12, 12) * (past.interval != NOWHERE),
            _bin(past.earlier_interval, -12, 12) * (past.earlier_interval != NOWHERE),
            _bin(past.pitch - lead.setting.centre, -15, 15) * has_past * told[KEY],
            past.length * has_past,
            _bin(past.gap, 0, 16) * has_past,
            self._place(end) * has_past,
            np.where(past.is_first, 1 + _bin(end // 2, -13, 2) * has_past, 0),
            past.n_held.clip(max=3),
            _bin(start // 2, -4, 35),
            *(self._words[past.syllable] * np.where(_IS_WORDS, told[WORDS][:, None], 1)).T,
            _bin(room // 2, -4, 36) * told[BARS],
            _bin(pace, 0, 12) * told[BARS],
            np.where(is_over, 18, _bin(onset - start, 0, 16)) * has_echo,
            _bin(pitch - past.pitch, -12, 12) * has_next * has_past,
            _bin(pitch, LOWEST, HIGHEST) * has_next,
            _bin(length, 0, 16) * has_next,
            _bin(n_spare, -4, 4) * has_echo,
            (1 + was_same) * (has_echo & ~past.is_first),
        ]
        return np.column_stack(columns) + _STEP_STARTS

    @cached_property
    def conditions(self) -> np.ndarray:
        """[line, condition], which the network hears before each of its layers."""
        setting, lines, told = self.lead.setting, self.lead.lines, self.hints.T
        columns = [
            setting.meter,
            setting.is_minor,
            (1 + 12 * setting.is_minor + (setting.centre - LOWEST_CENTRE) % 12) * told[KEY],
            (1 + np.searchsorted(TEMPO_EDGES, setting.tempo)) * (setting.meter != FREE),
            setting.emotion * told[EMOTION],
            lines.label * told[FORM],
            (1 + lines.place % 8) * told[FORM],
            lines.n_left.clip(max=5) * told[FORM],
            self.lead.n_syllables.clip(max=MAX_SYLLABLES),
            lines.n_bars * told[BARS],
            lines.echo * told[ECHO],
            *self.classes.T,
        ]
        return np.column_stack(np.broadcast_arrays(*columns)) + _CONDITION_STARTS

    def given(self, past: Past, *chosen: np.ndarray) -> np.ndarray:
        """What the note's earlier choices add. They are its onset, pitch and length, as far as made."""
        onset, *later = chosen
        source, has_echo = self._sounding(past, onset)
        columns = [_bin(onset - self.start(past), 0, 16), self._place(onset)]
        columns.append((1 + (self._notes.onset[source] == onset)) * has_echo)
        for pitch in later[:1]:
            columns += [
                _bin(pitch, LOWEST, HIGHEST),
                _bin(pitch - past.pitch, -12, 12) * (past.pitch > 0),
            ]
        for length in later[1:]:
            columns += [length, self._place(onset + length)]
        return np.column_stack(columns) + _GIVEN_STARTS[: len(columns)]

    def cells(self, field: int, past: Past, onset: np.ndarray | None = None) -> np.ndarray:
        """[row, view, choice]: which of the head's outputs add up to each choice's logit."""
        lead, n_rows = self.lead, len(past.syllable)
        if field == HOLD:
            return np.broadcast_to(np.arange(2), (n_rows, 1, 2))
        line = lead.syllables.line[past.syllable]
        slot = np.where(self.hints[line, BARS], lead.lines.n_bars[line] * lead.bar, NOWHERE)
        if onset is None:
            start = self.start(past)
            source, has_echo = self._echoed(line, start, "left")
            has_echo &= self._line_of_note[source] == lead.lines.source[line]
            echo = np.where(has_echo, start - self._notes.onset[source] + 4, NOWHERE)
            shifts = [0, start, start + 8, echo, start - slot + 28]
        elif field == PITCH:
            source, has_echo = self._sounding(past, onset)
            echo = np.where(has_echo, LOWEST - self._notes.pitch[source] + 5, NOWHERE)
            height = np.where(self.hints[line, KEY], LOWEST - lead.setting.centre + 15, NOWHERE)
            shifts = [0, LOWEST, LOWEST - past.pitch + 13, echo, height]
        else:
            source, has_echo = self._sounding(past, onset)
            echoed_end = self._notes.onset[source] + self._notes.length[source]
            echo = np.where(has_echo, onset + 1 - echoed_end + 4, NOWHERE)
            shifts = [0, onset + 1, 3 - past.length, echo, onset + 1 - slot + 24]
        cells = np.empty((n_rows, len(shifts), 1), int)
        for view, shift in enumerate(shifts):
            cells[:, view, 0] = shift
        cells = cells + np.arange(N_CHOICES[field])
        cells[:, 1] %= 12 if field == PITCH else lead.bar
        sizes = np.array(VIEW_SIZES[field])[:, None]
        return np.minimum(np.maximum(cells, 0), sizes - 1) + sizes.cumsum(0) - sizes

    def _place(self, time: np.ndarray) -> np.ndarray:
        bar = self.lead.bar
        return (1 + time % bar + 16 * (bar == 12)) * (self.lead.setting.meter != FREE)

    def _echoed(
        self, line: np.ndarray, time: np.ndarray, side: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """The echoed line's first note from this time on, and whether there is such a line."""
        source = self.lead.lines.source[line]
        found = np.searchsorted(self._times, source * LINE_STRIDE + time, side)  # type: ignore[call-overload]
        return found, (source >= 0) & self.hints[line, ECHO]

    def _sounding(self, past: Past, onset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        line = self.lead.syllables.line[past.syllable]
        after, has_echo = self._echoed(line, onset, "right")
        first = self._first_notes[self.lead.lines.source[line].clip(0)]
        return np.maximum(after - 1, first), has_echo

    @cached_property
    def _notes(self) -> Notes:
        """With one more, so that a search may end past the last."""
        return Notes(*np.pad(np.array(self.lead.notes, int), ((0, 0), (0, 1))))

    @cached_property
    def _line_of_note(self) -> np.ndarray:
        return np.append(self.lead.line_of_note, -2)

    @cached_property
    def _first_notes(self) -> np.ndarray:
        return self.lead.first_notes

    @cached_property
    def _times(self) -> np.ndarray:
        return self.lead.line_of_note * LINE_STRIDE + self.lead.notes.onset

    @cached_property
    def _n_left(self) -> np.ndarray:
        """For each syllable, how many follow in its line."""
        line = self.lead.syllables.line
        return np.searchsorted(line, line, "right") - 1 - np.arange(len(line))

    @cached_property
    def _words(self) -> np.ndarray:
        line, stress, tone, ends = self.lead.syllables
        n_before = np.arange(len(line)) - np.searchsorted(line, line)

        def near(values: np.ndarray, away: int, outside: int = 0) -> np.ndarray:
            is_inside = self._n_left >= away if away > 0 else n_before >= -away
            return np.where(is_inside, np.roll(values, -away), outside)

        columns = [
            _bin(self._n_left, 0, 16),
            _bin(n_before, 0, 12),
            (stress + 4 * near(stress, 1, 3) + 16 * near(stress, 2, 3)) * (stress > 0),
            near(stress, -1),
            tone + 6 * near(tone, -1),
            tone + 6 * near(tone, 1),
            ends + 4 * near(ends, -1),
        ]
        return np.column_stack(columns)


def past_of(lead: Lead) -> Past:
    """Before each of the lead's notes."""
    (syllable, onset, length, pitch), line = lead.notes, lead.line_of_note
    is_first, number = np.diff(line, prepend=-1) > 0, np.arange(len(line))

    def before(values: np.ndarray, none: int = 0) -> np.ndarray:
        return np.append(none, values[:-1])

    earlier_onset = before(onset) - is_first * lead.lines.n_bars[line - 1] * lead.bar
    gap = onset - np.where(is_first, -lead.bar // 2, earlier_onset + before(length))
    interval = before(np.append(NOWHERE, np.diff(pitch)), NOWHERE)
    n_held = number - np.searchsorted(syllable, syllable)
    earlier = before(gap), earlier_onset, before(length), before(pitch)
    return Past(syllable, n_held, is_first, *earlier, interval, before(interval, NOWHERE))


def _bin(values: np.ndarray, least: int, most: int) -> np.ndarray:
    """Clipped, and counted from 1. np.clip takes several times as long on so few values."""
    return np.minimum(np.maximum(values, least), most) + (1 - least)


_STEP_STARTS, _CONDITION_STARTS, _GIVEN_STARTS = (
    np.cumsum([0, *sizes[:-1]]) for sizes in (STEP_SIZES, CONDITION_SIZES, GIVEN_SIZES)
)
_IS_WORDS = np.arange(7) >= 2  # the first two only count syllables
