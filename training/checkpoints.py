"""A run's files. They are safetensors, so loading one runs no code."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from ..support.errors import NotelakeError
from ..support.provenance import Provenance, check_format, provenance_from
from ..support.store import Store

FORMAT = 1
WEIGHTS, RESUME, METRICS = "model.safetensors", "resume.safetensors", "metrics.jsonl"

Tensors = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Checkpoint:
    weights: Tensors
    model: dict[str, Any]  # its name, and all that is needed to build it
    provenance: Provenance


def write_tensors(store: Store, name: str, tensors: Tensors, about: dict[str, Any]) -> None:
    stored = {key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}
    store.write(name, save(stored, {"notelake": json.dumps({"format": FORMAT, **about})}))


def read_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["notelake"])
            check_format(about.pop("format"), FORMAT, f"{path} is a checkpoint")
            return {key: file.get_tensor(key) for key in file.keys()}, about  # noqa: SIM118
    except (SafetensorError, KeyError, ValueError) as error:
        raise NotelakeError(
            f"{path} is damaged, or is no checkpoint of notelake: {error}"
        ) from error


def write_checkpoint(store: Store, checkpoint: Checkpoint) -> None:
    """The provenance is inside the weights' file, so that a copy of it alone keeps its tier."""
    about = {"model": checkpoint.model, "provenance": asdict(checkpoint.provenance)}
    write_tensors(store, WEIGHTS, checkpoint.weights, about)


def read_checkpoint(location: str | Path) -> Checkpoint:
    """From a run's folder, or from its weights' file."""
    path = Path(location) if Path(location).is_file() else Path(location) / WEIGHTS
    if not path.is_file():
        raise NotelakeError(
            f"{location} has no {WEIGHTS}. Give the --out folder of `notelake train`."
        )
    weights, about = read_tensors(path)
    return Checkpoint(weights, about["model"], provenance_from(about["provenance"]))


def weights_sha256(weights: Tensors) -> str:
    checksum = hashlib.sha256()
    for key in sorted(weights):
        checksum.update(weights[key].detach().cpu().contiguous().numpy().data)
    return checksum.hexdigest()
