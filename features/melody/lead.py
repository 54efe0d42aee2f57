"""A lead: a sung melody in lines, on a grid of sixteenths, moved to C major or A minor.

Each line has a slot of whole bars, and its onsets count from the slot's first bar line. A pickup is
below 0. So lines can be repeated, reordered or left out without a note changing.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...music.piece import starts_of

VERSION = 1
STEPS_PER_QUARTER = 4
LOWEST, HIGHEST = 46, 85
LOWEST_CENTRE = 60  # a song's median pitch is moved into the octave from here
WIDEST_SPAN = 16  # semitones, of a melody that is composed
MAX_BARS, MAX_SYLLABLES = 8, 32  # of a line
MAX_STEPS = 32  # a longer note or rest is taken to be this long

# Everywhere, 0 is "not known".
FREE, COMMON, WALTZ = range(3)  # meters; free time has no bars to speak of
BAR_STEPS = (16, 16, 12)
METERS = {"4/4": COMMON, "3/4": WALTZ}
LANGUAGES = ("none", "english", "mandarin", "other")
EMOTIONS = ("", "negative", "neutral", "positive")
SECTIONS = ("", "verse", "pre-chorus", "chorus", "post-chorus", "bridge")
WEAK, STRONG = 1, 2
IN_WORD, ENDS_WORD, ENDS_CLAUSE = 1, 2, 3
# How a line follows an earlier one.
NEW, SAME_RHYTHM, VARIED, CLOSE, SAME = range(1, 6)


class Setting(NamedTuple):
    """What holds for the whole song. Mode and centre are its key, as a singer feels it."""

    meter: int
    is_minor: int
    centre: int
    tempo: int  # quarters a minute
    emotion: int
    language: int


class Lines(NamedTuple):
    n_bars: np.ndarray
    section: np.ndarray  # its number in the song
    label: np.ndarray  # of SECTIONS
    is_timed: np.ndarray  # whether its rhythm lay on the grid
    source: np.ndarray  # the earlier line that it echoes, or -1
    echo: np.ndarray
    place: np.ndarray  # lines before it in its section
    n_left: np.ndarray  # lines from it to the end of its section


class Syllables(NamedTuple):
    """Without words, each note is a syllable of which nothing is known."""

    line: np.ndarray
    stress: np.ndarray
    tone: np.ndarray  # Mandarin's, from 1 to 5
    ends: np.ndarray


class Notes(NamedTuple):
    syllable: np.ndarray
    onset: np.ndarray
    length: np.ndarray
    pitch: np.ndarray


@dataclass(frozen=True)
class Lead:
    setting: Setting
    lines: Lines
    syllables: Syllables
    notes: Notes

    @property
    def bar(self) -> int:
        return BAR_STEPS[self.setting.meter]

    @property
    def line_of_note(self) -> np.ndarray:
        return self.syllables.line[self.notes.syllable]

    @property
    def n_syllables(self) -> np.ndarray:
        return np.bincount(self.syllables.line, minlength=len(self.lines.label))

    @property
    def first_notes(self) -> np.ndarray:
        """Of each line, and one more for the end."""
        return starts_of(np.bincount(self.line_of_note, minlength=len(self.lines.label)))


def arrays_of(lead: Lead) -> dict[str, np.ndarray]:
    tables = {
        name: np.column_stack(getattr(lead, name)) for name in ("lines", "syllables", "notes")
    }
    return {
        name: np.array(rows, "<i2") for name, rows in {"setting": lead.setting, **tables}.items()
    }


def lead_from(arrays: dict[str, np.ndarray]) -> Lead:
    lines, syllables, notes = (
        arrays[name].T.astype(int) for name in ("lines", "syllables", "notes")
    )
    setting = Setting(*arrays["setting"].tolist())
    return Lead(setting, Lines(*lines), Syllables(*syllables), Notes(*notes))


def with_echoes(lead: Lead) -> Lead:
    """Find for each line the earlier one that is most like it, and how like."""
    n_lines, line, onset = len(lead.lines.label), lead.line_of_note, lead.notes.onset
    onset = onset - onset.min()

    def shares(cells: np.ndarray) -> np.ndarray:
        columns = np.unique(cells, return_inverse=True)[1]
        has = np.zeros((n_lines, columns.max() + 1), np.float32)
        has[line, columns] = 1
        return 2 * (has @ has.T) / np.add.outer(has.sum(1), has.sum(1))

    rhythm, tune = shares(onset), shares(onset * 128 + lead.notes.pitch)
    back = np.subtract.outer(np.arange(n_lines), np.arange(n_lines))
    # Any rhythm recurs somewhere by chance, so that alone counts only close by.
    rhythm *= back <= 4
    scores = np.where(tune >= 0.45, 1 + tune, rhythm) - 0.001 * back
    source = np.where(back > 0, scores, -1).argmax(1)
    rhythm, tune = (np.where(back > 0, x, 0)[np.arange(n_lines), source] for x in (rhythm, tune))
    tests = [tune > 0.99, tune >= 0.75, tune >= 0.45, rhythm >= 0.75]
    echo = np.select(tests, [SAME, CLOSE, VARIED, SAME_RHYTHM], NEW)
    return replace(
        lead, lines=lead.lines._replace(source=np.where(echo > NEW, source, -1), echo=echo)
    )


def only_lines(lead: Lead, is_kept: np.ndarray) -> Lead:
    is_sung = is_kept[lead.syllables.line]
    lines = Lines(*(column[is_kept] for column in lead.lines))
    syllables = Syllables(*(column[is_sung] for column in lead.syllables))
    notes = Notes(*(column[is_sung[lead.notes.syllable]] for column in lead.notes))
    syllables = syllables._replace(line=(np.cumsum(is_kept) - 1)[syllables.line])
    notes = notes._replace(syllable=(np.cumsum(is_sung) - 1)[notes.syllable])
    return with_echoes(Lead(lead.setting, lines, syllables, notes))


def without_repeats(lead: Lead) -> Lead:
    """A section that comes again with the same tune and prosody teaches nothing."""
    lines, syllables = lead.lines, lead.syllables
    prosody = np.split(syllables.stress + 3 * syllables.tone, np.cumsum(lead.n_syllables)[:-1])
    is_repeat = (lines.echo >= CLOSE) & (lines.section[lines.source] != lines.section)
    is_repeat &= [
        not own.any() or np.array_equal(own, prosody[source])
        for own, source in zip(prosody, lines.source, strict=True)
    ]
    share = np.bincount(lines.section, is_repeat) / np.bincount(lines.section).clip(1)
    return only_lines(lead, share[lines.section] < 0.7)


def accents(stress: np.ndarray) -> np.ndarray:
    """1 for a stressed syllable, -1 for a weak one, and 0 where stress is not known."""
    return (stress == STRONG).astype(int) - (stress == WEAK)


def beat_weights(onset: np.ndarray, bar: int) -> np.ndarray:
    """4 on a bar line, 3 in the middle of 4/4, 2 on another beat, 1 on an eighth, else 0."""
    place = onset % bar
    return (
        (place == 0) * (1 + (bar == 12))
        + (place % 8 == 0) * (bar == 16)
        + (place % 4 == 0)
        + (place % 2 == 0)
    )
