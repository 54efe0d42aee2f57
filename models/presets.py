"""The sizes that `notelake train --model` knows."""

from .backbone import BackboneSize

RENDERERS = {
    "cadence-tiny": BackboneSize(width=96, n_blocks=4, n_heads=3, hidden=256, window=128),
    "cadence-12m": BackboneSize(width=320, n_blocks=8, n_heads=5, hidden=944, window=256),
}
