"""A split's MIDI files and lead sheets into EPC samples: one for each piece."""

from functools import partial

import numpy as np
import pyarrow as pa

from ..catalog.contents import batch_from
from ..catalog.lake import Lake, Snapshot
from ..catalog.piece_ids import id_bytes, places_of
from ..catalog.schemas import BATCH_COLUMNS
from ..music.piece import starts_of
from ..support.errors import NotelakeError
from ..support.parallel import Workers
from ..support.progress import progress
from ..support.store import Store
from .epc import contract as epc
from .epc.encoder import encode_batch
from .shard_format import SIZE, SPILL_FOLDER, TOKENS_AT, Encoded, ShardPlan, sample


def plan_epc(snapshot: Snapshot, pieces: pa.Table) -> ShardPlan:
    if not pieces.num_rows:
        raise NotelakeError(
            "The split has only recordings, and EPC describes notes. Give --kind sag."
        )
    return ShardPlan(
        pieces, {"tokenizer_version": epc.VERSION}, partial(_encode_all, snapshot, pieces)
    )


def _encode_all(snapshot: Snapshot, pieces: pa.Table, store: Store, pool: Workers) -> Encoded:
    """Each Parquet file of the lake becomes one spill file."""
    order = np.argsort(pieces["place"].to_numpy())
    tasks = places_of(snapshot, id_bytes(pieces["piece_id"]))[1].by_file(order)
    texts = pieces.select(["piece_id", "about"])
    jobs = ((i, name, rows, texts.take(ours)) for i, (name, rows, ours) in enumerate(tasks))
    facts = np.empty((len(pieces), 5), np.int64)
    with progress("Encoding pieces", len(pieces)) as advance:
        results = pool.map(partial(_encode_file, snapshot.lake, store), jobs)
        for (_, _, ours), result in zip(tasks, results, strict=True):
            facts[ours] = result
            advance(len(ours))
    order = order[facts[order, SIZE] > 0]
    if len(order) == 0:
        raise NotelakeError("Every piece of the split has only drums, and EPC describes a piano.")
    index = pieces.select(["piece_id", "part", "quality_tier"]).take(order)
    counts = {"n_steps": facts[order, 3], "n_notes": facts[order, 4]}
    return Encoded(
        index, facts[order, :3], counts, {"n_drums_only": len(pieces) - len(order)}, TOKENS_AT
    )


def _encode_file(
    lake: Lake, store: Store, job: tuple[int, str, np.ndarray, pa.Table]
) -> np.ndarray:
    spill, name, rows, texts = job
    encoded = encode_batch(batch_from(lake.read("contents", name, BATCH_COLUMNS)), rows)
    keys, abouts = (column.to_pylist() for column in texts.columns)
    n_notes = [np.count_nonzero(epc.is_note(tokens)) for tokens in encoded]
    # A piece of drums alone leaves nothing for a piano.
    members = [
        sample(key, {"epc": tokens}, about) if n else b""
        for key, tokens, about, n in zip(keys, encoded, abouts, n_notes, strict=True)
    ]
    store.write(f"{SPILL_FOLDER}/{spill}", b"".join(members))
    sizes = [len(member) for member in members]
    n_steps = [len(tokens) for tokens in encoded]
    return np.column_stack([[spill] * len(rows), starts_of(sizes)[:-1], sizes, n_steps, n_notes])
