"""Training: shards into a checkpoint."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path

from ..features.registration import register_if_reachable
from ..features.shard_format import open_shards
from ..models.devices import best_device
from ..models.presets import RENDERERS
from ..support.errors import NotelakeError
from ..support.output_folder import claim
from ..support.provenance import FILE_NAME, Provenance, read_provenance
from ..support.store import store_at
from . import loop
from .cadence import RendererTask
from .checkpoints import WEIGHTS, read_checkpoint

DEFAULT_MINUTES = 10.0
MIN_CONTEXT = 64
# Few steps fit into a run on a CPU, so there small batches learn more.
BATCH_SIZES = {"cpu": 2, "cuda": 64}
LEARNING_RATE_TIMES_WIDTH = 0.32


@dataclass(frozen=True)
class Trained:
    location: str
    provenance: Provenance  # its details hold the steps, the validation figure and the baselines
    is_registered: bool


def train(
    shards: str | Path,
    model: str,
    out: str | Path,
    steps: int | None = None,
    minutes: float | None = None,
    init: str | Path | None = None,
    batch_size: int | None = None,
    context: int = 512,
    learning_rate: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Trained:
    """Train until `steps` or `minutes` are spent. The same call resumes a run that was stopped."""
    if model not in RENDERERS:
        raise NotelakeError(f"No model is called {model}. Choose from {', '.join(RENDERERS)}.")
    amounts = {
        "steps": steps,
        "minutes": minutes,
        "batch-size": batch_size,
        "learning-rate": learning_rate,
    }
    for option, amount in amounts.items():
        if amount is not None and not 0 < amount < math.inf:
            raise NotelakeError(f"--{option} must be above 0.")
    if context < MIN_CONTEXT or seed < 0:
        raise NotelakeError(f"--context must be at least {MIN_CONTEXT}, and --seed at least 0.")
    store = store_at(out)
    if not store.is_local:
        raise NotelakeError("A run's folder must be on a disk.")

    source = open_shards(shards)
    batch_size = batch_size or BATCH_SIZES[best_device().type]
    task = RendererTask(source, model, batch_size, context, seed)
    parents = [source.provenance]
    if init is not None:
        start = read_checkpoint(init)
        if start.model["name"] != model:
            raise NotelakeError(f"{init} is a {start.model['name']}, not a {model}.")
        if Path(store.location) in (Path(init).resolve(), Path(init).resolve().parent):
            raise NotelakeError("--init and --out are the same run. Give --out a new folder.")
        task.model.load_state_dict(start.weights)
        parents.append(start.provenance)
    budget = loop.Budget(
        steps,
        minutes or (None if steps else DEFAULT_MINUTES),
        learning_rate or LEARNING_RATE_TIMES_WIDTH / RENDERERS[model].width,
    )
    job = {"model": model, "batch_size": batch_size, "context": context, "seed": seed}
    claim(store, job | asdict(budget) | {"inputs": [p.artifact_id for p in parents]}, overwrite)

    provenance = (
        read_provenance(store) if store.exists(FILE_NAME) and store.exists(WEIGHTS) else None
    )
    if not (provenance and provenance.details["is_final"]):
        provenance = loop.run(task, budget, store, parents)
    return Trained(store.location, provenance, register_if_reachable(provenance, store.location))
