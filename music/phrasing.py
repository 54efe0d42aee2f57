"""Where a melody breathes, and so where its lines end."""

import re
from dataclasses import replace

import numpy as np

from .song import Melody, Song
from .timeline import Timeline

USUAL_LINE_S, LONGEST_LINE_UNITS = 4.5, 40
NEIGHBOURS = 6


def breaths(melody: Melody, timeline: Timeline) -> np.ndarray:
    """How surely a line ends after each note: about 0 inside a line, and 2 or more at a clear end."""
    start_s, end_s = timeline.seconds(melody.start_q), timeline.seconds(melody.end_q)
    if len(start_s) < 2:
        return np.full(len(start_s), 4.0)
    step_s = np.append(np.diff(start_s), 1e3)
    rest_s = np.append(start_s[1:] - end_s[:-1], 1e3)
    padded = np.pad(step_s[:-1], (NEIGHBOURS, NEIGHBOURS + 1), "symmetric")
    usual_s = np.median(
        np.lib.stride_tricks.sliding_window_view(padded, 2 * NEIGHBOURS + 1), axis=1
    )
    return np.clip(np.log2(step_s / usual_s), -1, 3) + np.clip(rest_s / usual_s, 0, 1)


def line_ends(start_s: np.ndarray, strength: np.ndarray) -> list[int]:
    """Cut units (notes or words) into lines of a usual length, after those where a break is strong.

    Gives the index after each line's last unit.
    """
    n = len(start_s)
    best, before = np.full(n + 1, -np.inf), np.zeros(n + 1, int)
    best[0] = 0
    for end in range(1, n + 1):
        first = np.arange(max(0, end - LONGEST_LINE_UNITS), end)
        length_s = start_s[end - 1] - start_s[first] + 1
        scores = best[first] - 1.5 * np.log2(length_s / USUAL_LINE_S) ** 2
        before[end], best[end] = first[scores.argmax()], scores.max() + strength[end - 1] - 1.5
    ends = [n]
    while before[ends[-1]]:
        ends.append(int(before[ends[-1]]))
    return ends[::-1]


def with_lines(song: Song) -> Song:
    """Scores rarely mark the lines of their lyrics: find them from rests, punctuation and capitals."""
    words = [i for i, s in enumerate(song.syllables) if s.ends_word or i + 1 == len(song.syllables)]
    if not words:
        return song
    last = [song.syllables[i] for i in words]
    following = [song.syllables[i + 1].text for i in words[:-1]] + [""]
    strength = breaths(song.melody, song.timeline)[[s.first_note + s.n_notes - 1 for s in last]]
    strength += [1.0 * bool(re.search(r"[.,!?;:，。！？；]\W*$", s.text)) for s in last]
    strength += [1.0 * (text[:1].isupper() and not re.match(r"I\b", text)) for text in following]
    start_s = song.timeline.seconds(song.melody.start_q[[s.first_note for s in last]])
    ends = [words[end - 1] for end in line_ends(start_s, strength)]
    lines = np.searchsorted(ends, np.arange(len(song.syllables))).tolist()
    syllables = (replace(s, line=line) for s, line in zip(song.syllables, lines, strict=True))
    return replace(song, syllables=tuple(syllables))
