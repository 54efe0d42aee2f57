"""Stretches of EPC pieces to train on, drawn from a seed and a step."""

from dataclasses import dataclass

import numpy as np

from ..features.epc import contract as epc
from ..features.epc.decoder import decode
from ..features.epc.encoder import encode
from ..features.shard_format import Shards
from ..support.provenance import QUALITY_TIERS

QUALITY_WEIGHTS = dict(zip(QUALITY_TIERS, (1.0, 0.7, 0.3), strict=True))
EVEN_WEIGHTS = dict.fromkeys(QUALITY_TIERS, 1.0)


@dataclass(frozen=True)
class Crops:
    """Any crop can be drawn at any time, so ranks and workers need no shards of their own."""

    shards: Shards
    rows: np.ndarray
    cumulative_weights: np.ndarray
    n_steps: int
    join_share: float  # of crops that have a cut inside, as a prompt and its continuation do

    def draw(self, seed: int, number: int) -> np.ndarray:
        chance = np.random.default_rng([seed, number])
        at = np.searchsorted(self.cumulative_weights, chance.random() * self.cumulative_weights[-1])
        tokens = self.shards.tokens(int(self.rows[at]))
        clocks = epc.clocks_of(tokens)
        # Reaching past both ends gives openings and endings their share.
        n_spare, reach = max(0, len(tokens) - self.n_steps), self.n_steps // 4
        first = np.clip(chance.integers(-reach, n_spare + reach), 0, n_spare and n_spare + 32)
        start, cut = int(clocks[min(first, len(tokens) - 1)]) if first else 0, None
        end = clocks[min(first + self.n_steps * 3 // 4, len(tokens) - 1)]
        if chance.random() < self.join_share and end > start + 1:
            cut = int(chance.integers(start + 1, end))
        return encode(decode(tokens), start, cut)[: self.n_steps]


def crops_of(
    shards: Shards, part: str, n_steps: int, weights: dict[str, float], join_share: float
) -> Crops:
    rows = shards.rows_of(part)
    index = shards.index.take(rows)
    quality = np.array([weights[tier] for tier in index["quality_tier"].to_pylist()])
    return Crops(
        shards, rows, np.cumsum(index["n_steps"].to_numpy() * quality), n_steps, join_share
    )
