"""Between a model's tensors and a checkpoint's arrays."""

import numpy as np
import torch
from torch import Tensor, nn

from ..support.errors import NotelakeError
from .checkpoints import Arrays


def saved_tensors(model: nn.Module) -> dict[str, Tensor]:
    """The buffers, and the parameters that are trained."""
    tensors = model.state_dict(keep_vars=True)
    return {
        name: tensor
        for name, tensor in tensors.items()
        if tensor.requires_grad or not isinstance(tensor, nn.Parameter)
    }


def arrays_of(tensors: dict[str, Tensor]) -> Arrays:
    return {name: _array(tensor.detach().cpu()) for name, tensor in tensors.items()}


@torch.no_grad()
def fill(tensors: dict[str, Tensor], arrays: Arrays) -> None:
    """The arrays may be of any precision."""
    for name in sorted(tensors.keys() | arrays.keys()):
        if name not in tensors or name not in arrays or tensors[name].shape != arrays[name].shape:
            raise NotelakeError(
                f"The saved weights do not fit this model: they differ in {name}. "
                "Give the settings that they were trained with."
            )
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(arrays[name]))


def _array(tensor: Tensor) -> np.ndarray:
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
