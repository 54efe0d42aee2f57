"""A trained accompanist, with its codec, from a run or from the weights that come with notelake."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ....features.sag.codecs import Codec, load_codec
from ....features.sag.conditions import VERSION
from ....features.sag.network import SmallAccompanist
from ....models.sag.config import RECIPES, SagConfig, Sampling, config_from
from ....models.sag.sampling import Guidance, Velocity
from ....support.errors import NotelakeError
from ....training.checkpoints import Arrays, Checkpoint

SHIPPED = Path(__file__).parent / "sag-small.safetensors"
MOST_NUMPY_WEIGHTS = 10_000_000  # a larger network repays torch's start-up, and may use a GPU

Guided = Callable[[Guidance], Velocity]


@dataclass(frozen=True)
class Player:
    config: SagConfig
    guided: Guided
    centre: np.ndarray  # these two standardise the latents
    spread: float
    codec: Codec
    context: int  # frames in a window
    sampling: Sampling


def load_player(checkpoint: Checkpoint) -> Player:
    about, weights = checkpoint.model, checkpoint.weights
    if about["name"] not in RECIPES:
        raise NotelakeError(f"The checkpoint is a {about['name']}, not a {' or '.join(RECIPES)}.")
    if about["conditions_version"] != VERSION:
        raise NotelakeError("The checkpoint reads other conditions than this notelake gives.")
    config, context = config_from(about["config"]), about["context"]
    if config.size and sum(array.size for array in weights.values()) <= MOST_NUMPY_WEIGHTS:
        guided = SmallAccompanist(config, config.size, weights, context).guided
    else:
        guided = in_torch(config, weights)
    codec = load_codec(about.get("codec_folder") or about["codec"])
    if codec.identity != about["codec_identity"]:
        raise NotelakeError(f"The checkpoint was trained on another {codec.name} codec than this.")
    centre, spread = weights["centre"].astype(np.float32), float(weights["spread"])
    return Player(config, guided, centre, spread, codec, context, RECIPES[about["name"]].sampling)


def in_torch(config: SagConfig, weights: Arrays) -> Guided:
    from ....models.devices import best_device
    from ....models.sag.diffusion import guided
    from ....models.sag.network import Accompanist
    from ....training.weights import fill, saved_tensors

    network = Accompanist(config)
    fill(saved_tensors(network), weights)
    return partial(guided, network.to(best_device()).eval())
