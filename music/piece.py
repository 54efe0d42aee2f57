"""A piece of symbolic music as NumPy columns, alone or in a batch. Times are in microseconds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

US_PER_S = 1_000_000
MIN_NOTE_US = 1_000
MAX_PIECE_US = 24 * 3600 * US_PER_S
DEFAULT_US_PER_QUARTER = 500_000
DRUM_CHANNEL = 9
SUSTAIN, SOSTENUTO, SOFT = 64, 66, 67
PEDAL_DOWN = 64  # from this value on
REPAIRS = (
    "unclosed_notes",
    "overlapping_notes",
    "zero_length_notes",
    "stray_releases",
    "bad_data_bytes",
    "impossible_keys",
    "impossible_meters",
    "impossible_tempos",
    "truncated_tracks",
    "wrong_chunk_lengths",
    "undeclared_tracks",
)


class Notes(NamedTuple):
    """In order of onset."""

    onset_us: np.ndarray
    duration_us: np.ndarray
    pitch: np.ndarray
    velocity: np.ndarray
    track: np.ndarray


class Pedals(NamedTuple):
    """Raw messages of the three piano pedals, in order of time."""

    time_us: np.ndarray
    controller: np.ndarray
    value: np.ndarray
    channel: np.ndarray


class Tracks(NamedTuple):
    """One instrument each: the notes of one chunk of the file, on one channel and program."""

    chunk: np.ndarray
    channel: np.ndarray
    program: np.ndarray


class Tempos(NamedTuple):
    """The first is at time 0."""

    time_us: np.ndarray
    us_per_quarter: np.ndarray


class Meters(NamedTuple):
    """The first is at time 0."""

    time_us: np.ndarray
    numerator: np.ndarray
    denominator: np.ndarray


class Keys(NamedTuple):
    """Key signatures. Flats count as negative sharps."""

    time_us: np.ndarray
    sharps: np.ndarray
    is_minor: np.ndarray


Columns = TypeVar("Columns", Notes, Pedals, Tracks, Tempos, Meters, Keys)

# Signed, because Delta has no unsigned columns.
DTYPES: dict[type, tuple[type, ...]] = {
    Notes: (np.int64, np.int64, np.int8, np.int8, np.int16),
    Pedals: (np.int64, np.int8, np.int8, np.int8),
    Tracks: (np.int32, np.int8, np.int8),
    Tempos: (np.int64, np.int32),
    Meters: (np.int64, np.int16, np.int16),
    Keys: (np.int64, np.int8, np.int8),
}


def columns(kind: type[Columns], *values: ArrayLike) -> Columns:
    """Columns of the types that kernels are compiled for; empty ones if no values are given."""
    dtypes = DTYPES[kind]
    pairs = zip(values or [()] * len(dtypes), dtypes, strict=True)
    return kind(*(np.require(value, dtype, ["C", "W"]) for value, dtype in pairs))


def select(rows: Columns, which: np.ndarray | slice) -> Columns:
    return type(rows)(*(column[which] for column in rows))


def concatenate(parts: Sequence[Columns]) -> Columns:
    return type(parts[0])(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def starts_of(lengths: ArrayLike) -> np.ndarray:
    """Where each of several runs begins when they are laid end to end, and where the last ends."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def sustain_moves_s(pedals: Pedals) -> np.ndarray:
    """When the sustain pedal goes down, up, down and so on."""
    is_sustain = pedals.controller == SUSTAIN
    is_down = np.concatenate(([False], pedals.value[is_sustain] >= PEDAL_DOWN))
    return pedals.time_us[is_sustain][is_down[1:] != is_down[:-1]] / US_PER_S


@dataclass(frozen=True)
class Words:
    """A file's text, decoded."""

    track_names: tuple[str, ...] = ()
    copyright: str | None = None
    lyrics: str | None = None


Cues = tuple[tuple[int, str], ...]  # (time_us, text)


@dataclass(frozen=True)
class Piece:
    """The defaults describe one piano, on a grid of one tick per millisecond."""

    notes: Notes
    pedals: Pedals = field(default_factory=lambda: columns(Pedals))
    tracks: Tracks = field(default_factory=lambda: columns(Tracks, [0], [0], [0]))
    tempos: Tempos = field(default_factory=lambda: columns(Tempos, [0], [DEFAULT_US_PER_QUARTER]))
    meters: Meters = field(default_factory=lambda: columns(Meters, [0], [4], [4]))
    keys: Keys = field(default_factory=lambda: columns(Keys))
    ticks_per_quarter: int = 500
    words: Words = Words()
    repairs: dict[str, int] = field(default_factory=dict)
    sung_cues: Cues = ()  # the lyrics as they were cut into events, with their spaces and breaks
    markers: Cues = ()

    @property
    def seconds(self) -> float:
        """When the last note is released."""
        return int((self.notes.onset_us + self.notes.duration_us).max(initial=0)) / US_PER_S


class Batch(NamedTuple):
    """Many pieces end to end. Piece i has the notes from note_starts[i] to note_starts[i + 1]."""

    notes: Notes
    note_starts: np.ndarray
    pedals: Pedals
    pedal_starts: np.ndarray
    tracks: Tracks
    track_starts: np.ndarray


def batch_of(pieces: Sequence[Piece]) -> Batch:
    parts = []
    for name in ("notes", "pedals", "tracks"):
        rows = [getattr(piece, name) for piece in pieces]
        parts += [columns(type(rows[0]), *concatenate(rows)), starts_of([len(r[0]) for r in rows])]
    return Batch(*parts)
