"""A CADENCE checkpoint, made ready to play."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...features.cadence import layout
from ...features.cadence.bar_cues import PLANNER_VOCABULARY
from ...features.epc import contract as epc
from ...models.packed import Packed, pack
from ...models.sizes import BackboneSize, Preset
from ...models.stepping import Stack, layer_of, stack_of, within
from ...support.errors import NotelakeError
from ...support.provenance import Provenance, check_format
from ...training.checkpoints import Checkpoint, read_checkpoint, weights_path

STARTER = Path(__file__).parent / "starter"
BLEND = epc.N_FIELDS  # the matrix after the heads'


class Heads(NamedTuple):
    layers: Packed
    embedding: np.ndarray


@dataclass(frozen=True, eq=False)
class Player:
    name: str
    provenance: Provenance
    sizes: Preset
    context: int
    has_plans: bool
    has_retrieval: bool
    renderer: Stack
    heads: Heads
    plan_embedding: np.ndarray
    planner: Stack
    planner_weights: dict[str, np.ndarray]

    def embedded_bars(self, values: np.ndarray) -> np.ndarray:
        return self.plan_embedding[values + PLANNER_VOCABULARY.first_rows].sum(1)


def located(checkpoint: str | Path | None) -> str | Path:
    """None, and the word "starter", mean the model that ships."""
    return STARTER if checkpoint is None or checkpoint == STARTER.name else checkpoint


def load_player(checkpoint: str | Path | None, role: str) -> Player:
    """Of a curriculum's folder, the specialist in `role`: compose or continue."""
    path = weights_path(located(checkpoint), role)
    return _loaded(path.resolve(), path.stat().st_mtime_ns)


@lru_cache(2)
def _loaded(path: Path, _modified_ns: int) -> Player:
    return player_of(read_checkpoint(path), str(path))


def player_of(checkpoint: Checkpoint, location: str) -> Player:
    about = checkpoint.model
    if not about["name"].startswith("cadence"):
        raise NotelakeError(
            f"{location} is a {about['name']}, and the piano needs a CADENCE model."
        )
    for part, version in layout.VERSIONS.items():
        check_format(about["versions"][part], version, f"{location} knows {part}")
    sizes = Preset(**{name: BackboneSize(**size) for name, size in about["sizes"].items()})
    renderer, planner = (within(checkpoint.weights, name) for name in ("renderer", "planner"))
    names = [*(f"heads.{field}" for field in range(epc.N_FIELDS)), "blend"]
    return Player(
        about["name"],
        checkpoint.provenance,
        sizes,
        about["context"],
        about["has_plans"],
        about["has_retrieval"],
        stack_of(within(renderer, "backbone"), sizes.renderer),
        Heads(pack([layer_of(renderer, name) for name in names]), renderer["embedding.weight"]),
        renderer["plan_embedding.weight"],
        stack_of(within(planner, "backbone"), sizes.planner),
        {name: array for name, array in planner.items() if not name.startswith("backbone")},
    )
