"""A trained accompanist, with its codec, from a run or from the weights that come with notelake."""

from dataclasses import dataclass
from pathlib import Path

from ....features.sag.codecs import Codec, load_codec
from ....features.sag.conditions import VERSION
from ....models.devices import best_device
from ....models.sag.config import RECIPES, Sampling, config_from
from ....models.sag.network import Accompanist
from ....support.errors import NotelakeError
from ....training.checkpoints import Checkpoint
from ....training.weights import fill, saved_tensors


@dataclass(frozen=True)
class Player:
    network: Accompanist
    codec: Codec
    context: int  # frames in a window
    sampling: Sampling


def load_player(checkpoint: Checkpoint) -> Player:
    about = checkpoint.model
    if about["name"] not in RECIPES:
        raise NotelakeError(f"The checkpoint is a {about['name']}, not a {' or '.join(RECIPES)}.")
    if about["conditions_version"] != VERSION:
        raise NotelakeError("The checkpoint reads other conditions than this notelake gives.")
    config = config_from(about["config"])
    network = Accompanist(config)
    fill(saved_tensors(network), checkpoint.weights)
    is_in_folder = config.backbone and Path(config.backbone).is_dir()
    codec = load_codec(config.backbone if is_in_folder else about["codec"])
    if codec.identity != about["codec_identity"]:
        raise NotelakeError(f"The checkpoint was trained on another {codec.name} codec than this.")
    network.to(best_device()).eval()
    return Player(network, codec, about["context"], RECIPES[about["name"]].sampling)
