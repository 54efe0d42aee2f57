"""Candidates for one phrase. What a singer needs is masked in, so that every one can be sung."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....features.melody.lead import (
    ENDS_CLAUSE,
    HIGHEST,
    IN_WORD,
    LOWEST,
    MAX_STEPS,
    accents,
    beat_weights,
)
from ....features.melody.network import Stepper
from ....features.melody.steps import GAP, HOLD, LENGTH, NOWHERE, PITCH, Past, Prompt
from .form import Room

TEMPERATURE, RAREST = 1.1, 0.015  # a choice is dropped at this share of the likeliest one's chance
MAX_HELD = 2  # further notes on one syllable
MOST_NOTES = 48
LONGEST_REST, LONGEST_INNER_NOTE = 4, 16
PITCHES, STEPS = np.arange(LOWEST, HIGHEST + 1), np.arange(MAX_STEPS)
SCALE = np.isin(np.arange(12), (0, 2, 4, 5, 7, 9, 11))
# Logits. Unlike a mask, these give way where nothing else is left.
NEVER, AWKWARD_LEAP, OFF_CHORD = -1e4, -9.0, -0.9
UNWANTED, STRESS_PULL = -40.0, 0.3
SINGABLE_LEAPS = (0, 1, 2, 3, 4, 5, 7, 8, 9, 12)


@dataclass(frozen=True)
class Rules:
    room: Room
    earliest: int
    latest: int  # onset
    lowest: int
    highest: int
    is_further: np.ndarray  # [syllable]: it is a further note of the one before
    endings: np.ndarray  # [pitch class]: those that it may end on
    chord_tones: np.ndarray | None  # [step from the longest pickup, pitch class]


class Candidates(NamedTuple):
    """[candidate, note], of which each has `n_notes`."""

    syllable: np.ndarray
    onset: np.ndarray
    length: np.ndarray
    pitch: np.ndarray
    log_chance: np.ndarray  # by the network alone
    n_notes: np.ndarray


def sample_phrase(
    stepper: Stepper, prompt: Prompt, past: Past, rules: Rules, random: np.random.Generator
) -> Candidates:
    """The prompt's last line. `past` has a row for each candidate, at that line's first syllable."""
    syllables, first, n_rows = prompt.lead.syllables, int(past.syllable[0]), len(past.syllable)
    last, unit = len(syllables.line) - 1, rules.room.shortest
    stepper.condition(prompt.conditions[-1])
    notes, n_notes, is_done = [], np.zeros(n_rows, int), np.zeros(n_rows, bool)
    accent = np.append(accents(syllables.stress), 0)

    def to_beats(syllable: np.ndarray, earliest: np.ndarray) -> np.ndarray:
        """A bias that draws the syllable to a beat if it is stressed, and off one if it is weak."""
        weights = beat_weights(earliest[:, None] + STEPS, rules.room.bar).clip(1)
        return STRESS_PULL * accent[syllable, None] * weights

    def choose(field: int, bias: np.ndarray, *chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = prompt.cells(field, past, *chosen[:1])
        log_chances = stepper.log_chances(
            field, cells, prompt.given(past, *chosen) if chosen else None
        )
        logits = (log_chances + bias) / TEMPERATURE
        logits[logits < logits.max(1, keepdims=True) + np.log(RAREST)] = -np.inf
        choice = (logits + random.gumbel(size=logits.shape)).argmax(1)
        return choice, log_chances[np.arange(n_rows), choice]

    while not is_done.all():
        stepper.advance(prompt.steps(past))
        n_left, start = last - past.syllable, prompt.start(past)
        latest = rules.latest - unit * n_left  # which leaves every later syllable a place
        before = syllables.ends[past.syllable - 1]
        bias = _gap_bias(rules, past, start, latest, before) + to_beats(past.syllable, start)
        gap, of_gap = choose(GAP, bias)
        onset = np.where(is_done, past.onset, start + gap)

        is_further = (past.n_held > 0) | rules.is_further[past.syllable - first]
        bias = _pitch_bias(rules, past, onset, is_further, n_left == 0)
        pitch, of_pitch = choose(PITCH, bias, onset)
        pitch = pitch + LOWEST

        room = np.minimum(latest + unit - onset, LONGEST_INNER_NOTE)
        longest = np.where(n_left > 0, room, MAX_STEPS)
        fits = ((STEPS + 1) % unit == 0) & (longest[:, None] >= STEPS + 1)
        bias = NEVER * ~fits + to_beats(past.syllable + 1, onset + 1)
        length, of_length = choose(LENGTH, bias, onset, pitch)
        length = length + 1

        may_hold = (
            (past.n_held < MAX_HELD)
            & (onset + length <= latest)
            & (len(notes) + n_left < MOST_NOTES - 2)
        )
        hold, of_hold = choose(HOLD, np.outer(~may_hold, [0, NEVER]), onset, pitch, length)
        notes.append((past.syllable, onset, length, pitch, of_gap + of_pitch + of_length + of_hold))
        n_notes += ~is_done
        is_done |= (n_left == 0) & (hold == 0)

        interval = np.where(past.pitch > 0, pitch - past.pitch, NOWHERE)
        syllable = np.minimum(past.syllable + 1 - hold, last)
        held, is_first = (past.n_held + 1) * hold, np.zeros(n_rows, bool)
        past = Past(syllable, held, is_first, gap, onset, length, pitch, interval, past.interval)
    return Candidates(*(np.column_stack(column) for column in zip(*notes, strict=True)), n_notes)  # type: ignore[call-arg]


def _gap_bias(
    rules: Rules, past: Past, start: np.ndarray, latest: np.ndarray, before: np.ndarray
) -> np.ndarray:
    """No rest falls inside a word, and only a short one inside a clause."""
    onsets = start[:, None] + STEPS
    fits = (onsets <= latest[:, None]) & (onsets % rules.room.shortest == 0)
    if past.is_first[0]:
        is_late = onsets >= rules.room.bar // 2
        return NEVER * ~(fits & (onsets >= rules.earliest)) + UNWANTED * is_late
    longest = np.select(
        [(past.n_held > 0) | (before == IN_WORD), before == ENDS_CLAUSE], [0, LONGEST_REST], 2
    )
    return NEVER * ~(fits & (longest[:, None] >= STEPS) & (STEPS != 1))


def _pitch_bias(
    rules: Rules, past: Past, onset: np.ndarray, is_further: np.ndarray, is_last: np.ndarray
) -> np.ndarray:
    leap = np.abs(PITCHES - past.pitch[:, None])
    bias = NEVER * ((rules.lowest > PITCHES) | (rules.highest < PITCHES)) + np.zeros(leap.shape)
    bias += AWKWARD_LEAP * (~np.isin(leap, SINGABLE_LEAPS) & (past.pitch > 0)[:, None])
    bias += AWKWARD_LEAP * (is_further[:, None] & ((leap == 0) | (leap > 5)))
    allowed = np.where(is_last[:, None], rules.endings, SCALE)
    if rules.chord_tones is not None:
        # A note just before a beat is heard with that beat's chord.
        tones = rules.chord_tones[onset + rules.room.pickup + onset % 2]
        has_chord = tones.any(1, keepdims=True)
        weight = beat_weights(onset, rules.room.bar)[:, None]
        # A chord's sharp or flat displaces the scale's note beside it.
        altered = tones & ~SCALE
        passing = SCALE & ~np.roll(altered, 1, 1) & ~np.roll(altered, -1, 1)
        closing = np.where((tones & allowed).any(1, keepdims=True), tones & allowed, tones)
        allowed = np.where(has_chord, np.where(is_last[:, None], closing, tones | passing), allowed)
        bias += (OFF_CHORD * weight * (has_chord & ~tones))[:, PITCHES % 12]
    return bias + UNWANTED * ~allowed[:, PITCHES % 12]
