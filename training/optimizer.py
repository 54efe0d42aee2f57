"""Muon for the blocks' matrices, and AdamW for the rest."""

from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from ..models.muon import MOMENTUM, orthogonalized, step_size

WEIGHT_DECAY = 0.1
MIN_MUON_SIDE = 16
# Embedding rows are each seen rarely and are large, so they learn faster and never decay.
TABLE_FACTOR, VECTOR_FACTOR = 15, 4
BETAS = (0.9, 0.98)


class Optimizer:
    """torch.optim's classes import the compiler, which takes seconds, so this holds its own state."""

    def __init__(self, model: nn.Module, blocks: list[nn.Module]) -> None:
        kinds = (nn.Embedding, nn.EmbeddingBag)
        tables = {module.weight for module in model.modules() if isinstance(module, kinds)}
        in_blocks = {parameter for block in blocks for parameter in block.parameters()}
        self.parameters = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self.state: dict[str, Tensor] = {}
        self.by_shape: dict[torch.Size, list[str]] = defaultdict(list)  # for Muon
        self.by_pace: dict[tuple[float, float], list[str]] = defaultdict(list)  # factor and decay
        for name, p in self.parameters.items():
            self.state[f"momentum/{name}"] = torch.zeros_like(p)
            if p in in_blocks and p not in tables and p.ndim == 2 and min(p.shape) >= MIN_MUON_SIDE:
                self.by_shape[p.shape].append(name)
                continue
            self.state[f"square/{name}"] = torch.zeros_like(p)
            self.state[f"count/{name}"] = torch.zeros((), device=p.device)
            factor = TABLE_FACTOR if p in tables else VECTOR_FACTOR if p.ndim < 2 else 1
            self.by_pace[factor, WEIGHT_DECAY * (factor == 1)].append(name)

    @torch.no_grad()
    def step(self, rate: float) -> bool:
        """Use up the gradients. False, with nothing changed, if they are not finite."""
        parameters = list(self.parameters.values())
        if not nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True).isfinite():
            return False
        for names in self.by_shape.values():
            if used := self._used(names):
                self._muon(used, rate)
        for (factor, decay), names in self.by_pace.items():
            if used := self._used(names):
                self._adamw(used, factor * rate, decay)
        for parameter in parameters:
            parameter.grad = None
        return True

    def _used(self, names: list[str]) -> dict[str, Tensor]:
        gradients = {name: self.parameters[name].grad for name in names}
        return {name: gradient for name, gradient in gradients.items() if gradient is not None}

    def _states(self, kind: str, gradients: dict[str, Tensor]) -> list[Tensor]:
        return [self.state[f"{kind}/{name}"] for name in gradients]

    def _muon(self, gradients: dict[str, Tensor], rate: float) -> None:
        matrices: list[Tensor] = [self.parameters[name] for name in gradients]
        steps, momenta = list(gradients.values()), self._states("momentum", gradients)
        torch._foreach_lerp_(momenta, steps, 1 - MOMENTUM)
        torch._foreach_lerp_(steps, momenta, MOMENTUM)
        stack = torch.stack(steps)
        stack = orthogonalized(stack.bfloat16() if stack.is_cuda else stack).to(stack.dtype)
        torch._foreach_mul_(matrices, 1 - rate * WEIGHT_DECAY)
        torch._foreach_add_(matrices, list(stack), alpha=-step_size(rate, max(matrices[0].shape)))

    def _adamw(self, gradients: dict[str, Tensor], rate: float, decay: float) -> None:
        adamw(
            [self.parameters[name] for name in gradients],
            list(gradients.values()),
            self._states("momentum", gradients),
            self._states("square", gradients),
            [],
            self._states("count", gradients),
            fused=True,
            amsgrad=False,
            beta1=BETAS[0],
            beta2=BETAS[1],
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )
