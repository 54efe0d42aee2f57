"""A finished batch into a lake, where SQL can compare it and takedowns can find it."""

import json
from typing import Any

from ...support.provenance import Provenance, made_from
from ..memorisation.sources import checkpoint_of, training_shards
from .folder import Batch, Sample


def batch_provenance(batch_id: str, samples: list[Sample]) -> Provenance:
    """The folder as a whole holds the prompts' music, and what the checkpoints made of it."""
    parents = {p.artifact_id: p for s in samples if s.provenance for p in s.provenance.parents}
    return made_from("batch", list(parents.values()), {"batch_id": batch_id})


def record(batch: Batch, provenance: Provenance, lake: str) -> None:
    from ...catalog.generations import record_batch
    from ...catalog.lake import open_lake

    rows = [_row(batch, sample) for sample in batch.samples]
    made = {
        row["location"]: s.provenance
        for row, s in zip(rows, batch.samples, strict=True)
        if s.provenance
    }
    record_batch(open_lake(lake), str(batch.path), rows, made | {str(batch.path): provenance})


def _row(batch: Batch, sample: Sample) -> dict[str, Any]:
    from ...catalog.piece_ids import PIECE_ID_LENGTH

    made, file = sample.provenance, sample.midi or sample.song
    checkpoint = checkpoint_of(made)
    prompts = [p.details["sha256"] for p in (made.parents if made else []) if p.kind == "prompt"]
    teachers = training_shards(checkpoint) if checkpoint else {}
    return {
        **{name: getattr(sample, name) for name in ("system", "task", "item", "title", "cut")},
        **{name: getattr(sample, name) for name in ("seed", "seconds", "error")},
        "sample_id": sample.id,
        "artifact_id": made and made.artifact_id,
        "location": file and str(batch.path / file),
        "prompt_piece_id": prompts[0][:PIECE_ID_LENGTH] if prompts else None,
        "checkpoint_id": checkpoint and checkpoint.artifact_id,
        "shards_ids": sorted(id for id, each in teachers.items() if each.kind == "shards"),
        "license_tier": made and made.license_tier,
        "options": json.dumps(sample.options, sort_keys=True),
        "measures": [
            {
                "measure": name,
                "value": sample.measures.get(name),
                "reason": sample.not_measured.get(name),
            }
            for name in sorted(sample.measures | sample.not_measured)
        ],
    }
