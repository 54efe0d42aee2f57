"""An index on disk: flat arrays that are mapped into memory, so that opening one reads nothing."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...support.errors import NotelakeError
from ...support.output_folder import JOB_FILE
from ...support.progress import progress
from ...support.provenance import digest, read_json, write_json
from ...support.store import store_at
from .figures import HASH_BITS, SETTINGS, figures_of

FORMAT = 1
PLACE_BITS = 64 - HASH_BITS
NOTES_SORTED_AT_ONCE = 1 << 26
REMOTE_HOME = "~/.cache/notelake"  # only a file on a disk can be mapped


class Entry(NamedTuple):
    piece_id: str
    strikes: np.ndarray
    bar_lines_s: np.ndarray  # empty if they are not known


@dataclass(frozen=True)
class Source:
    """Pieces to search, from one lake or one shard folder."""

    description: str
    pieces: pa.Table  # by piece_id, with title, path, license and license_tier as they are today
    n_notes: int
    home: str  # the folder that keeps its index
    scope: str  # which pieces were asked for; a new index replaces the old one of the same scope
    contents: str  # changes whenever the pieces or their bars do
    read: Callable[[], Iterator[list[Entry]]]


class Arrays(NamedTuple):
    """A file each. Pieces lie end to end; `*_ends` say where each stops."""

    piece_ids: np.ndarray
    strikes: np.ndarray
    strike_ends: np.ndarray
    bar_lines_s: np.ndarray
    bar_line_ends: np.ndarray
    postings: np.ndarray  # a figure's hash << PLACE_BITS | its first strike, sorted


DTYPES = dict(zip(Arrays._fields, ("S24", "<u4", "<i8", "<f4", "<i8", "<u8"), strict=True))


def stretch(ends: np.ndarray, piece: int) -> slice:
    return slice(int(ends[piece - 1]) if piece else 0, int(ends[piece]))


def kept_index(source: Source, home: str | Path | None = None) -> Arrays:
    """Built the first time. Several processes may ask at once."""
    if home is None and "://" in source.home:
        home = REMOTE_HOME
    # A folder other than the source's own may keep the indexes of many sources.
    scope = digest(source.scope, home and source.home)[:8]
    name = f"quotes-{scope}-{digest(FORMAT, SETTINGS, source.contents)}"
    folder = Path(home or source.home).expanduser() / name
    if not folder.is_dir():
        _build(source, folder)
    sizes = read_json(store_at(folder), JOB_FILE, FORMAT, "an index of quotations").get("sizes", {})
    files = {name: folder / f"{name}.bin" for name in DTYPES}
    if sizes != {name: path.stat().st_size for name, path in files.items() if path.is_file()}:
        raise NotelakeError(f"{folder} is damaged. Delete it, and it is built again.")
    mapped = {name: pa.memory_map(str(path)).read_buffer() for name, path in files.items()}
    return Arrays(*(np.frombuffer(mapped[name], dtype) for name, dtype in DTYPES.items()))


def _build(source: Source, folder: Path) -> None:
    unfinished = folder.with_name(f"{folder.name}.{uuid.uuid4().hex}.partial")
    try:
        # A purge deletes each folder among a lake's shards that has this file, so it comes first.
        write_json(store_at(unfinished), JOB_FILE, FORMAT, {})
        _write_arrays(source, unfinished)
        sizes = {name: (unfinished / f"{name}.bin").stat().st_size for name in DTYPES}
        write_json(store_at(unfinished), JOB_FILE, FORMAT, {"sizes": sizes})
        unfinished.rename(folder)
    except OSError as error:
        if not folder.is_dir():  # or else another process was quicker
            raise NotelakeError(
                f"The index cannot be written into {folder.parent}: {error.strerror or error}. "
                "Give another folder with --index."
            ) from error
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    for outdated in set(folder.parent.glob(f"{folder.name.rpartition('-')[0]}-*")) - {folder}:
        shutil.rmtree(outdated, ignore_errors=True)


def _write_arrays(source: Source, folder: Path) -> None:
    """Postings wait in a file for each range of hashes, so that only one range is ever in memory."""
    n_ranges = source.n_notes // NOTES_SORTED_AT_ONCE + 1
    bounds = np.array([(i << 64) // n_ranges for i in range(1, n_ranges)], np.uint64)
    spills = [folder / f"{i}.spill" for i in range(n_ranges)]
    with ExitStack() as stack, progress("Indexing pieces", len(source.pieces)) as advance:
        files = {name: stack.enter_context(open(folder / f"{name}.bin", "wb")) for name in DTYPES}
        waiting = [stack.enter_context(open(path, "wb")) for path in spills]
        n_strikes = n_lines = 0
        for entries in source.read():
            postings: list[np.ndarray] = [np.zeros(0, np.uint64)]
            for piece_id, strikes, lines_s in entries:
                hashes, first = figures_of(strikes)
                postings.append(hashes << PLACE_BITS | (first + n_strikes).astype(np.uint64))
                n_strikes, n_lines = n_strikes + len(strikes), n_lines + len(lines_s)
                row = (piece_id, strikes, n_strikes, lines_s, n_lines)
                for name, values in zip(DTYPES, row, strict=False):
                    files[name].write(np.asarray(values, DTYPES[name]).tobytes())
            ordered = np.sort(np.concatenate(postings))
            for file, part in zip(
                waiting, np.split(ordered, ordered.searchsorted(bounds)), strict=True
            ):
                file.write(part.data)
            advance(len(entries))
        for file, path in zip(waiting, spills, strict=True):
            file.close()
            part = np.fromfile(path, np.uint64)
            part.sort()
            files["postings"].write(part.data)
            path.unlink()
