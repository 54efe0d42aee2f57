"""The shard format: WebDataset tars, an index into them, and a manifest. docs/shards.md has more."""

import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..support.errors import NotelakeError
from ..support.provenance import Provenance, read_json, read_provenance
from ..support.store import Store, store_at
from .epc import contract as epc

FORMAT = 1
MANIFEST, INDEX = "manifest.json", "index.parquet"
END_OF_TAR = bytes(2 * tarfile.BLOCKSIZE)
NPY_HEADER_BYTES = 128
TOKENS_AT = tarfile.BLOCKSIZE + NPY_HEADER_BYTES  # from the start of a sample
KEY = re.compile(r"[\w-]+", re.ASCII)


def sample(key: str, tokens: np.ndarray, about_json: str) -> bytes:
    """One sample's members, ready to be laid in a tar."""
    if not KEY.fullmatch(key):  # WebDataset would cut it at the first dot
        raise ValueError(f"A sample's key holds only letters, digits, _ and -, unlike {key!r}.")
    fields = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {tokens.shape}}}"
    npy_header = f"\x93NUMPY\x01\x00v\x00{fields}".ljust(NPY_HEADER_BYTES - 1) + "\n"
    return b"".join(
        (
            *_member(f"{key}.epc.npy", npy_header.encode("latin-1"), tokens.reshape(-1).data),
            *_member(f"{key}.json", about_json.encode()),
        )
    )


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
    index: pa.Table  # piece_id, part, quality_tier, shard, offset, n_steps, n_notes
    _files: dict[str, pa.NativeFile] = field(default_factory=dict)

    def rows_of(self, part: str) -> np.ndarray:
        return np.flatnonzero(self.index["part"].to_numpy() == part)

    def tokens(self, row: int) -> np.ndarray:
        shard, offset, n_steps = (
            self.index[c][row].as_py() for c in ("shard", "offset", "n_steps")
        )
        if shard not in self._files:
            self._files[shard] = self.store.open(shard)
        data = self._files[shard].read_at(n_steps * epc.N_FIELDS, offset)
        return np.frombuffer(data, np.uint8).reshape(n_steps, epc.N_FIELDS)


def open_shards(location: str | Path) -> Shards:
    store = store_at(location)
    manifest = read_json(store, MANIFEST, FORMAT, "a shard folder")
    if manifest["tokenizer_version"] != epc.VERSION:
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
