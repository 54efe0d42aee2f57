"""Which bars of a melody are alike."""

from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from .song import Section, Song

POINTS_PER_BAR = 16
LIFTS = (-2, -1, 0, 1, 2)  # a last chorus often comes a step higher
SAME_TUNE = 0.6


def onsets_in_bars(song: Song) -> np.ndarray:
    starts_q = song.timeline.bar_starts_q
    return np.interp(song.melody.start_q, starts_q, np.arange(len(starts_q)))


def bar_likeness(song: Song) -> np.ndarray:
    """For each pair of bars, the share of their sung time that is on the same pitch."""
    starts_q, melody = song.timeline.bar_starts_q, song.melody
    points = (np.arange(POINTS_PER_BAR) + 0.5) / POINTS_PER_BAR
    at_q = starts_q[:-1, None] + np.diff(starts_q)[:, None] * points
    note = np.searchsorted(melody.start_q, at_q, "right") - 1
    is_sung = (note >= 0) & (at_q < melody.end_q[note] + 1)  # a note's length varies between verses
    pitch = np.where(is_sung, melody.pitch[note], -100).astype(np.int16)
    apart = pitch[:, None] - pitch
    both, either = is_sung[:, None] & is_sung, (is_sung[:, None] | is_sung).sum(axis=2)
    same = [((apart == lift) & both).sum(axis=2) * (0.9 if lift else 1) for lift in LIFTS]
    return np.where(either > 0, np.max(same, axis=0) / np.maximum(either, 1), 0.5)


def with_tunes(song: Song) -> Song:
    """Give each sung section a letter: that of the earlier one most like it, or a new one."""
    likeness, sung_bars = bar_likeness(song), song.timeline.bar_at(song.melody.start_q)
    sections: list[Section] = []
    for section in song.sections:
        inside = (sung_bars >= section.first_bar) & (
            sung_bars < section.first_bar + section.n_bars - 1
        )
        if not inside.any():
            sections.append(replace(section, tune=""))
            continue
        earlier = [(_likeness(likeness, section, s), s.tune) for s in sections if s.tune]
        best, tune = max(earlier, default=(0, ""))
        if best < SAME_TUNE:
            turn, letter = divmod(len({s.tune for s in sections} - {""}), len(ascii_uppercase))
            tune = ascii_uppercase[letter] + "'" * turn
        sections.append(replace(section, tune=tune))
    return replace(song, sections=tuple(sections))


def _likeness(likeness: np.ndarray, a: Section, b: Section) -> float:
    shared = np.arange(min(a.n_bars, b.n_bars))
    return float(likeness[a.first_bar + shared, b.first_bar + shared].mean())
