"""A split's recordings into SAG samples: a window for each section."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from ...catalog.lake import Lake, Snapshot
from ...support.errors import NotelakeError
from ...support.parallel import Workers, workers
from ...support.progress import progress
from ...support.provenance import digest, part_provenance
from ...support.store import Store
from ..analyze_recordings import PIECES_PER_QUERY, analyze_recordings, labels_by_piece
from ..recording_analysis import Labels, load_stems
from ..shard_format import Encoded, ShardJob, sample
from ..spills import gathered, spilled_before, write_spill
from .codecs import NAMED_CODECS, load_codec, vocal_latents
from .conditions import FRAME_S, HOP, VERSION, conditions, roadmap_of, window_of, window_starts

BACKING_RMS = 0.1  # of the frames that sound, so that a quiet stem and a loud one teach the same
LISTENER = part_provenance(
    "the audio analysers",
    "research",
    ["CC-BY-4.0", "CC-BY-NC-SA-4.0", "CC-BY-SA-4.0", "MIT"],
    [
        "Labels by models fitted on Lakh, POP909, POP909-CL, OpenEWLD, PJS and the Tegridy MIDI Dataset"
    ],
    ["attribution"],
)
SOURCES = """
    SELECT piece_id, any_value(original) AS manifest, list(label_sets.kind ORDER BY label_sets.kind) AS kinds,
           list(source ORDER BY label_sets.kind) AS sources, max(inputs) AS inputs
    FROM label_sets JOIN contents USING (piece_id) SEMI JOIN asked_pieces USING (piece_id)
    GROUP BY piece_id HAVING NOT bool_or(source = 'refused') ORDER BY piece_id
"""


def sag_job(
    snapshot: Snapshot,
    pieces: pa.Table,
    seed: str,
    codec: str,
    separator: str,
    scheduler: str | None,
) -> ShardJob:
    """Analyses the recordings that need it first."""
    if not pieces.num_rows:
        raise NotelakeError(
            "The split has no recordings. Ingest some, or run `notelake render`, and split again."
        )
    if codec not in NAMED_CODECS and Path(codec).is_dir():
        codec = str(Path(codec).absolute())  # for workers, and for whoever plays the result
    loaded, lake = load_codec(codec), snapshot.lake
    with workers(scheduler) as pool, threadpool_limits(1, "blas"):
        refused = analyze_recordings(snapshot, pieces.select(["piece_id"]), separator, pool).refused
    snapshot = lake.snapshot()
    rows = snapshot.query(SOURCES, asked_pieces=pieces).to_pylist()
    if not rows:
        raise NotelakeError(
            f"No recording of the split has a vocal and a backing: {next(iter(refused))}."
        )
    pieces = pieces.filter(
        np.isin(pieces["piece_id"].to_numpy(), [row["piece_id"] for row in rows])
    )
    is_listened = any(
        source in ("listener", "form") and kind != "keys"
        for row in rows
        for kind, source in zip(row["kinds"], row["sources"], strict=True)
    )
    about = {
        "conditions_version": VERSION,
        "codec": loaded.name,
        "codec_identity": loaded.identity,
        "n_latents": loaded.n_latents,
        "labels_checksum": digest([[row["inputs"], row["sources"]] for row in rows]),
    }
    encode = partial(_encode_all, snapshot, pieces, rows, seed, codec, refused)
    parents = [LISTENER] if is_listened else []
    parents += [loaded.provenance] if loaded.provenance else []
    return ShardJob(pieces, about, encode, parents, {"piece_ids": pieces["piece_id"].to_pylist()})


def _encode_all(
    snapshot: Snapshot,
    pieces: pa.Table,
    rows: list[dict[str, Any]],
    seed: str,
    codec: str,
    refused: dict[str, int],
    store: Store,
    pool: Workers,
) -> Encoded:
    def jobs() -> Iterator[tuple[int, dict[str, Any], Labels]]:
        for first in range(0, len(rows), PIECES_PER_QUERY):
            part = rows[first : first + PIECES_PER_QUERY]
            labels = labels_by_piece(snapshot, [row["piece_id"] for row in part])
            for spill, row in enumerate(part, first):
                about = json.loads(pieces["about"][spill].as_py())
                about["sources"] = dict(zip(row["kinds"], row["sources"], strict=True))
                yield spill, about | {"manifest": row["manifest"]}, labels[row["piece_id"]]

    windows = []
    with progress("Encoding recordings", len(rows)) as advance:
        for own in pool.map(partial(_encode, snapshot.lake, store, seed, codec), jobs()):
            windows += own
            advance()
    remarks = {"refused": refused, "codec_folder": None if codec in NAMED_CODECS else codec}
    return gathered(pieces, windows, seed, ["start_s"], remarks)


def _encode(
    lake: Lake, store: Store, seed: str, codec_name: str, job: tuple[int, dict[str, Any], Labels]
) -> list[dict[str, Any]]:
    """A recording's windows into a spill file, in their final order. A rerun finds it done."""
    spill, about, labels = job
    if done := spilled_before(store, spill):
        return done
    codec, piece_id = load_codec(codec_name), about["piece_id"]
    vocal, backing = load_stems(lake.store, piece_id, about.pop("manifest"), codec.n_channels)
    gain = backing_gain(backing)
    latents, roadmap = codec.encode(backing * gain).astype(np.float16), roadmap_of(labels, vocal)

    sung, windows, members = vocal_latents(codec, vocal), [], []
    for first in window_starts(roadmap):
        key, arrays = f"{piece_id}-{first:06}", conditions(roadmap, first)._asdict()
        start_s, sections = first * FRAME_S, arrays.pop("sections")
        local_keys = [k.text for k in labels.get("keys", ()) if k.end_s > start_s + 1]
        text = about | {
            "start_s": round(start_s, 6),
            "gain": round(gain, 6),
            "key": next(iter(local_keys), None),
            "sections": [section.label for section in sections],
            "prompts": [section.prompt for section in sections],
        }
        arrays |= {"latents": window_of(latents, first), "vocal": window_of(sung, first)}
        members.append(sample(key, arrays, json.dumps(text, ensure_ascii=False)))
        windows.append({"key": key, "start_s": start_s, "n_frames": int(arrays["mask"].sum())})
    return write_spill(store, spill, windows, members, seed)


def backing_gain(backing: np.ndarray) -> float:
    frames = backing[: len(backing) // HOP * HOP].reshape(-1, HOP * backing.shape[1])
    powers = np.einsum("ij,ij->i", frames, frames) / frames.shape[1]
    rms = np.sqrt(powers[powers >= 0.01 * powers.mean()].mean())
    return float(min(BACKING_RMS / rms, 1 / np.abs(backing).max()))
