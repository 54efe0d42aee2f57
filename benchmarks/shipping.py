"""A run's weights as they ship."""

from dataclasses import replace

import numpy as np

from notelake.support.provenance import made_from
from notelake.support.store import store_at
from notelake.training.checkpoints import read_checkpoint, weights_sha256, write_checkpoint


def ship_weights(run, path):
    """In float16, and with no path of the machine that made them."""

    def portable(provenance):
        return replace(provenance, lake=None, parents=[*map(portable, provenance.parents)])

    trained = read_checkpoint(run)
    weights = {name: array.astype(np.float16) for name, array in trained.weights.items()}
    details = trained.provenance.details | {"sha256": weights_sha256(weights)}
    provenance = made_from("checkpoint", portable(trained.provenance).parents, details)
    shipped = replace(trained, weights=weights, provenance=provenance)
    write_checkpoint(store_at(path.parent), shipped, path.name)
