"""Syllables onto notes: lines end where the tune breathes, and spare notes become melismas."""

from dataclasses import dataclass

import numpy as np

from ...music.phrasing import breaths
from ...music.song import Song

# What a breath after a syllable is worth, by what ends with it.
BREATH = {"stanza": 2.4, "line": 2.0, "clause": 1.0, "word": 0.1, "": -0.6}
# Holding a syllable into another note costs more across a breath or a rest, onto the same pitch,
# and for each semitone. It costs less after a short note, and at the end of a line.
MELISMA_COST, MELISMA_BREATH, MELISMA_REST, MELISMA_REPEAT = 0.6, 0.25, 1.0, 2.0
MELISMA_LEAP, MELISMA_LENGTH, LINE_END_MELISMA = 0.14, 0.25, 0.5
STRESS = 0.4  # the gain of a stressed syllable on a note that stands out
WORDLESS_COST, WORDLESS_NOTE_COST = 7.0, 0.35  # of a run of notes without words, and of each
ELISION_COST, CROWDING_COST = 2.5, 7.5  # of a weak syllable without a note, and of any other
KNOWN_PLACE = 50.0  # the gain of starting, or of ending, where the syllable did before


@dataclass(frozen=True)
class Unit:
    """A syllable that is to be placed. One without text is a further note for the one before."""

    text: str
    line: int
    ends: str  # a key of BREATH
    is_stressed: bool | None = None  # None where stress does not matter
    is_elidable: bool = False
    known: tuple[int, int] | None = None  # its first note and their number, if it has a place


def best_spans(song: Song, units: list[Unit]) -> list[tuple[int, int]]:
    """Each unit's first note and the one after its last. Where notes are too few, some get none.

    `cost[j]` is the least for the units so far to use up the first j notes.
    """
    n = len(song.melody.pitch)
    breath = np.append(0, np.minimum(breaths(song.melody, song.timeline), 3.5))  # before note j
    held = np.append(0, np.cumsum(_melisma_costs(song, breath)))
    stress, notes = _metrical_weights(song), np.arange(n + 1)
    # With as many notes as syllables, the writer surely means one each.
    is_one_each = len(units) == n and not any(unit.known for unit in units)
    crowding = np.full(n + 1, CROWDING_COST + 1e3 * is_one_each)
    crowding[-1] -= 0.5  # lyrics that run on past the tune are named from their first spare line

    wordless = WORDLESS_NOTE_COST * notes
    cost = np.where(notes > 0, 1.1 * wordless + WORDLESS_COST - BREATH["line"] * breath / 2, 0)
    choices = []
    for unit in units:
        is_line_end = unit.ends in ("line", "stanza")
        opening = cost[:-1] - held[1:] + (is_line_end * LINE_END_MELISMA) * notes[1:]
        if unit.is_stressed is not None:
            opening -= STRESS * (1 if unit.is_stressed else -1) * stress
        closing = held[1:] - (is_line_end * LINE_END_MELISMA) * notes[1:]
        if unit.known:
            opening[unit.known[0]] -= KNOWN_PLACE
            closing[sum(unit.known) - 1] -= KNOWN_PLACE
        least, first = _running_least(opening)
        sung = np.append(np.inf, least + closing - BREATH[unit.ends] * np.append(breath[1:-1], 0))
        shared = cost + (crowding - CROWDING_COST + ELISION_COST if unit.is_elidable else crowding)
        firsts = np.where(shared < sung, notes, np.append(0, first))
        cost, stops = np.minimum(shared, sung), notes
        if is_line_end or unit.known:  # notes may then go by without words
            least, stop = _running_least(cost - wordless)
            skipped = least + wordless + WORDLESS_COST - BREATH["line"] * np.minimum(breath - 2, 0)
            cost, stops = np.minimum(skipped, cost), np.where(skipped < cost, stop, notes)
        choices.append((firsts.astype(np.int32), stops.astype(np.int32)))

    spans, used = [], n
    for firsts, stops in reversed(choices):
        spans.append((int(firsts[stops[used]]), int(stops[used])))
        used = spans[-1][0]
    return spans[::-1]


def _running_least(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least so far, and where it was."""
    least = np.minimum.accumulate(values)
    return least, np.maximum.accumulate(np.where(values <= least, np.arange(len(values)), 0))


def _melisma_costs(song: Song, breath: np.ndarray) -> np.ndarray:
    """For each note, the cost of reaching it on the syllable of the note before."""
    melody = song.melody
    step = np.abs(np.diff(melody.pitch, prepend=melody.pitch[0]))
    rest_q = melody.start_q - np.append(0, melody.end_q[:-1])
    before = breath[:-1]
    return (
        MELISMA_COST
        + MELISMA_BREATH * np.maximum(before, 0)
        + MELISMA_LENGTH * np.minimum(before, 0)
        + MELISMA_REST * np.minimum(rest_q * 2, 1)
        + MELISMA_REPEAT * (step == 0)
        + MELISMA_LEAP * np.minimum(step, 12)
    )


def _metrical_weights(song: Song) -> np.ndarray:
    """From -1 to 1: how much each note stands out from its neighbours, by its beat and its length."""
    timeline, start_q = song.timeline, song.melody.start_q
    beat = np.interp(start_q, timeline.beats_q, np.arange(len(timeline.beats_q)))
    bar = np.interp(start_q, timeline.bar_starts_q, np.arange(timeline.n_bars + 1))
    level = sum(
        (np.abs(x - np.rint(x)) < 0.04).astype(float) for x in (2 * beat, beat, 2 * bar, bar)
    )
    weight = level + np.log2(np.diff(start_q, append=song.melody.end_q[-1]).clip(0.25, 2)) / 2
    around = np.pad(weight, 1, "edge")
    return np.clip(weight - (around[:-2] + around[2:]) / 2, -1.5, 1.5) / 1.5
