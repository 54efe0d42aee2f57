"""Reading one whole sample of shards whose index gives its size: SAG, voice and melody shards."""

import io
import json
import tarfile
from typing import Any

import numpy as np

from .shard_format import NPY_HEADER_BYTES, Shards


def read_sample(shards: Shards, row: int) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """A sample's arrays by name, and its JSON."""
    shard, offset, size = (shards.index[n][row].as_py() for n in ("shard", "offset", "size_bytes"))
    with shards.store.open(shard) as file:
        data = file.read_at(size, offset)
    arrays, at = {}, 0
    while True:
        member = tarfile.TarInfo.frombuf(data[at : at + tarfile.BLOCKSIZE], "ascii", "strict")
        at += tarfile.BLOCKSIZE
        if member.name.endswith(".json"):
            return arrays, json.loads(data[at : at + member.size])
        arrays[member.name.split(".")[1]] = _array(data, at)
        at += member.size + -member.size % tarfile.BLOCKSIZE


def _array(data: bytes, at: int) -> np.ndarray:
    np.lib.format.read_magic(header := io.BytesIO(data[at : at + NPY_HEADER_BYTES]))
    shape, _, dtype = np.lib.format.read_array_header_1_0(header)
    return np.ndarray(shape, dtype, data, at + NPY_HEADER_BYTES)
