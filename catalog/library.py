"""The fingerprints of a lake's pieces, ready to be searched."""

import tempfile
from dataclasses import dataclass, field
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa

from ..music.piece import starts_of
from ..support.errors import NotelakeError
from ..support.jit import kernel
from ..support.parallel import Workers, in_threads
from .candidates import MAX_PIECES
from .contents import words_from
from .fingerprint import N_VIEWS, SKETCH_SIZE
from .lake import Lake, Snapshot
from .piece_ids import ID_DTYPE, Places, id_bytes, places_of

SKETCH_COLUMNS = ["minhash", "n_texture_shingles", "n_melody_shingles", "notes_hash"]


@dataclass
class Library:
    """Rows follow `piece_ids`. Traces are too many to hold, so those in use wait in a local file."""

    lake: Lake
    piece_ids: np.ndarray
    places: Places
    sketches: np.ndarray
    n_shingles: np.ndarray
    notes_hash: np.ndarray
    trace_at: np.ndarray  # [row, (start, length)] in `spill`; the start is -1 until it is fetched
    spill: IO[bytes] = field(default_factory=tempfile.TemporaryFile)

    def set_sketches(self, rows: np.ndarray, stored: pa.Table, which: np.ndarray | slice) -> None:
        sketches = words_from(stored["minhash"])[0].reshape(-1, SKETCH_SIZE)
        self.sketches[rows], self.notes_hash[rows] = (
            sketches[which],
            stored["notes_hash"].to_numpy()[which],
        )
        for view in range(N_VIEWS):
            self.n_shingles[rows, view] = stored[SKETCH_COLUMNS[1 + view]].to_numpy()[which]

    def set_traces(self, rows: np.ndarray, traces: np.ndarray, starts: np.ndarray) -> None:
        self.trace_at[rows] = np.column_stack(
            [self.spill.tell() // 4 + starts[:-1], np.diff(starts)]
        )
        self.spill.write(traces.data)
        self.spill.flush()

    def fetch_traces(self, rows: np.ndarray, workers: Workers) -> None:
        wanted = np.zeros(len(self.piece_ids), bool)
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


def load_library(snapshot: Snapshot, n_spare_rows: int = 0) -> Library:
    """Pieces in order of id, so that results do not depend on the order of ingest."""
    lake, seen = snapshot.lake, [np.empty(0, ID_DTYPE)]
    for name in snapshot.file_names("file_log"):
        seen.append(id_bytes(lake.read("file_log", name, ["piece_id"])["piece_id"].drop_null()))
    piece_ids, places = places_of(snapshot, np.unique(np.concatenate(seen)))
    n = len(piece_ids) + n_spare_rows
    if n > MAX_PIECES:
        raise NotelakeError(f"The lake has {n:,} pieces, and the limit is {MAX_PIECES:,}.")
    library = Library(
        lake,
        np.append(piece_ids, np.zeros(n_spare_rows, piece_ids.dtype)),
        places,
        np.empty((n, SKETCH_SIZE), np.uint32),
        np.empty((n, N_VIEWS), np.int32),
        np.empty(n, np.int64),
        np.full((n, 2), -1, np.int64),
    )

    def load(task: tuple[str, np.ndarray, np.ndarray]) -> None:
        name, theirs, ours = task
        library.set_sketches(ours, lake.read("contents", name, SKETCH_COLUMNS), theirs)

    in_threads(load, places.by_file(np.arange(len(piece_ids))))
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
