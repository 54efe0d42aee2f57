"""Between a model's tensors and a checkpoint's arrays."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from ..support.errors import NotelakeError
from .checkpoints import Arrays
from .ranks import local, local_like, whole

Shapes = dict[str, tuple[int, ...]]


def saved_tensors(model: nn.Module) -> dict[str, Tensor]:
    """The buffers, and the parameters that are trained."""
    tensors = model.state_dict(keep_vars=True)
    return {
        name: tensor
        for name, tensor in tensors.items()
        if tensor.requires_grad or not isinstance(tensor, nn.Parameter)
    }


def arrays_of(tensors: dict[str, Tensor], rank: int = 0) -> Arrays:
    """All ranks give their rows, and only rank 0 keeps the result."""
    return {name: array for name, array in _arrays(tensors) if rank == 0}


def _arrays(tensors: dict[str, Tensor]) -> Iterator[tuple[str, np.ndarray]]:
    for name, tensor in tensors.items():
        tensor = whole(tensor.detach()).cpu()
        yield name, (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()


def shapes_of(weights: Mapping[str, Tensor | np.ndarray]) -> Shapes:
    return {name: tuple(weight.shape) for name, weight in weights.items()}


def check_fit(needed: Shapes, saved: Shapes) -> None:
    if differing := sorted(needed.items() ^ saved.items()):
        raise NotelakeError(
            f"The weights to start from do not fit this model: they differ in {differing[0][0]}. "
            "Give the settings that they were trained with."
        )


@torch.no_grad()
def fill(tensors: dict[str, Tensor], arrays: Arrays) -> None:
    """The arrays may be of any precision."""
    check_fit(shapes_of(tensors), shapes_of(arrays))
    for name, tensor in tensors.items():
        local(tensor).copy_(local_like(torch.tensor(arrays[name]), tensor))
