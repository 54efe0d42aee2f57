"""The tables of the plan, version 1. Any change to them is a new version; docs/plans.md explains them.

A plan has a row for each bar and a column for each field. 0 is "not known, or left to the model".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...music.chords import QUALITIES, Chord
from ...music.keys import Key
from .results import NEW, ROLES

VERSION = 1
CHORD_QUALITIES = (
    *("maj", "min", "dim", "aug", "sus2", "sus4"),
    *("7", "maj7", "min7", "hdim7", "dim7", "minmaj7"),
)
NO_CHORD = 12  # as a root
RELATIONS = ("new", "repeat", "variation")
KEYS = [Key(tonic, is_minor) for is_minor in (False, True) for tonic in range(12)]


@dataclass(frozen=True, eq=False)
class Field:
    """Value i + 1 stands for `levels[i]`. A number takes the nearest level."""

    name: str
    levels: np.ndarray

    def values_of(self, numbers: np.ndarray | Sequence[float]) -> np.ndarray:
        """NaN gives 0."""
        return (self._middles.searchsorted(numbers) + 1) * ~np.isnan(numbers)

    @cached_property
    def _middles(self) -> np.ndarray:
        return (self.levels[1:] + self.levels[:-1]) / 2


def _halves(name: str, n: int) -> list[Field]:
    return [Field(f"{name}_{half}", np.arange(n)) for half in (1, 2)]


FIELDS = (
    Field("beats", np.arange(1, 13)),
    Field("division", np.array([2, 3])),
    Field("tempo", np.geomspace(30, 300, 64).round()),
    Field("key", np.arange(len(KEYS))),
    *_halves("root", NO_CHORD + 1),
    *_halves("quality", len(CHORD_QUALITIES)),
    *_halves("bass", 12),
    Field("density", np.append(0, np.geomspace(0.25, 32, 31).round(2))),
    Field("register", np.arange(21, 109)),
    Field("spread", np.arange(0, 96, 3)),
    Field("dynamics", np.arange(2, 128, 4)),
    Field("pedal", np.linspace(0, 1, 8).round(2)),
    Field("tension", np.linspace(0, 1, 16).round(2)),
    Field("phrase_bar", np.arange(1, 17)),
    Field("role", np.arange(len(ROLES))),
    Field("motif", np.arange(1, 49)),
    Field("relation", np.arange(len(RELATIONS))),
    Field("lag", np.arange(1, 129)),
    Field("semitones", np.arange(-6, 6)),
    Field("is_last", np.arange(2)),
)
COLUMN = {field.name: i for i, field in enumerate(FIELDS)}
FIELD_SIZES = tuple(len(field.levels) + 1 for field in FIELDS)  # the embedding rows of each
MOST_MOTIFS, LONGEST_LAG = (int(FIELDS[COLUMN[name]].levels[-1]) for name in ("motif", "lag"))


class Plan(NamedTuple):
    values: np.ndarray  # (bars, fields), uint8
    confidences: np.ndarray  # the same shape: from 0 to 255, and 0 wherever the value is


def plan_from(numbers: dict[str, np.ndarray], confidences: dict[str, np.ndarray]) -> Plan:
    """From each field's numbers, with NaN where they are unknown, and confidences from 0 to 1."""
    values = np.array([field.values_of(numbers[field.name]) for field in FIELDS], np.uint8).T
    sure = np.array([confidences[field.name] for field in FIELDS]).T
    return Plan(values, (np.rint(255 * sure) * (values > 0)).astype(np.uint8))


def numbers_of(plan: Plan) -> dict[str, np.ndarray]:
    return {f.name: np.append(np.nan, f.levels)[plan.values[:, i]] for i, f in enumerate(FIELDS)}


def chord_numbers(chord: Chord | None) -> tuple[float, float, float]:
    """Root, quality and bass. Sixths and extensions are left off."""
    if chord is None:
        return NO_CHORD, np.nan, np.nan
    return chord.root, CHORD_QUALITIES.index(chord.nearest_of(CHORD_QUALITIES)), chord.bass


def chord_of(root: float, quality: float, bass: float) -> Chord | None:
    return (
        None
        if root == NO_CHORD
        else Chord(int(root), QUALITIES[CHORD_QUALITIES[int(quality)]], int(bass))
    )


def phrase_bars(starts_phrase: np.ndarray) -> np.ndarray:
    """Each bar's place in its phrase, from 1."""
    bars = np.arange(len(starts_phrase))
    return bars - np.maximum.accumulate(np.where(starts_phrase, bars, 0)) + 1


def pointers(relation: np.ndarray, earlier_bar: np.ndarray) -> np.ndarray:
    """Bars back to the one repeated, or NaN if there is none within reach."""
    lag = np.arange(len(relation)) - earlier_bar
    return np.where((relation != NEW) & (lag <= LONGEST_LAG), lag, np.nan)
