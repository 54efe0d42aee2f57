"""For kinds of shard that cut a recording into several samples: each recording has a spill file."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..support.provenance import PARTS, digest
from ..support.store import Store
from .shard_format import SPILL_FOLDER, Encoded

Listed = dict[str, Any]  # a sample's key, n_frames and further facts


def spilled_before(store: Store, spill: int) -> list[Listed]:
    """What an earlier run of the same job wrote, if it got that far."""
    name = f"{SPILL_FOLDER}/{spill}.json"
    return json.loads(store.read(name)) if store.exists(name) else []


def write_spill(
    store: Store, spill: int, samples: list[Listed], members: list[bytes], seed: str
) -> list[Listed]:
    """In their final order. `spill` is the recording's row among the pieces."""
    order = sorted(range(len(samples)), key=lambda i: digest(seed, samples[i]["key"]))
    listed, at = [], 0
    for i in order:
        listed.append(samples[i] | {"spill": spill, "at": at, "size_bytes": len(members[i])})
        at += len(members[i])
    store.write(f"{SPILL_FOLDER}/{spill}", b"".join(members[i] for i in order))
    store.write(f"{SPILL_FOLDER}/{spill}.json", json.dumps(listed).encode())
    return listed


def gathered(
    pieces: pa.Table,
    samples: list[Listed],
    seed: str,
    columns: Sequence[str],
    remarks: dict[str, Any],
) -> Encoded:
    """Shuffled within each part. `columns` are the further facts that go into the index."""
    parts = pieces["part"].to_pylist()
    samples = sorted(
        samples, key=lambda it: (PARTS.index(parts[it["spill"]]), digest(seed, it["key"]))
    )

    def values(name: str) -> list[Any]:
        return [each[name] for each in samples]

    index = pieces.select(["piece_id", "part", "quality_tier"]).take(values("spill"))
    for column in ("key", *columns, "size_bytes"):
        index = index.append_column(column, pa.array(values(column)))
    places = np.column_stack([values(name) for name in ("spill", "at", "size_bytes")])
    return Encoded(index, places, {"n_frames": np.array(values("n_frames"))}, remarks)
