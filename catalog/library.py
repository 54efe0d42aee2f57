"""The fingerprints of a lake's pieces, ready to be searched."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa

from ..music.piece import starts_of
from ..support.errors import NotelakeError
from ..support.jit import interpreted, kernel
from ..support.parallel import Workers, in_threads
from .candidates import MAX_ROWS
from .contents import words_from
from .fingerprint import N_VIEWS, SKETCH_SIZE, TEXTURE, n_sections_of
from .lake import Lake, Snapshot
from .piece_ids import ID_DTYPE, Places, id_bytes, places_of

COUNT_COLUMNS = ["n_texture_shingles", "n_melody_shingles", "notes_hash"]
SKETCH_COLUMNS = ["minhash", "section_minhash"]


@dataclass
class Library:
    """Rows are the lake's pieces in order of id, whatever the order of ingest, then any outsiders.

    Traces are too many to hold, so those in use wait in a local file.
    """

    lake: Lake
    piece_ids: np.ndarray
    places: Places
    n_shingles: np.ndarray
    notes_hash: np.ndarray
    section_starts: np.ndarray
    sketches: np.ndarray  # one for each section of each row
    trace_at: np.ndarray  # [row, (start, length)] in `spill`; the start is -1 until it is fetched
    spill: IO[bytes] = field(default_factory=tempfile.TemporaryFile)

    def __len__(self) -> int:
        return len(self.notes_hash)

    def sections(self, row: int) -> np.ndarray:
        return self.sketches[self.section_starts[row] : self.section_starts[row + 1]]

    def set_sketches(self, rows: np.ndarray, stored: pa.Table, which: np.ndarray) -> None:
        wholes = words_from(stored["minhash"])[0].reshape(-1, SKETCH_SIZE)
        self.sketches[self.section_starts[rows]] = wholes[which]
        words, starts = words_from(stored["section_minhash"])
        is_long = np.diff(starts)[which] > 0
        for row, theirs in zip(rows[is_long], which[is_long], strict=True):
            sketches = words[starts[theirs] : starts[theirs + 1]]
            self.sections(row)[:] = sketches.reshape(-1, SKETCH_SIZE)

    def set_traces(self, rows: np.ndarray, traces: np.ndarray, starts: np.ndarray) -> None:
        self.trace_at[rows] = np.column_stack(
            [self.spill.tell() // 4 + starts[:-1], np.diff(starts)]
        )
        self.spill.write(traces.data)
        self.spill.flush()

    def fetch_traces(self, rows: np.ndarray, workers: Workers) -> None:
        wanted = np.zeros(len(self), bool)
        wanted[rows] = True
        tasks = self.places.by_file(np.flatnonzero(wanted & (self.trace_at[:, 0] < 0)))
        read = workers.map(partial(_read_traces, self.lake), (task[:2] for task in tasks))
        for (_, _, ours), (traces, starts) in zip(tasks, read, strict=True):
            self.set_traces(ours, traces, starts)

    def traces(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fetched traces of these rows end to end, and where each begins."""
        end = self.spill.tell()
        spilled = (
            np.asarray(np.memmap(self.spill, np.uint32, "c")) if end else np.zeros(0, np.uint32)
        )
        self.spill.seek(end)
        return _gather(spilled, *self.trace_at[rows].T)


def load_library(snapshot: Snapshot, outsiders: Sequence[pa.Table] = ()) -> Library:
    """`outsiders` are rows like those of `contents`."""
    lake, seen = snapshot.lake, [np.empty(0, ID_DTYPE)]
    for name in snapshot.file_names("file_log"):
        seen.append(id_bytes(lake.read("file_log", name, ["piece_id"])["piece_id"].drop_null()))
    piece_ids, places = places_of(snapshot, np.unique(np.concatenate(seen)))
    inside, outside, n = places.by_file(np.arange(len(piece_ids))), [], len(piece_ids)
    for rows in outsiders:
        outside.append((rows, np.arange(len(rows)), n + np.arange(len(rows))))
        n += len(rows)

    def table(source: str | pa.Table, columns: list[str]) -> pa.Table:
        return lake.read("contents", source, columns) if isinstance(source, str) else source

    def load_sketches(task: tuple[str | pa.Table, np.ndarray, np.ndarray]) -> None:
        source, theirs, ours = task
        library.set_sketches(ours, table(source, SKETCH_COLUMNS), theirs)

    counts = np.empty((n, len(COUNT_COLUMNS)), np.int64)
    for source, theirs, ours in inside + outside:
        stored = table(source, COUNT_COLUMNS)
        counts[ours] = np.column_stack([stored[name].to_numpy() for name in COUNT_COLUMNS])[theirs]
    section_starts = starts_of(interpreted(n_sections_of)(counts[:, TEXTURE]))
    if section_starts[-1] > MAX_ROWS:
        raise NotelakeError(f"The lake is over the limit of {MAX_ROWS:,} sections of pieces.")
    library = Library(
        lake,
        piece_ids,
        places,
        counts[:, :N_VIEWS].astype(np.int32),
        counts[:, N_VIEWS],
        section_starts,
        np.empty((section_starts[-1], SKETCH_SIZE), np.uint32),
        np.full((n, 2), -1, np.int64),
    )
    in_threads(load_sketches, inside + outside)
    for rows, _, ours in outside:
        library.set_traces(ours, *words_from(rows["trace"]))
    return library


def _read_traces(lake: Lake, task: tuple[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    name, rows = task
    words, starts = words_from(lake.read("contents", name, ["trace"])["trace"])
    return _gather(words, starts[rows], np.diff(starts)[rows])


def _gather(
    words: np.ndarray, at: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    starts = starts_of(lengths)
    out = np.empty(starts[-1], np.uint32)
    _copy_runs(words, np.ascontiguousarray(at), starts, out)
    return out, starts


@kernel
def _copy_runs(words: np.ndarray, at: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    for run in range(len(at)):
        source, target = words[at[run] :], out[starts[run] : starts[run + 1]]
        for i in range(len(target)):
            target[i] = source[i]
