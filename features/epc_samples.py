"""A split's MIDI files and lead sheets into EPC samples: one for each piece."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ..catalog.contents import batch_from
from ..catalog.lake import Lake, Snapshot
from ..catalog.piece_ids import Places, id_bytes, places_of
from ..catalog.schemas import BATCH_COLUMNS
from ..music.piece import starts_of
from ..support.errors import NotelakeError
from ..support.parallel import Workers
from ..support.progress import progress
from ..support.store import Store
from .epc import contract as epc
from .epc.encoder import encode_batch
from .shard_format import SIZE, SPILL_FOLDER, TOKENS_AT, Encoded, ShardJob, sample

if TYPE_CHECKING:
    from .shard_plans import Analyses

COUNTS = ("n_steps", "n_notes", "n_bars", "n_prompt_bars")


def epc_job(snapshot: Snapshot, pieces: pa.Table, max_tier: str) -> ShardJob:
    if not pieces.num_rows:
        raise NotelakeError(
            "The split has only recordings, and EPC describes notes. Give --kind sag."
        )
    about = {"tokenizer_version": epc.VERSION}
    if "music_log" not in snapshot.tables:
        return ShardJob(pieces, about, partial(_encode_all, snapshot, pieces, None))
    from .shard_plans import find_analyses

    found = find_analyses(snapshot, pieces, max_tier)
    encode = partial(_encode_all, snapshot, pieces, found)
    return ShardJob(pieces, about | found.about, encode, found.analyzers, python_s=found.python_s)


def _encode_all(
    snapshot: Snapshot, pieces: pa.Table, analyses: "Analyses | None", store: Store, pool: Workers
) -> Encoded:
    """Each Parquet file of the lake becomes one spill file."""
    order = np.argsort(pieces["place"].to_numpy())
    tasks = places_of(snapshot, id_bytes(pieces["piece_id"]))[1].by_file(order)
    texts = pieces.select(["piece_id", "about"])
    jobs = (
        (i, name, rows, texts.take(ours), analyses and analyses.places.take(ours))
        for i, (name, rows, ours) in enumerate(tasks)
    )
    facts = np.empty((len(pieces), SIZE + 1 + len(COUNTS)), np.int64)
    with progress("Encoding pieces", len(pieces)) as advance:
        results = pool.map(partial(_encode_file, snapshot.lake, store), jobs)
        for (_, _, ours), result in zip(tasks, results, strict=True):
            facts[ours] = result
            advance(len(ours))
    order = order[facts[order, SIZE] > 0]
    if len(order) == 0:
        raise NotelakeError("Every piece of the split has only drums, and EPC describes a piano.")
    index = pieces.select(["piece_id", "part", "quality_tier"]).take(order)
    remarks = {"n_drums_only": len(pieces) - len(order)}
    remarks["n_plans_above_tier"] = analyses.n_too_restricted if analyses else 0
    counts: dict[str, np.ndarray] = dict(zip(COUNTS, facts[order, SIZE + 1 :].T, strict=True))
    return Encoded(index, facts[order, : SIZE + 1], counts, remarks, TOKENS_AT)


def _encode_file(
    lake: Lake, store: Store, job: tuple[int, str, np.ndarray, pa.Table, Places | None]
) -> np.ndarray:
    spill, name, rows, texts, analyses = job
    encoded = encode_batch(batch_from(lake.read("contents", name, BATCH_COLUMNS)), rows)
    plans: list[dict[str, np.ndarray]] = [{}] * len(rows)
    if analyses:
        from .shard_plans import plan_members

        plans = plan_members(lake, analyses, encoded)
    keys, abouts = (column.to_pylist() for column in texts.columns)
    n_notes = [np.count_nonzero(epc.is_note(tokens)) for tokens in encoded]
    # A piece of drums alone leaves nothing for a piano.
    members = [
        sample(key, {"epc": tokens, **plan}, about) if n else b""
        for key, tokens, plan, about, n in zip(keys, encoded, plans, abouts, n_notes, strict=True)
    ]
    store.write(f"{SPILL_FOLDER}/{spill}", b"".join(members))
    sizes = [len(member) for member in members]
    n_steps = [len(tokens) for tokens in encoded]
    n_bars = [[len(plan.get(name, ())) for plan in plans] for name in ("plan", "prompt_plan")]
    return np.column_stack(
        [[spill] * len(rows), starts_of(sizes)[:-1], sizes, n_steps, n_notes, *n_bars]
    )
