"""The shard format: WebDataset tars, an index into them, and a manifest. docs/shards.md has more."""

import math
import re
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..support.errors import NotelakeError
from ..support.parallel import Workers
from ..support.provenance import Provenance, read_json, read_provenance
from ..support.store import Store, store_at
from .epc import contract as epc

FORMAT = 1
MANIFEST, INDEX = "manifest.json", "index.parquet"
END_OF_TAR = bytes(2 * tarfile.BLOCKSIZE)
NPY_HEADER_BYTES = 128
TOKENS_AT = tarfile.BLOCKSIZE + NPY_HEADER_BYTES  # from the start of a sample
N_PLAN_FIELDS = 23  # importing the plan's contract would slow a build without plans
BYTE, WHOLE = np.dtype("u1"), np.dtype("<i4")
KEY = re.compile(r"[\w-]+", re.ASCII)
SPILL_FOLDER = ".spill"
SPILL, AT, SIZE = range(3)  # where an encoded sample waits for its shard


@dataclass(frozen=True)
class Encoded:
    """Samples in spill files, a row each, in their final order."""

    index: pa.Table  # piece_id, part, quality_tier, and what else the kind has
    places: np.ndarray  # SPILL, AT, SIZE
    counts: dict[str, np.ndarray]  # for the index, and summed for the manifest
    remarks: dict[str, Any]  # for the manifest
    data_at: int = 0  # what the index's offsets point to, from the start of a sample


@dataclass(frozen=True)
class ShardJob:
    """What one kind of shard makes of a split."""

    pieces: pa.Table
    about: dict[str, Any]  # the versions and settings that decide its bytes
    encode: Callable[[Store, Workers], Encoded]
    parents: list[Provenance] = field(default_factory=list)  # weights that had a part in it
    details: dict[str, Any] = field(default_factory=dict)
    python_s: float = 0  # about how long `encode` spends outside kernels


def sample(key: str, arrays: dict[str, np.ndarray], about_json: str) -> bytes:
    """One sample's members, ready to be laid in a tar."""
    if not KEY.fullmatch(key):  # WebDataset would cut it at the first dot
        raise ValueError(f"A sample's key holds only letters, digits, _ and -, unlike {key!r}.")
    members: list[bytes | memoryview] = []
    for name, array in arrays.items():
        fields = f"{{'descr': '{array.dtype.str}', 'fortran_order': False, 'shape': {array.shape}}}"
        npy_header = f"\x93NUMPY\x01\x00v\x00{fields}".ljust(NPY_HEADER_BYTES - 1) + "\n"
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        members += _member(f"{key}.{name}.npy", npy_header.encode("latin-1"), data)
    return b"".join((*members, *_member(f"{key}.json", about_json.encode())))


def _member(name: str, *content: bytes | memoryview) -> Iterator[bytes | memoryview]:
    info = tarfile.TarInfo(name)
    info.size = sum(map(len, content))
    yield info.tobuf(tarfile.USTAR_FORMAT)
    yield from content
    yield bytes(-info.size % tarfile.BLOCKSIZE)


@dataclass(frozen=True)
class Shards:
    """A shard folder, read at random through its index. It needs no lake."""

    store: Store
    manifest: dict[str, Any]
    provenance: Provenance
    index: pa.Table  # piece_id, part, quality_tier, shard, offset, and the counts
    _files: dict[str, pa.NativeFile] = field(default_factory=dict)

    def rows_of(self, part: str) -> np.ndarray:
        return np.flatnonzero(self.index["part"].to_numpy() == part)

    @cached_property
    def _places(self) -> list[list[Any]]:
        names = ("shard", "offset", "n_steps", "n_bars", "n_prompt_bars")
        return [self.index[name].to_pylist() for name in names]

    def tokens(self, row: int) -> np.ndarray:
        return self.arrays(row, with_plan=False)["epc"]

    def arrays(self, row: int, with_plan: bool = True) -> dict[str, np.ndarray]:
        """A sample's members by name, in one read. They have a plan if its piece was analysed."""
        shard, offset, *counts = (column[row] for column in self._places)
        members = _epc_members(*counts)[: None if with_plan and counts[1] else 1]
        starts, at, end = [], 0, 0
        for _, dtype, shape in members:
            starts.append(at)
            end = at + dtype.itemsize * math.prod(shape)
            at = end + -(end + TOKENS_AT) % tarfile.BLOCKSIZE + TOKENS_AT
        if shard not in self._files:
            self._files[shard] = self.store.open(shard)
        data = self._files[shard].read_at(end, offset)
        return {
            name: np.ndarray(shape, dtype, data, start)
            for (name, dtype, shape), start in zip(members, starts, strict=True)
        }


def _epc_members(
    n_steps: int, n_bars: int, n_prompt_bars: int
) -> list[tuple[str, np.dtype, tuple[int, ...]]]:
    return [
        ("epc", BYTE, (n_steps, epc.N_FIELDS)),
        ("plan", BYTE, (n_bars, N_PLAN_FIELDS)),
        ("plan_confidence", BYTE, (n_bars, N_PLAN_FIELDS)),
        ("bar_ticks", WHOLE, (n_bars + 1,)),
        ("bar", WHOLE, (n_steps,)),
        ("phase", BYTE, (n_steps,)),
        ("prompt_plan", BYTE, (n_prompt_bars, N_PLAN_FIELDS)),
        ("prompt_confidence", BYTE, (n_prompt_bars, N_PLAN_FIELDS)),
        ("prompt_ticks", WHOLE, (n_prompt_bars, 2)),
    ]


def open_shards(location: str | Path, kind: str = "epc") -> Shards:
    store = store_at(location)
    manifest = read_json(store, MANIFEST, FORMAT, "a shard folder")
    if manifest["kind"] != kind:
        raise NotelakeError(
            f"{location} holds {manifest['kind']} shards, and this needs {kind.upper()} shards."
        )
    if kind == "epc" and manifest["tokenizer_version"] != epc.VERSION:
        raise NotelakeError(
            f"{location} holds EPC version {manifest['tokenizer_version']}, and this notelake "
            f"reads version {epc.VERSION}. Upgrade notelake."
        )
    sizes = {file.base_name: file.size for file in store.list()}
    for shard in manifest["shards"]:
        if sizes.get(shard["name"]) != shard["size_bytes"]:
            raise NotelakeError(
                f"{store.location}/{shard['name']} is missing or cut short. "
                "Copy it again, or run `notelake shards` again."
            )
    with store.open(INDEX) as file:
        index = pq.ParquetFile(file).read().combine_chunks()
    return Shards(store, manifest, read_provenance(store), index)
