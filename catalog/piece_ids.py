"""Piece ids in bulk, and where their pieces are stored."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .lake import Snapshot

PIECE_ID_LENGTH = 24
ID_DTYPE = np.dtype(f"S{PIECE_ID_LENGTH}")


@dataclass(frozen=True)
class Places:
    """Where some pieces are stored: in which of `file_names`, and in which row of it."""

    file_names: list[str]
    file: np.ndarray
    row: np.ndarray

    def take(self, pieces: np.ndarray) -> "Places":
        return Places(self.file_names, self.file[pieces], self.row[pieces])

    def by_file(self, pieces: np.ndarray) -> list[tuple[str, np.ndarray, np.ndarray]]:
        """For each file with any of these pieces: its name, their rows in it, and those pieces."""
        pieces = pieces[np.argsort(self.file[pieces], kind="stable")]
        runs = np.split(pieces, np.flatnonzero(np.diff(self.file[pieces])) + 1)
        return [
            (self.file_names[self.file[run[0]]], self.row[run], run) for run in runs if len(run)
        ]


def places_of(snapshot: Snapshot, piece_ids: np.ndarray) -> tuple[np.ndarray, Places]:
    """Those of the sorted ids that the lake stores, and where."""
    file, row = np.full((2, len(piece_ids)), -1, np.int32)
    names = snapshot.file_names("contents")
    for number, name in enumerate(names):
        at = rows_in(piece_ids, snapshot.lake.read("contents", name, ["piece_id"])["piece_id"])
        file[at[at >= 0]], row[at[at >= 0]] = number, np.flatnonzero(at >= 0)
    return piece_ids[file >= 0], Places(names, file[file >= 0], row[file >= 0])


def id_bytes(piece_ids: pa.ChunkedArray) -> np.ndarray:
    """Ids as fixed-width NumPy strings, which sort and search without a Python object each."""
    fixed = piece_ids.cast(pa.binary(PIECE_ID_LENGTH)).combine_chunks()
    data = fixed.buffers()[1] or b""
    return np.frombuffer(data, ID_DTYPE, len(fixed), fixed.offset * PIECE_ID_LENGTH)


def id_texts(piece_ids: np.ndarray) -> pa.Array:
    return pa.array(piece_ids, pa.binary(PIECE_ID_LENGTH)).cast(pa.binary()).cast(pa.string())


def rows_in(sorted_ids: np.ndarray, piece_ids: pa.ChunkedArray) -> np.ndarray:
    """Where each id is among the sorted ones, or -1."""
    if len(piece_ids) >= len(sorted_ids) // 16:  # enough to be worth a hash table
        found = pc.call_function("index_in", [piece_ids], pc.SetLookupOptions(id_texts(sorted_ids)))
        return found.fill_null(-1).to_numpy().astype(np.int64)
    wanted = id_bytes(piece_ids)
    at = np.searchsorted(sorted_ids, wanted).clip(max=len(sorted_ids) - 1)
    return np.where(sorted_ids[at] == wanted, at, -1)
