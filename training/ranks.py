"""Several processes that train one model, as torchrun starts them. Alone, a process is rank 0 of 1."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from ..models.devices import best_device
from ..support.errors import NotelakeError
from .task import Task

PARALLEL = ("ddp", "fsdp")
FSDP_FROM_PARAMETERS = 200_000_000

Value = TypeVar("Value")


@dataclass(frozen=True)
class Ranks:
    """Every rank must make the same calls in the same order."""

    rank: int
    size: int
    device: torch.device

    def gathered(self, value: Value) -> list[Value]:
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def largest(self, *numbers: float) -> list[float]:
        if self.size == 1:
            return list(numbers)
        agreed = torch.tensor(numbers, device=self.device)  # a caller's group may have only NCCL
        distributed.all_reduce(agreed, distributed.ReduceOp.MAX)
        return agreed.tolist()

    def first(self, work: Callable[..., Value], *arguments: Any) -> Value:
        """Rank 0 does the work, and all get its result or its refusal."""
        outcome: Any = None
        try:
            outcome = work(*arguments) if self.rank == 0 else None
        except (NotelakeError, OSError) as error:
            outcome = error
        if isinstance(outcome := self.gathered(outcome)[0], Exception):
            raise outcome
        return outcome

    def say(self, message: str) -> None:
        if self.rank == 0:
            print(message, file=sys.stderr)


@contextmanager
def joined_ranks() -> Iterator[Ranks]:
    """A process group that the caller has started is used, and left open."""
    device = best_device()
    if device.type == "cuda":
        local_rank = int(os.environ.get("LOCAL_RANK", torch.cuda.current_device()))
        if local_rank >= torch.cuda.device_count():
            raise NotelakeError("There are more ranks than GPUs. Lower --nproc-per-node.")
        torch.cuda.set_device(device := torch.device("cuda", local_rank))
    is_ours = int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized()
    if is_ours:
        distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        if distributed.is_initialized():
            yield Ranks(distributed.get_rank(), distributed.get_world_size(), device)
        else:
            yield Ranks(0, 1, device)
    finally:
        if is_ours:
            distributed.destroy_process_group()


def spread(task: Task, ranks: Ranks, parallel: str | None) -> nn.Module:
    """Put the model on the ranks' devices. Gives what to call for a training step."""
    model = task.model.to(ranks.device).train()
    if ranks.device.type == "cuda":
        torch.compiler.reset()  # it keeps 8 versions of a function, and an earlier stage has used 5
        for block in task.blocks:
            block.compile()
    if ranks.size == 1:
        return model
    is_large = sum(parameter.numel() for parameter in model.parameters()) >= FSDP_FROM_PARAMETERS
    if parallel == "ddp" or not (parallel or is_large):
        return DistributedDataParallel(model, find_unused_parameters=True)

    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    mesh = init_device_mesh(ranks.device.type, (ranks.size,))
    for block in task.blocks:
        fully_shard(block, mesh=mesh)
    fully_shard(model, mesh=mesh).set_reduce_scatter_unused_params(True)
    return model


def uncompiled(device: torch.device) -> AbstractContextManager[Any]:
    """For validation, whose few batches are not worth compiling every block again."""
    return torch.compiler.set_stance("force_eager") if device.type == "cuda" else nullcontext()


def holding_back(model: nn.Module) -> AbstractContextManager[None]:
    """For all but an update's last batch. FSDP exchanges each, or it would hold whole gradients."""
    return model.no_sync() if isinstance(model, DistributedDataParallel) else nullcontext()


def is_sharded(tensor: Tensor) -> bool:
    return hasattr(tensor, "device_mesh")  # importing DTensor takes a second


def local(tensor: Any) -> Tensor:
    """This rank's rows, which share its memory."""
    return tensor.to_local() if is_sharded(tensor) else tensor


def whole(tensor: Any) -> Tensor:
    return tensor.full_tensor() if is_sharded(tensor) else tensor


def local_like(tensor: Tensor, like: Any) -> Tensor:
    """The rows of a whole tensor that this rank holds of `like`."""
    if not is_sharded(like):
        return tensor
    from torch.distributed.tensor import distribute_tensor

    return local(distribute_tensor(tensor, like.device_mesh, like.placements, src_data_rank=None))
