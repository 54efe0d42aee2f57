"""A run's files. They are safetensors, so loading one runs no code and needs no torch."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..support.errors import NotelakeError
from ..support.provenance import Provenance, check_format, provenance_from, read_json, write_json
from ..support.store import Store, store_at

FORMAT = 1
WEIGHTS, RESUME, METRICS = "model.safetensors", "resume.safetensors", "metrics.jsonl"
STAGES = "stages.json"  # in a curriculum's folder: each stage's name and role, in order
ROLES = ("compose", "continue")

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Checkpoint:
    weights: Arrays
    model: dict[str, Any]  # its name, and all that is needed to build it
    provenance: Provenance


def write_arrays(store: Store, name: str, arrays: Arrays, about: dict[str, Any]) -> None:
    stored = {key: np.asarray(array, order="C") for key, array in arrays.items()}
    store.write(name, save(stored, {"notelake": json.dumps({"format": FORMAT, **about})}))


def read_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    try:
        with safe_open(path, "np") as file:
            about = json.loads((file.metadata() or {})["notelake"])
            check_format(about.pop("format"), FORMAT, f"{path} is a checkpoint")
            return {key: file.get_tensor(key) for key in file.keys()}, about  # noqa: SIM118
    except (SafetensorError, KeyError, ValueError) as error:
        raise NotelakeError(
            f"{path} is damaged, or is no checkpoint of notelake: {error}"
        ) from error


def write_checkpoint(store: Store, checkpoint: Checkpoint, name: str = WEIGHTS) -> None:
    """The provenance is inside the weights' file, so that a copy of it alone keeps its tier."""
    about = {"model": checkpoint.model, "provenance": asdict(checkpoint.provenance)}
    write_arrays(store, name, checkpoint.weights, about)


def read_checkpoint(location: str | Path, role: str | None = None) -> Checkpoint:
    path = weights_path(location, role)
    weights, about = read_arrays(path)
    if "provenance" not in about:
        raise NotelakeError(f"{path} only serves to resume its run. Give the run's folder.")
    return Checkpoint(weights, about["model"], provenance_from(about["provenance"]))


def weights_path(location: str | Path, role: str | None = None) -> Path:
    """A file is itself. A curriculum gives its last stage for `role`, else its last shared one."""
    path = Path(location).expanduser()
    candidates = [path, path / WEIGHTS]
    if path.is_dir() and (stages := read_stages(store_at(path))):
        stages.sort(key=lambda stage: (stage["role"] == role, stage["role"] is None))
        candidates = [path / stage["name"] / WEIGHTS for stage in reversed(stages)]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    fault = f"has no {WEIGHTS}" if path.exists() else "does not exist"
    raise NotelakeError(
        f"{location} {fault}. Give the --out folder of a `notelake train` that has saved."
    )


def write_stages(store: Store, stages: list[dict[str, Any]]) -> None:
    write_json(store, STAGES, FORMAT, {"stages": stages})


def read_stages(store: Store) -> list[dict[str, Any]]:
    """Empty for a plain run. Only stages that have begun, in a folder of their own, count."""
    if not store.exists(STAGES):
        return []
    stages = read_json(store, STAGES, FORMAT, "a curriculum's folder")["stages"]
    begun = {file.base_name for file in store.list()}
    return [stage for stage in stages if stage["name"] in begun]


def weights_sha256(weights: Arrays) -> str:
    checksum = hashlib.sha256()
    for key in sorted(weights):
        checksum.update(np.ascontiguousarray(weights[key]).data)
    return checksum.hexdigest()
