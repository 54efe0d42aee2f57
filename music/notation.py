"""A melody's rhythm as it is written: on a grid, and cut into note values that can be tied."""

from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .song import Song

DIVISIONS = 24  # to the quarter: thirty-seconds and sixteenth triplets
# The steps into which a quarter may be divided, each with the misfit in divisions that it must save.
STEP_COSTS = {6: 0, 8: 0.9, 3: 1.4, 4: 1.6}
COLLISION_COST = 9  # for a step that puts two notes in one place
PLAIN_LENGTHS, TRIPLET_LENGTHS = (144, 96, 72, 48, 36, 24, 18, 12, 9, 6, 3), (24, 16, 8, 4)


class Written(NamedTuple):
    """The melody's notes, in divisions."""

    starts: list[int]
    ends: list[int]
    triplet_beats: set[int]  # where each quarter starts that is divided in three


class Symbol(NamedTuple):
    start: int
    length: int
    note: int | None  # None for a rest


def on_grid(song: Song) -> Written:
    """Each quarter is divided as coarsely as its notes allow, and played lengths are made legible."""
    start, end = song.melody.start_q * DIVISIONS, song.melody.end_q * DIVISIONS
    bar_lines = song.timeline.bar_starts_q * DIVISIONS

    def beat_of(at: np.ndarray) -> np.ndarray:
        bar = bar_lines[song.timeline.bar_at((at + 1) / DIVISIONS)]
        return (bar + (at + 1 - bar) // DIVISIONS * DIVISIONS).astype(int)

    beats, steps = beat_of(start), {}
    for beat in np.unique(beats).tolist():
        own = start[beats == beat] - beat
        room = (
            bar_lines[np.searchsorted(bar_lines, beat, "right").clip(max=len(bar_lines) - 1)] - beat
        )
        costs = {
            step: np.abs(own - np.rint(own / step) * step).max()
            + cost
            + COLLISION_COST * (len(np.unique(np.rint(own / step))) < len(own))
            for step, cost in STEP_COSTS.items()
            if step % 3 == 0 or room >= DIVISIONS
        }
        steps[beat] = min(costs, key=lambda step: costs[step])

    def snapped(at: np.ndarray) -> np.ndarray:
        own = beat_of(at)
        step = np.array([steps.get(beat, 6) for beat in own.tolist()])
        return (own + np.rint((at - own) / step) * step).astype(int)

    starts = snapped(start)
    following = np.append(starts[1:], int(bar_lines[-1]))
    is_legato = np.append(start[1:], np.inf) - end < 0.2 * DIVISIONS
    least = starts + np.array([steps.get(beat, 6) for beat in beat_of(starts).tolist()])
    ends = np.where(is_legato, following, np.minimum(np.maximum(snapped(end), least), following))
    return Written(starts.tolist(), ends.tolist(), {b for b, step in steps.items() if step % 3})


def symbols_in(written: Written, bar_start: int, bar_end: int) -> list[Symbol]:
    first, stop = bisect_left(written.ends, bar_start + 1), bisect_left(written.starts, bar_end)
    edges = {bar_start, bar_end, *written.starts[first:stop], *written.ends[first:stop]}
    for beat in range(bar_start, bar_end, DIVISIONS):
        edges |= {beat, beat + DIVISIONS} if beat in written.triplet_beats else set()
    symbols = []
    for at, end in pairwise(sorted(edge for edge in edges if bar_start <= edge <= bar_end)):
        note = next(
            (i for i in range(first, stop) if written.starts[i] <= at < written.ends[i]), None
        )
        is_triplet = at - (at - bar_start) % DIVISIONS in written.triplet_beats
        lengths = TRIPLET_LENGTHS if is_triplet else PLAIN_LENGTHS
        while at < end:
            # A long value starts on a beat, or an eighth after it.
            reach = (
                end - at
                if (at - bar_start) % 12 == 0
                else min(end - at, -(at - bar_start) % DIVISIONS)
            )
            length = next((n for n in lengths if n <= reach), reach)
            symbols.append(Symbol(at, length, note))
            at += length
    return symbols
