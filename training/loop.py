"""The one training loop. A model joins it by being a `Task`."""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from ..models.devices import best_device, mixed_precision
from ..support.errors import NotelakeError
from ..support.progress import progress
from ..support.provenance import Provenance, made_from, write_provenance
from ..support.store import Store
from .checkpoints import (
    METRICS,
    RESUME,
    Checkpoint,
    read_tensors,
    weights_sha256,
    write_checkpoint,
    write_tensors,
)

CHECKPOINT_EVERY_S = 120
WARM_UP_SHARE, COOL_DOWN_SHARE = 0.03, 0.6
WEIGHT_DECAY = 0.1

Batch = dict[str, Tensor]


class Task(Protocol):
    model: nn.Module
    description: dict[str, Any]  # stored with the weights, to build the model again
    unit: str  # of the figure that is reported, such as "bits per note"

    def batch(self, step: int) -> Batch:
        """Decided by the step alone, so that a resumed run sees what an unbroken one would."""
        ...

    def validation_batches(self, is_final: bool) -> Iterator[Batch]: ...

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The loss summed over the batch, and what to divide it by to get `unit`."""
        ...

    def baselines(self) -> dict[str, float]:
        """Simple models' figures on the final validation batches."""
        ...


@dataclass(frozen=True)
class Budget:
    steps: int | None
    minutes: float | None
    learning_rate: float


@dataclass
class Position:
    step: int = 0
    elapsed_s: float = 0.0
    metrics: list[dict[str, Any]] = field(default_factory=list)

    def share_of(self, budget: Budget) -> float:
        by_time = self.elapsed_s / (60 * (budget.minutes or math.inf))
        return max(by_time, self.step / (budget.steps or math.inf))


def run(task: Task, budget: Budget, store: Store, parents: list[Provenance]) -> Provenance:
    """Train from where the folder left off until the budget is spent."""
    device = best_device()
    model = task.model.to(device)
    optimizer = _optimizer(model, budget.learning_rate)
    position = _resume(store, model, optimizer)
    summed, count, saved_s = 0.0, 0.0, position.elapsed_s

    with progress("Training", 1.0) as advance:
        advance(share := position.share_of(budget))
        while share < 1:
            started = time.monotonic()
            for group in optimizer.param_groups:
                group["lr"] = group["peak_lr"] * _rate(share, position.step)
            loss, n = _loss(task, task.batch(position.step), device)
            (loss / n.clamp(min=1)).backward()
            if not nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
                raise NotelakeError(
                    f"Training diverged at step {position.step}. Try a lower --learning-rate."
                )
            optimizer.step()
            optimizer.zero_grad()
            summed, count = summed + loss.item(), count + n.item()
            position.step += 1

            if position.elapsed_s - saved_s >= CHECKPOINT_EVERY_S:
                _measure(task, position, summed / max(1, count), device, is_final=False)
                _save_resume(store, model, optimizer, position)
                _publish(task, store, position, parents, is_final=False)
                summed, count, saved_s = 0.0, 0.0, position.elapsed_s
            position.elapsed_s += time.monotonic() - started
            note = f"step {position.step:,}" + f", {summed / max(1, count):.2f} {task.unit}" * bool(
                count
            )
            advance(position.share_of(budget) - share, note)
            share = position.share_of(budget)

    _measure(task, position, summed / count if count else None, device, is_final=True)
    provenance = _publish(task, store, position, parents, is_final=True)
    store.delete(RESUME)
    return provenance


def _optimizer(model: nn.Module, learning_rate: float) -> torch.optim.AdamW:
    """Embedding rows are each seen rarely and are large, so they learn faster and never decay."""
    kinds = (nn.Embedding, nn.EmbeddingBag)
    tables = {id(module.weight) for module in model.modules() if isinstance(module, kinds)}
    rest = [parameter for parameter in model.parameters() if id(parameter) not in tables]
    groups = [
        {"params": [p for p in rest if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [p for p in rest if p.ndim == 1], "peak_lr": 4 * learning_rate},
        {
            "params": [p for p in model.parameters() if id(p) in tables],
            "peak_lr": 15 * learning_rate,
        },
    ]
    groups = [{"peak_lr": learning_rate} | group for group in groups]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True)


def _rate(share: float, step: int) -> float:
    warmed = max(share / WARM_UP_SHARE, 0.05 if step == 0 else 0.0)
    return min(1.0, warmed, 0.02 + (1 - share) / COOL_DOWN_SHARE)


def _loss(task: Task, batch: Batch, device: torch.device) -> tuple[Tensor, Tensor]:
    with mixed_precision(device):
        return task.loss({name: tensor.to(device) for name, tensor in batch.items()})


@torch.no_grad()
def _measure(
    task: Task, position: Position, train: float | None, device: torch.device, is_final: bool
) -> None:
    task.model.eval()
    losses = [_loss(task, batch, device) for batch in task.validation_batches(is_final)]
    task.model.train()
    count = sum(n.item() for _, n in losses)
    validation = sum(loss.item() for loss, _ in losses) / count if count else None
    row = {"step": position.step, "minutes": position.elapsed_s / 60, "unit": task.unit}
    row |= {"train": train, "validation": validation}
    position.metrics.append(row | {"baselines": task.baselines() if is_final and count else {}})


def _publish(
    task: Task, store: Store, position: Position, parents: list[Provenance], is_final: bool
) -> Provenance:
    weights = task.model.state_dict()
    details = {"model": task.description["name"], "is_final": is_final, **position.metrics[-1]}
    provenance = made_from("checkpoint", parents, details | {"sha256": weights_sha256(weights)})
    write_checkpoint(store, Checkpoint(weights, task.description, provenance))
    store.write(METRICS, "".join(f"{json.dumps(row)}\n" for row in position.metrics).encode())
    write_provenance(store, provenance)
    return provenance


def _save_resume(
    store: Store, model: nn.Module, optimizer: torch.optim.Optimizer, position: Position
) -> None:
    """Weights, moments and position in one file, so that they can never disagree."""
    tensors = {f"model/{key}": tensor for key, tensor in model.state_dict().items()}
    for number, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"{number}/{key}": tensor for key, tensor in moments.items()}
    write_tensors(store, RESUME, tensors, asdict(position))


def _resume(store: Store, model: nn.Module, optimizer: torch.optim.Optimizer) -> Position:
    if not store.exists(RESUME):
        return Position()
    tensors, position = read_tensors(Path(store.path(RESUME)))
    by_owner: dict[str, dict[str, Tensor]] = {}
    for name, tensor in tensors.items():
        owner, _, key = name.partition("/")
        by_owner.setdefault(owner, {})[key] = tensor
    model.load_state_dict(by_owner.pop("model"))
    moments = {int(number): state for number, state in by_owner.items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return Position(**position)
