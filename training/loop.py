"""The one training loop. A model joins it by being a `Task`."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
import torch

from ..models.devices import best_device, mixed_precision, seed_torch
from ..support.errors import NotelakeError
from ..support.progress import progress
from ..support.provenance import Provenance, made_from, write_provenance
from ..support.store import Store
from .checkpoints import (
    RESUME,
    Checkpoint,
    read_arrays,
    weights_sha256,
    write_arrays,
    write_checkpoint,
)
from .metrics import Row, Tally, write_metrics
from .optimizer import Optimizer
from .task import Batch, Loss, Task
from .weights import arrays_of, fill, saved_tensors

CHECKPOINT_EVERY_S = 120
N_ROWS, BATCHES_AHEAD = 100, 2
WARM_UP_SHARE, COOL_DOWN_SHARE = 0.03, 0.6


@dataclass(frozen=True)
class Budget:
    """Whichever of steps and minutes ends first. The minutes count updates only, on `clock`."""

    steps: int | None
    minutes: float | None
    learning_rate: float
    accumulate: int = 1
    clock: Callable[[], float] = time.monotonic


@dataclass
class Position:
    step: int = 0
    elapsed_s: float = 0.0
    metrics: list[Row] = field(default_factory=list)

    def share_of(self, budget: Budget) -> float:
        by_time = self.elapsed_s / (60 * (budget.minutes or math.inf))
        return max(by_time, self.step / (budget.steps or math.inf))


def run(
    task: Task, budget: Budget, store: Store, parents: list[Provenance], seed: int
) -> Provenance:
    """Train from where the folder left off until the budget is spent."""
    device = best_device()
    model = task.model.to(device).train()
    optimizer = Optimizer(model, task.blocks)
    state = optimizer.state | {f"model/{k}": v for k, v in saved_tensors(model).items()}
    position = Position()
    if store.exists(RESUME):
        arrays, about = read_arrays(Path(store.path(RESUME)))
        fill(state, arrays)
        position = Position(**about)
    tally, saved_s = Tally(), position.elapsed_s
    numbers = count(position.step * budget.accumulate)

    with progress("Training", 1.0) as advance, closing(_ahead(task, numbers)) as batches:
        advance(share := position.share_of(budget))
        while share < 1:
            started = budget.clock()
            for _ in range(budget.accumulate):
                number, batch = next(batches)
                seed_torch(int(np.random.SeedSequence([seed, number]).generate_state(1)[0]), device)
                loss = _loss(task, batch, device)
                (loss.objective / budget.accumulate).backward()
                tally.add(loss)
            rate = budget.learning_rate * _rate(share, position.step)
            if not optimizer.step(rate):
                raise NotelakeError(
                    f"Training diverged at step {position.step}. Try a lower --learning-rate."
                )
            position.step += 1
            position.elapsed_s += budget.clock() - started
            before, share = share, position.share_of(budget)
            advance(share - before, f"step {position.step:,}, {tally.figure or 0:.2f} {task.unit}")
            is_saving = position.elapsed_s - saved_s >= CHECKPOINT_EVERY_S and share < 1
            if is_saving or int(share * N_ROWS) > int(before * N_ROWS):
                row = {"step": position.step, "minutes": position.elapsed_s / 60, "unit": task.unit}
                row |= {"train": tally.figure, "parts": tally.means, "learning_rate": rate}
                position.metrics.append(row)
                tally = Tally()
            if is_saving:
                position.metrics[-1] |= _validate(task, device, is_final=False)
                write_arrays(store, RESUME, arrays_of(state), asdict(position))
                _publish(task, store, position, parents, is_final=False)
                saved_s = position.elapsed_s

    position.metrics[-1] |= _validate(task, device, is_final=True)
    provenance = _publish(task, store, position, parents, is_final=True)
    store.delete(RESUME)
    return provenance


def _ahead(task: Task, numbers: Iterator[int]):  # noqa: ANN202
    with ThreadPoolExecutor(1) as thread:
        waiting = deque()
        for number in numbers:
            waiting.append((number, thread.submit(task.batch, number)))
            if len(waiting) > BATCHES_AHEAD:
                first, batch = waiting.popleft()
                yield first, batch.result()


def _rate(share: float, step: int) -> float:
    warmed = max(share / WARM_UP_SHARE, 0.05 if step == 0 else 0.0)
    return min(1.0, warmed, 0.02 + (1 - share) / COOL_DOWN_SHARE)


def _loss(task: Task, batch: Batch, device: torch.device) -> Loss:
    with mixed_precision(device):
        return task.loss(task.model, {name: tensor.to(device) for name, tensor in batch.items()})


@torch.no_grad()
def _validate(task: Task, device: torch.device, is_final: bool) -> Row:
    task.model.eval()
    tally = Tally()
    for number, batch in enumerate(task.validation_batches(is_final)):
        seed_torch(number, device)
        tally.add(_loss(task, batch, device))
    task.model.train()
    baselines = task.baselines() if is_final and tally.count else {}
    return {"validation": tally.figure, "validation_parts": tally.means, "baselines": baselines}


def _publish(
    task: Task, store: Store, position: Position, parents: list[Provenance], is_final: bool
) -> Provenance:
    weights = arrays_of(saved_tensors(task.model))
    details = {"model": task.description["name"], "is_final": is_final, **position.metrics[-1]}
    provenance = made_from("checkpoint", parents, details | {"sha256": weights_sha256(weights)})
    write_checkpoint(store, Checkpoint(weights, task.description, provenance))
    write_metrics(store, position.metrics)
    write_provenance(store, provenance)
    return provenance
