"""The one MIDI reader. It accepts any bytes; docs/midi.md states its rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..support.errors import NotelakeError
from .midi_events import KEY, LYRIC, MARKER, METER, TEMPO, room_for
from .midi_timing import MAX_FILE_BYTES, REASONS, TIME_US, TYPE, A, B, read_files
from .midi_words import cues_of, words_of
from .piece import (
    DTYPES,
    REPAIRS,
    Batch,
    Keys,
    Meters,
    Notes,
    Pedals,
    Piece,
    Tempos,
    Tracks,
    Words,
    columns,
    select,
    starts_of,
)

PARSER_VERSION = 1
TOO_LARGE = f"over the limit of {MAX_FILE_BYTES >> 20} MiB"


@dataclass(frozen=True)
class Reading:
    """Several files read at once, a row each. A refused file has a reason and no events."""

    batch: Batch
    reasons: list[str | None]
    ticks_per_quarter: np.ndarray
    end_us: np.ndarray
    repairs: np.ndarray  # a column for each of REPAIRS
    words: list[Words]
    marks: np.ndarray
    mark_starts: np.ndarray

    def timeline(self, kind: type[Tempos | Meters | Keys]) -> tuple[tuple, np.ndarray]:
        """Every file's tempos, meters or keys, and where each file's begin."""
        rows = np.flatnonzero(
            self.marks[:, TYPE] == {Tempos: TEMPO, Meters: METER, Keys: KEY}[kind]
        )
        file = np.searchsorted(self.mark_starts, rows, "right")
        # Of several at one time the last counts, so one at tick 0 replaces the default.
        counts = (np.diff(file, append=-1) != 0) | (
            np.diff(self.marks[rows, TIME_US], append=-1) != 0
        )
        rows = rows[counts]
        values = [self.marks[rows, column] for column in (TIME_US, A, B)[: len(kind._fields)]]
        return columns(kind, *values), np.searchsorted(rows, self.mark_starts)  # type: ignore[type-var]


def read_many(files: Sequence[bytes]) -> Reading:
    """Read files in one compiled call, which lets other threads run."""
    readable = [file if len(file) <= MAX_FILE_BYTES else b"" for file in files]
    sizes = [len(file) for file in readable]
    n, max_rows = len(files), sum(sizes) // 3 + 2 * len(files)
    parts = []
    for kind in (Notes, Pedals, Tracks):
        parts += [kind(*(np.empty(max_rows, dtype) for dtype in DTYPES[kind]))]
        parts += [np.zeros(n + 1, np.int64)]
    room = Batch(*parts)
    marks, mark_starts = np.empty((max_rows, 5), np.int64), np.zeros(n + 1, np.int64)
    facts, repairs = np.zeros((n, 3), np.int64), np.zeros((n, len(REPAIRS)), np.int32)
    data, events = np.frombuffer(b"".join(readable), np.uint8), room_for(max(sizes, default=0))
    read_files(data, starts_of(sizes), events, room, marks, mark_starts, facts, repairs)

    batch = room._replace(
        notes=select(room.notes, slice(room.note_starts[-1])),
        pedals=select(room.pedals, slice(room.pedal_starts[-1])),
        tracks=select(room.tracks, slice(room.track_starts[-1])),
    )
    marks = marks[: mark_starts[-1]]
    text_rows = np.flatnonzero(marks[:, TYPE] <= LYRIC)
    texts, text_starts = marks[text_rows], np.searchsorted(text_rows, mark_starts).tolist()
    chunks, track_starts = batch.tracks.chunk.tolist(), batch.track_starts.tolist()
    words = [
        words_of(
            file,
            texts[text_starts[i] : text_starts[i + 1]].tolist(),
            chunks[track_starts[i] : track_starts[i + 1]],
        )
        for i, file in enumerate(readable)
    ]
    reasons = [
        TOO_LARGE if len(file) > MAX_FILE_BYTES else REASONS[code]
        for file, code in zip(files, facts[:, 0].tolist(), strict=True)
    ]
    return Reading(batch, reasons, facts[:, 1], facts[:, 2], repairs, words, marks, mark_starts)


def read_midi(source: bytes | str | Path, name: str = "The MIDI data") -> Piece:
    """Read one MIDI file, given as a path, or as its bytes and a name for messages."""
    if isinstance(source, bytes):
        data = source
    else:
        with open(source, "rb") as file:
            name, data = str(source), file.read(MAX_FILE_BYTES + 1)
    reading = read_many([data])
    if reading.reasons[0]:
        raise NotelakeError(f"{name} cannot be used: {reading.reasons[0]}.")
    return Piece(
        reading.batch.notes,
        reading.batch.pedals,
        reading.batch.tracks,
        Tempos(*reading.timeline(Tempos)[0]),
        Meters(*reading.timeline(Meters)[0]),
        Keys(*reading.timeline(Keys)[0]),
        int(reading.ticks_per_quarter[0]),
        reading.words[0],
        {name: int(n) for name, n in zip(REPAIRS, reading.repairs[0], strict=True) if n},
        *cues_of(data, reading.marks[reading.marks[:, TYPE] <= MARKER].tolist()),
    )
