"""Annotated pieces as features and targets, also played otherwise and with their beats misheard."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....music.chords import Chord
from ....music.piece import SUSTAIN, US_PER_S, Pedals, Piece, columns, select
from ..form import FIRST_ROLE, IS_NEW, IS_PARTNER, STARTS, phrase_of_bars, roles_of
from ..form_features import evidence_of
from ..harmony import CHORDS, KEYS
from ..harmony_frames import frames_of
from ..results import Beats, Chords, Keys, Phrases
from .harmony_corpus import Annotated, beats_at

UNKNOWN = -1
_CHORD_NUMBERS: dict[Chord | None, int] = {chord: i for i, chord in enumerate(CHORDS)}


class Lesson(NamedTuple):
    features: np.ndarray  # a row for each step
    targets: np.ndarray


def span_at(spans: Chords | Keys | Phrases, time_s: np.ndarray) -> np.ndarray:
    """-1 where there is none."""
    rows = np.searchsorted(spans.start_s, time_s, "right") - 1
    return np.where(time_s < np.append(spans.end_s, 0)[rows], rows, -1)


def key_numbers(keys: Keys, edges_s: np.ndarray) -> np.ndarray:
    numbers = np.array([*map(KEYS.index, keys.key), UNKNOWN])
    return numbers[span_at(keys, (edges_s[:-1] + edges_s[1:]) / 2)]


def chord_lesson(known: Annotated, random: np.random.Generator | None) -> Lesson:
    """As it stands, without `random`."""
    assert known.chords
    piece, beats = known.piece, known.beats
    if random:
        piece = _revoiced(piece, random)
        piece = _pedalled(piece, known.chords, beats, random) if random.random() < 0.4 else piece
        beats = misheard(beats, random) if random.random() < 0.6 else beats
    frames = frames_of(piece, beats)
    numbers = np.array([*map(_chord_number, known.chords.chord), UNKNOWN])
    targets = numbers[span_at(known.chords, frames.edges_s[:-1] + 0.55 * np.diff(frames.edges_s))]
    return Lesson(frames.features.astype(np.float16), np.where(frames.is_silent, UNKNOWN, targets))


def form_lesson(known: Annotated, random: np.random.Generator | None) -> Lesson:
    assert known.phrases and known.phrase_beats
    piece, beats, phrases = known.piece, known.phrase_beats, known.phrases
    if random and known.second_phrases and random.random() < 0.4:
        phrases = known.second_phrases
    roles = roles_of(phrases.letter)
    if random:
        piece = _revoiced(piece, random)
        if random.random() < 0.5:
            piece = replace(piece, notes=piece.notes._replace(track=0 * piece.notes.track))
        beats = misheard(beats, random) if random.random() < 0.3 else beats
        # Much music has no intro, and a prefix has no ending.
        first = next((i for i, letter in enumerate(phrases.letter) if letter.isupper()), 0)
        first *= random.random() < 0.4
        stop_s = piece.seconds * (random.uniform(0.15, 1) if random.random() < 0.35 else 1)
        start_s = max(phrases.start_s[first] - 0.05, 0) * bool(first)
        if len((cut := _cut(piece, start_s, stop_s)).notes.pitch):
            piece, roles = cut, roles[first:]
            beats = beats._replace(time_s=beats.time_s - start_s)
            times_s = (column[first:] - start_s for column in (phrases.start_s, phrases.end_s))
            phrases = Phrases(next(times_s), next(times_s), phrases.letter[first:])
    evidence = evidence_of(piece, beats)
    phrase = phrase_of_bars(phrases, evidence.lines_s)
    targets = np.empty((len(phrase), FIRST_ROLE + 1), int)
    targets[:, STARTS], targets[:, FIRST_ROLE] = np.diff(phrase, prepend=-1) > 0, roles[phrase]
    targets[:, IS_NEW] = ~repeated_bars(phrases, evidence.lines_s)
    targets[:, IS_PARTNER] = is_same_place(
        phrases, evidence.lines_s, evidence.likeness.partner[:, 0]
    )
    return Lesson(evidence.features.astype(np.float16), targets)


def repeated_bars(phrases: Phrases, lines_s: np.ndarray) -> np.ndarray:
    """Whether each bar is in a phrase whose letter came before."""
    themes = _themes(phrases)
    return (themes < np.arange(len(themes)))[phrase_of_bars(phrases, lines_s)]


def is_same_place(phrases: Phrases, lines_s: np.ndarray, earlier_bar: np.ndarray) -> np.ndarray:
    """Whether each bar's pointer is to its own place in an earlier phrase of its letter, give or
    take the four bars by which annotators differ in dividing."""
    phrase, bars = phrase_of_bars(phrases, lines_s), np.arange(len(earlier_bar))
    theme, place = _themes(phrases)[phrase], (bars - np.searchsorted(phrase, phrase)) % 4
    is_earlier = (earlier_bar >= 0) & (phrase[earlier_bar] < phrase)
    return is_earlier & (theme[earlier_bar] == theme) & (place[earlier_bar] == place)


def misheard(beats: Beats, random: np.random.Generator) -> Beats:
    """With one of the mistakes that trackers make."""
    n, downbeats = len(beats.time_s), np.flatnonzero(beats.is_downbeat)
    per_bar = int(np.median(np.diff(downbeats))) if len(downbeats) > 1 else 4
    first = downbeats[0] if len(downbeats) else 0
    mistakes = (
        (2, 0, per_bar),  # half the tempo
        (0.5, 0, per_bar),  # twice the tempo
        (1, 0, 2),
        (1, 2, per_bar),
        (1, random.choice((-1, -0.5, 0.5, 1)), per_bar),
        (random.choice((0.75, 1, 1.5)), 0, 7 - per_bar if per_bar < 5 else 3),
    )
    step, late, count = mistakes[random.integers(len(mistakes))]
    counted = np.arange(np.ceil(-(first + late) / step), (n - 1 - first - late) / step)
    places = first + late + step * (counted + random.normal(0, 0.03, len(counted)))
    return beats_at(np.interp(places, np.arange(n), beats.time_s), counted % count == 0)


def _themes(phrases: Phrases) -> np.ndarray:
    """For each phrase, the first of its letter. X is any that never returns."""
    letters = phrases.letter
    return np.array([i if name in "Xx" else letters.index(name) for i, name in enumerate(letters)])


def _chord_number(chord: Chord | None) -> int:
    return _CHORD_NUMBERS.get(chord, _CHORD_NUMBERS.get(chord and replace(chord, bass=0), UNKNOWN))


def _revoiced(piece: Piece, random: np.random.Generator) -> Piece:
    """With notes left out, and perhaps an even touch, or the bass an octave down as in a band."""
    is_kept = random.random(len(piece.notes.pitch)) > random.uniform(0, 0.08)
    notes = select(piece.notes, np.append(True, is_kept[1:]))
    if random.random() < 0.3:
        notes = notes._replace(velocity=np.full_like(notes.velocity, 80))
    if random.random() < 0.25:
        is_bass = (notes.pitch < 48) & (notes.pitch >= 36)
        notes = notes._replace(pitch=np.where(is_bass, notes.pitch - 12, notes.pitch))
    return replace(piece, notes=notes)


def _pedalled(piece: Piece, chords: Chords, beats: Beats, random: np.random.Generator) -> Piece:
    """The pedal holds what the fingers did, and is changed with most chords and at some other beats."""
    changes_s = np.union1d(
        chords.start_s[random.random(len(chords.start_s)) < 0.9],
        beats.time_s[random.random(len(beats.time_s)) < 0.1 + 0.6 * beats.is_downbeat],
    )
    times_us = np.sort(changes_s[:, None] + (random.uniform(0, 0.06), 0.15), axis=None) * US_PER_S
    values = np.tile((0, 127), len(changes_s))
    longest_us = int(random.uniform(0.2, 2) * US_PER_S)
    return replace(
        piece,
        notes=piece.notes._replace(duration_us=np.minimum(piece.notes.duration_us, longest_us)),
        pedals=columns(Pedals, times_us, np.full(len(values), SUSTAIN), values, 0 * values),
    )


def _cut(piece: Piece, start_s: float, stop_s: float) -> Piece:
    onset_us = piece.notes.onset_us - int(start_s * US_PER_S)
    is_kept = (onset_us >= 0) & (piece.notes.onset_us < stop_s * US_PER_S)
    return replace(piece, notes=select(piece.notes._replace(onset_us=onset_us), is_kept))
