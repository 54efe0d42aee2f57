"""Muon for the blocks' matrices, and AdamW for the rest."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from ..models.devices import has_bfloat16
from ..models.muon import MOMENTUM, orthogonalized, step_size
from .ranks import local, local_like, whole

WEIGHT_DECAY, MAX_GRADIENT_NORM = 0.1, 1.0
BETAS = (0.9, 0.98)
MIN_MUON_SIDE = 16
MAX_STACK_NUMBERS = 2**26  # bounds the memory of orthogonalising many matrices at once
# Embedding rows are each seen rarely and are large, so they learn faster and never decay.
TABLE_FACTOR, VECTOR_FACTOR = 15, 4
_lists: Any = torch  # its operations on lists of tensors are not exported by name


class Optimizer:
    """torch.optim's classes import the compiler, which takes seconds, so this holds its own state."""

    def __init__(self, model: nn.Module, blocks: list[nn.Module]) -> None:
        kinds = (nn.Embedding, nn.EmbeddingBag)
        tables = {module.weight for module in model.modules() if isinstance(module, kinds)}
        in_blocks = {parameter for block in blocks for parameter in block.parameters()}
        self.parameters: dict[str, Any] = {
            name: p for name, p in model.named_parameters() if p.requires_grad
        }
        self.state: dict[str, Tensor] = {}
        self.by_shape: dict[torch.Size, list[str]] = defaultdict(list)  # for Muon
        self.by_factor: dict[float, list[str]] = defaultdict(list)  # for AdamW
        for name, p in self.parameters.items():
            self.state[f"momentum/{name}"] = torch.zeros_like(p)
            if p in in_blocks and p not in tables and p.ndim == 2 and min(p.shape) >= MIN_MUON_SIDE:
                self.by_shape[p.shape].append(name)
                continue
            self.state[f"square/{name}"] = torch.zeros_like(p)
            self.state[f"count/{name}"] = torch.zeros((), device=p.device)
            factor = TABLE_FACTOR if p in tables else VECTOR_FACTOR if p.ndim < 2 else 1
            self.by_factor[factor].append(name)

    @torch.no_grad()
    def step(self, rate: float) -> bool:
        """Use up the gradients. False, with nothing changed, if they are not finite."""
        parameters = list(self.parameters.values())
        for parameter in parameters:
            if parameter.grad is None:  # as under FSDP, so that any number of ranks agree
                parameter.grad = torch.zeros_like(parameter)
        norm = nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM, foreach=True)
        if not whole(norm).isfinite():
            return False
        for shape, names in self.by_shape.items():
            n_at_once = max(1, MAX_STACK_NUMBERS // shape.numel())
            for first in range(0, len(names), n_at_once):
                self._muon(names[first : first + n_at_once], rate)
        for factor, names in self.by_factor.items():
            self._adamw(names, factor * rate, WEIGHT_DECAY if factor == 1 else 0.0)
        for parameter in parameters:
            parameter.grad = None
        return True

    def _states(self, kind: str, names: list[str]) -> list[Tensor]:
        return [local(self.state[f"{kind}/{name}"]) for name in names]

    def _muon(self, names: list[str], rate: float) -> None:
        matrices = [self.parameters[name] for name in names]
        steps, momenta = [local(m.grad) for m in matrices], self._states("momentum", names)
        _lists._foreach_lerp_(momenta, steps, 1 - MOMENTUM)
        _lists._foreach_lerp_(steps, momenta, MOMENTUM)  # Nesterov's, in place of the gradients
        # A rank of FSDP holds some rows of each matrix, but only a whole one can be orthogonalised.
        stack = torch.stack([matrix.grad for matrix in matrices])
        is_halved = stack.is_cuda and has_bfloat16(stack.device)
        made = orthogonalized(whole(stack.bfloat16() if is_halved else stack))
        rows, size = [local(m) for m in matrices], step_size(rate, max(matrices[0].shape))
        _lists._foreach_mul_(rows, 1 - rate * WEIGHT_DECAY)
        _lists._foreach_add_(rows, local_like(made.to(stack.dtype), stack).unbind(), alpha=-size)

    def _adamw(self, names: list[str], rate: float, decay: float) -> None:
        adamw(
            [local(self.parameters[name]) for name in names],
            [local(self.parameters[name].grad) for name in names],
            self._states("momentum", names),
            self._states("square", names),
            [],
            self._states("count", names),
            fused=True,
            amsgrad=False,
            beta1=BETAS[0],
            beta2=BETAS[1],
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )
