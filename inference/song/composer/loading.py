"""A trained composer: its weights, its classes, its reference bank and its training songs' prints."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ....features.harmony.network import Weights
from ....features.melody.bank import Reference, references_from
from ....features.melody.lead import VERSION
from ....features.melody.prints import records_from
from ....models.melody_sizes import MelodySize
from ....support.errors import NotelakeError
from ....support.provenance import Provenance, check_format
from ....training.checkpoints import read_checkpoint

STARTER = Path(__file__).parent / "starter"


@dataclass(frozen=True, eq=False)
class Composer:
    weights: Weights
    size: MelodySize
    edges: np.ndarray
    bank: list[Reference]
    prints: list[np.ndarray]  # a record for each piece in its training songs' families
    provenance: Provenance


def load_composer(run: str | Path | None = None) -> Composer:
    """The starter that ships, or a run of `notelake train` on melody shards."""
    return _starter() if run in (None, "default") else _read(run)


@cache
def _starter() -> Composer:
    return _read(STARTER)


def _read(run: str | Path) -> Composer:
    checkpoint = read_checkpoint(run)
    about = checkpoint.model
    if "melody_version" not in about:
        raise NotelakeError(
            f"{run} is a {about['name']}, which composes no melodies. Train a melody model on "
            "shards of --kind melody."
        )
    check_format(about["melody_version"], VERSION, f"{run} is a composer")
    return Composer(
        {name: array.astype(np.float32) for name, array in checkpoint.weights.items()},
        MelodySize(**about["size"]),
        np.array(about["edges"]),
        references_from(about["bank"]),
        records_from(about["prints"]),
        checkpoint.provenance,
    )
