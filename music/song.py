"""A song as its writer has it: a melody with words, chords and form, on one timeline.

Each stage of the song pipeline takes a Song and gives a fuller one.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from .chords import Chord
from .keys import C_MAJOR, Key
from .timeline import EPSILON_Q, Timeline

MAX_SONG_S = 30 * 60
MELISMA_GAP_Q = 0.49  # a shorter silence is articulation, not a rest
HAN = r"\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"  # Chinese characters, for a regex class
UNSUNG_LABELS = ("intro", "interlude", "solo", "break", "outro")  # though a writer may sing in them


class Melody(NamedTuple):
    """One voice, in order: no note overlaps the next."""

    start_q: np.ndarray
    end_q: np.ndarray
    pitch: np.ndarray


@dataclass(frozen=True)
class Syllable:
    """Sung on `n_notes` consecutive notes. A note that has no syllable is sung on a vowel."""

    first_note: int
    n_notes: int
    text: str  # with its punctuation, and without hyphens
    line: int  # of the lyrics, from 0
    ends_word: bool = True
    sound: str = ""  # IPA for English, pinyin with a tone number for Mandarin, or hiragana


@dataclass(frozen=True)
class ChordSpan:
    start_q: float
    end_q: float
    chord: Chord | None  # None is a chosen silence; where no span lies, the chord is still open


@dataclass(frozen=True)
class Section:
    label: str  # one of SUNG_LABELS or UNSUNG_LABELS
    first_bar: int
    n_bars: int
    tune: str = ""  # sections with the same letter have the same tune
    style: str = ""


@dataclass(frozen=True)
class Song:
    timeline: Timeline
    melody: Melody
    keys: tuple[tuple[float, Key], ...] = ()  # (start_q, key), the first at 0; none if not known
    syllables: tuple[Syllable, ...] = ()
    chords: tuple[ChordSpan, ...] = ()  # in order, and none overlaps another
    sections: tuple[Section, ...] = ()  # once planned, they cover every bar
    title: str = ""
    origin_q: float = 0.0  # where the clock of the score that it came from reads 0 s
    transposition: int = 0  # semitones above that score

    def key_at(self, position_q: float) -> Key:
        begun = [key for start_q, key in self.keys if start_q <= position_q + EPSILON_Q]
        return begun[-1] if begun else C_MAJOR

    def span_q(self, section: Section) -> tuple[float, float]:
        starts_q = self.timeline.bar_starts_q
        stop_bar = section.first_bar + section.n_bars
        return float(starts_q[section.first_bar]), float(starts_q[stop_bar])


def one_voice(start_q: np.ndarray, end_q: np.ndarray, pitch: np.ndarray) -> Melody:
    """From notes in order of onset, each ending when the next begins at the latest."""
    return Melody(start_q, np.minimum(end_q, np.append(start_q[1:], np.inf)), pitch.astype(int))


def attached(melody: Melody, lyrics: dict[int, tuple[str, bool]]) -> tuple[Syllable, ...]:
    """Syllables, given by first note as (text, ends_word), each held over the wordless notes after it.

    A rest ends the melisma, unless the word goes on.
    """
    firsts = sorted(lyrics)
    is_after_rest = np.append(True, melody.start_q[1:] - melody.end_q[:-1] > MELISMA_GAP_Q)
    syllables = []
    for first, following in pairwise([*firsts, len(melody.pitch)]):
        text, ends_word = lyrics[first]
        rests = np.flatnonzero(is_after_rest[first + 1 : following])
        n_notes = int(rests[0]) + 1 if len(rests) and ends_word else following - first
        syllables.append(Syllable(first, n_notes, text, 0, ends_word))
    return tuple(syllables)


def marked_sections(labels: dict[int, str], n_bars: int) -> tuple[Section, ...]:
    """From labels by bar, each holding until the next."""
    firsts = sorted(bar for bar in labels if bar < n_bars)
    return tuple(Section(labels[a], a, b - a) for a, b in pairwise([*firsts, n_bars]))


def lyric_lines(syllables: Iterable[Syllable]) -> list[list[Syllable]]:
    return [list(line) for _, line in groupby(syllables, lambda syllable: syllable.line)]


def text_of(line: Iterable[Syllable]) -> str:
    """Chinese is written without spaces."""
    spaced = "".join(s.text + " " * s.ends_word for s in line).strip()
    return re.sub(rf"(?<=[{HAN}，。！？、；：]) (?=[{HAN}])", "", spaced)


def joined(spans: Iterable[ChordSpan]) -> tuple[ChordSpan, ...]:
    """Neighbours with the same chord as one."""
    whole: list[ChordSpan] = []
    for span in spans:
        if whole and whole[-1].chord == span.chord and span.start_q - whole[-1].end_q < EPSILON_Q:
            whole[-1] = ChordSpan(whole[-1].start_q, span.end_q, span.chord)
        elif span.end_q > span.start_q:
            whole.append(span)
    return tuple(whole)
