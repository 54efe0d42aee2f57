"""The `contents` table: files' bytes into rows, and rows back into NumPy columns."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..music.midi_reader import PARSER_VERSION, read_many
from ..music.piece import (
    DRUM_CHANNEL,
    REPAIRS,
    US_PER_S,
    Batch,
    Keys,
    Meters,
    Notes,
    Pedals,
    Piece,
    Tempos,
    Tracks,
    columns,
    select,
    starts_of,
)
from ..support.jit import interpreted
from ..support.store import Store
from .fingerprint import SKETCH_SIZE, fingerprint, n_sections_of
from .piece_ids import PIECE_ID_LENGTH
from .recordings import recording_columns
from .schemas import LIST_PREFIXES, SCHEMAS, SHEET_COLUMNS, list_columns
from .sheets import read_sheet

LAST_PIANO_PROGRAM = 7
PIECE_COLUMNS = [
    *(name for kind in LIST_PREFIXES for name in list_columns(kind)),
    "ticks_per_quarter",
]


@dataclass(frozen=True)
class Content:
    sha256: str
    data: bytes
    kind: str = "midi"  # or sheet, or recording: then the data lists its files
    music: bytes | None = None  # read in place of a MIDI file that has labels among its notes

    @property
    def piece_id(self) -> str:
        """From the bytes alone, so no change to the parser can change it."""
        return self.sha256[:PIECE_ID_LENGTH]


def content_of(data: bytes, kind: str = "midi") -> Content:
    return Content(hashlib.sha256(data).hexdigest(), data, kind)


def rows_of(contents: Sequence[Content], store: Store | None = None) -> pa.Table:
    """Parse and fingerprint files. Those of recordings are in `store`."""
    originals = [content.data for content in contents]
    sheets = {
        i: read_sheet(content.data) for i, content in enumerate(contents) if content.kind == "sheet"
    }
    reading = read_many(
        [sheets[i].midi if i in sheets else c.music or c.data for i, c in enumerate(contents)]
    )
    batch, words = reading.batch, reading.words
    prints = fingerprint(batch)
    n_sections = interpreted(n_sections_of)(prints.n_shingles[:, 0])
    is_other = (batch.tracks.program > LAST_PIANO_PROGRAM) | (batch.tracks.channel == DRUM_CHANNEL)
    row = {
        "piece_id": [content.piece_id for content in contents],
        "sha256": [content.sha256 for content in contents],
        "kind": [content.kind for content in contents],
        "reason": reading.reasons,
        "lyrics": [text.lyrics for text in words],
        "copyright": [text.copyright for text in words],
        "parser_version": [PARSER_VERSION] * len(contents),
        "n_notes": np.diff(batch.note_starts),
        "n_pedal_events": np.diff(batch.pedal_starts),
        "n_tracks": np.diff(batch.track_starts),
        "seconds": reading.end_us / US_PER_S,
        "is_solo_piano": np.diff(starts_of(is_other)[batch.track_starts]) == 0,
        "ticks_per_quarter": reading.ticks_per_quarter,
        **dict(zip(REPAIRS, reading.repairs.T, strict=True)),
        "track_name": [text.track_names for text in words],
        "notes_hash": prints.notes_hash,
        "n_texture_shingles": prints.n_shingles[:, 0],
        "n_melody_shingles": prints.n_shingles[:, 1],
        "minhash": _binary(prints.sketches, np.arange(len(contents) + 1) * SKETCH_SIZE),
        "section_minhash": _binary(
            prints.sections, starts_of(n_sections * (n_sections > 1)) * SKETCH_SIZE
        ),
        "trace": _binary(prints.traces, prints.trace_starts),
        "original": originals,
        **{name: [None] * len(contents) for name in (*SHEET_COLUMNS, "audio_print")},
    }
    for i, sheet in sheets.items():
        for name, value in (sheet.columns | {"reason": sheet.reason or row["reason"][i]}).items():
            row[name][i] = value
    for i, content in enumerate(contents):
        if content.kind == "recording" and store:
            own = {"is_solo_piano": False, "notes_hash": int(content.sha256[:15], 16)}
            for name, value in (own | recording_columns(store, content.data)).items():
                row[name][i] = value
    timelines = (reading.timeline(kind) for kind in (Tempos, Meters, Keys))
    for rows, starts in (batch[0:2], batch[2:4], batch[4:6], *timelines):
        offsets = pa.array(starts, pa.int32())
        for name, values in zip(list_columns(type(rows)), rows, strict=True):
            row[name] = pa.ListArray.from_arrays(
                offsets, values, SCHEMAS["contents"].field(name).type
            )
    return pa.table(row, SCHEMAS["contents"])


def batch_from(rows: pa.Table) -> Batch:
    """The rows must hold BATCH_COLUMNS."""
    return Batch(*_cut(rows, Notes), *_cut(rows, Pedals), *_cut(rows, Tracks))


def pieces_from(rows: pa.Table) -> list[Piece]:
    """The rows must hold PIECE_COLUMNS. The pieces have no words."""
    parts = [_cut(rows, kind) for kind in LIST_PREFIXES]
    return [
        Piece(*(select(whole, slice(starts[i], starts[i + 1])) for whole, starts in parts), ticks)  # type: ignore[arg-type]
        for i, ticks in enumerate(rows["ticks_per_quarter"].to_pylist())
    ]


def _cut(rows: pa.Table, kind: Any) -> tuple[Any, np.ndarray]:
    """One kind's list columns end to end, and where each row's begin."""
    lists = [_whole(rows[name]) for name in list_columns(kind)]
    offsets = lists[0].offsets.to_numpy().astype(np.int64)
    return columns(kind, *(_view(column.flatten()) for column in lists)), offsets - offsets[0]


def words_from(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The 32-bit words of a `minhash` or `trace` column, and where each row's begin."""
    array = _whole(column)
    _, offsets, data = array.buffers()
    starts = (
        np.frombuffer(offsets, np.int32, len(array) + 1, 4 * array.offset).astype(np.int64) // 4
    )
    return np.frombuffer(data, np.uint32, starts[-1])[starts[0] :], starts - starts[0]


def _binary(words: np.ndarray, starts: np.ndarray) -> pa.Array:
    buffers = [None, pa.py_buffer((4 * starts).astype(np.int32)), pa.py_buffer(words.ravel())]
    return pa.Array.from_buffers(pa.binary(), len(starts) - 1, buffers)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _view(values: pa.Array) -> np.ndarray:
    """Unlike `to_numpy`, this gives a writable array without a copy, as the kernels expect."""
    dtype = np.dtype(f"i{values.type.byte_width}")
    return np.frombuffer(
        values.buffers()[1] or b"", dtype, len(values), values.offset * dtype.itemsize
    )
