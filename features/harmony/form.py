"""A melody's phrases, and the bars in which it repeats itself."""

from collections.abc import Sequence

import numpy as np

from ...music.song import Section
from .grid import REST, SLOTS, Grid

PHRASE_COSTS = {1: 4.0, 2: 2.5, 3: 3.0, 4: 0.0, 5: 2.5, 6: 2.5}  # by length in bars
LONGEST_BREATH_BEATS = 5  # a longer wait is no surer sign of a new phrase
USUAL_BREATH = 1.0
SECTION_BREATH = 20.0
REPEAT_BARS = 4  # the shortest passage that counts as repeated, and the least distance
PASSAGE_LIKENESS, BAR_LIKENESS, SAME_TUNE_LIKENESS = 0.7, 0.5, 0.3
MAX_COMPARED_BEATS = 12  # of a bar


def find_phrases(grid: Grid, section_starts: Sequence[int] = ()) -> np.ndarray:
    """The bars on which phrases begin, and the end. They follow breaths, and like four bars."""
    gains = _breaths(grid) - USUAL_BREATH
    gains[list(section_starts)] = SECTION_BREATH
    is_sung = grid.is_bar_sung.tolist()
    best, came_from = [0.0], [0]
    for stop in range(1, grid.n_bars + 1):
        # Silence is no phrase, so it may be cut anywhere.
        options = [
            (best[stop - n] + (gains[stop - n] - cost) * any(is_sung[stop - n : stop]), stop - n)
            for n, cost in PHRASE_COSTS.items()
            if n <= stop
        ]
        score, start = max(options)
        best.append(score)
        came_from.append(start)
    starts = [grid.n_bars]
    while starts[-1]:
        starts.append(came_from[starts[-1]])
    return np.array(starts[::-1])


def _breaths(grid: Grid) -> np.ndarray:
    """For each bar line: how clearly the melody waits, and then sets out again near it."""
    onsets = np.flatnonzero(grid.is_onset) / SLOTS
    waits = np.minimum(np.diff(onsets, prepend=-np.inf), LONGEST_BREATH_BEATS)
    found = np.zeros(grid.n_bars + 1)
    bars = grid.bar_of_beat[onsets.astype(int)]
    for lines in (bars, bars + 1):
        np.maximum.at(found, lines, (waits - np.abs(onsets - grid.bar_starts[lines])) / 2)
    return found


def find_repeats(grid: Grid, sections: Sequence[Section] = ()) -> np.ndarray:
    """For each bar, the first bar that has its tune: itself, unless it is in a repeated passage."""
    same, either = _overlaps(grid)
    n_bars, lengths = grid.n_bars, np.diff(grid.bar_starts)
    is_comparable = lengths[:, None] == lengths
    is_alike = is_comparable & (same >= BAR_LIKENESS * either)

    # Of all the earlier bars like it, each takes the one in the longest common passage.
    in_passage = np.tril(_in_like_passages(same, either, grid.is_bar_sung), -REPEAT_BARS)
    passage_bars = (_runs(in_passage) + _runs(in_passage[::-1, ::-1])[::-1, ::-1]) * is_alike
    sources = np.where(passage_bars.any(axis=1), passage_bars.argmax(axis=1), np.arange(n_bars))

    firsts: dict[str, Section] = {}
    for section in (section for section in sections if section.tune):
        first = firsts.setdefault(section.tune, section)
        for step in range(min(first.n_bars, section.n_bars) * (first is not section)):
            pair = (section.first_bar + step, first.first_bar + step)
            if is_comparable[pair] and same[pair] >= SAME_TUNE_LIKENESS * either[pair]:
                sources[pair[0]] = pair[1]
    for bar in range(n_bars):
        sources[bar] = sources[sources[bar]]
    return sources


def _runs(marked: np.ndarray) -> np.ndarray:
    """How many cells in a row are marked, along each diagonal up to each cell."""
    runs = marked.astype(np.int32)
    for row in range(1, len(runs)):
        runs[row, 1:] *= 1 + runs[row - 1, :-1]
    return runs


def _overlaps(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """[bar, bar]: in how many slots both have the same note, and in how many either has one."""
    kept = grid.beat_in_bar < MAX_COMPARED_BEATS
    places = (grid.bar_of_beat[kept], grid.beat_in_bar[kept])
    notes = np.zeros((grid.n_bars, places[1].max() + 1, SLOTS, 12), np.float32)
    sounds = np.zeros(notes.shape[:3], np.float32)
    notes[places], sounds[places] = grid.classes[kept], grid.pitch[kept] != REST
    notes, sounds = notes.reshape(grid.n_bars, -1), sounds.reshape(grid.n_bars, -1)
    counts = sounds.sum(axis=1)
    return notes @ notes.T, counts[:, None] + counts - sounds @ sounds.T


def _in_like_passages(same: np.ndarray, either: np.ndarray, is_sung: np.ndarray) -> np.ndarray:
    found, n_starts = np.zeros(same.shape, bool), len(same) - REPEAT_BARS + 1
    if n_starts > 0:
        steps = [slice(step, step + n_starts) for step in range(REPEAT_BARS)]
        surplus = np.sum([same[at, at] - PASSAGE_LIKENESS * either[at, at] for at in steps], axis=0)
        is_mostly_sung = np.sum([is_sung[at] for at in steps], axis=0) >= REPEAT_BARS - 1
        for at in steps:
            found[at, at] |= (surplus >= 0) & is_mostly_sung
    return found
