"""The one training loop. A model joins it by being a `Task`."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import asdict, dataclass, field
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ..features.registration import register_if_reachable
from ..models.devices import mixed_precision, seed_torch
from ..support.errors import NotelakeError
from ..support.progress import Advance, progress, unseen
from ..support.provenance import Provenance, made_from, write_provenance
from ..support.store import Store
from . import checkpoints
from .budget import Budget, Chore, Position
from .checkpoints import RESUME, Arrays, Checkpoint
from .metrics import Row, Tally, metrics_log
from .optimizer import Optimizer
from .ranks import Ranks, holding_back, spread, uncompiled
from .stopping import Stop, stops_put_off
from .task import Batch, Loss, Task
from .weights import arrays_of, fill, saved_tensors

SAVE_EVERY_S, VALIDATE_EVERY_S = 120, 15
N_ROWS, BATCHES_AHEAD = 100, 2


@dataclass
class Run:
    task: Task
    budget: Budget
    store: Store
    parents: list[Provenance]
    seed: int
    ranks: Ranks
    parallel: str | None = None
    position: Position = field(default_factory=Position)
    is_known_to_lake: bool = False

    def finish(self, label: str = "Training") -> Provenance:
        """Train from where the folder left off until the budget is spent."""
        self.model = spread(self.task, self.ranks, self.parallel)
        self.optimizer = Optimizer(self.task.model, self.task.blocks)
        self.weights = saved_tensors(self.task.model)
        self._resume()
        rank, size = self.ranks.rank, self.ranks.size
        numbers = count(self.position.step * self.budget.accumulate * size + rank, size)

        with stops_put_off() as stop, metrics_log(self.store, rank) as log:
            with (
                self._progress(label, 1) as advance,
                closing(_ahead(self.task, numbers)) as batches,
            ):
                is_stopped = self._train(batches, stop, advance, log)
            if is_stopped:
                self.ranks.say(f"Saved {self._where()}. The same command resumes it.")
                stop.obey()
            with self._progress("Validating, in batches") as advance:
                self._validate(is_final=True, advance=advance)
            log(self.position.metrics)
            provenance = self.ranks.first(self._publish, arrays_of(self.weights, rank), True)
            self.ranks.first(self.store.delete, RESUME)
            stop.signal_number = int(*self.ranks.largest(stop.signal_number))
        return provenance

    def _train(
        self,
        batches: Iterator[tuple[int, Batch]],
        stop: Stop,
        advance: Advance,
        log: Callable[[list[Row]], None],
    ) -> bool:
        """True if it was stopped early. Ranks decide from agreed numbers only, so they stay in step."""
        position, clock, tally = self.position, self.budget.clock, Tally()
        saving, validating = (
            Chore(s, position.elapsed_s) for s in (SAVE_EVERY_S, VALIDATE_EVERY_S)
        )
        advance(share := position.share_of(self.budget))
        first_step = position.step
        while share < 1:
            started, rate = clock(), position.learning_rate(self.budget)
            try:
                self._update(batches, rate, tally)
            except (MemoryError, torch.OutOfMemoryError) as error:
                raise NotelakeError(
                    "An update does not fit into memory. Lower --batch-size or --context; "
                    "--accumulate makes up for a smaller batch."
                ) from error
            took_s, signal_number = self.ranks.largest(clock() - started, stop.signal_number)
            # A process's first update compiles, which could take a short budget and all its warm-up.
            position.elapsed_s += took_s if position.step > first_step else 0
            position.step += 1
            before, share = share, position.share_of(self.budget)
            note = f"step {position.step:,}, {tally.figure or 0:.3g} {self.task.unit}"
            advance(share - before, note)

            is_saving = signal_number or (share < 1 and saving.is_due(position.elapsed_s))
            if int(share * N_ROWS) > int(before * N_ROWS) or signal_number:
                self._add_row(tally.of_all(self.ranks), rate)
                tally = Tally()
                if share < 1 and not signal_number and validating.is_due(position.elapsed_s):
                    self._do(validating, self._validate)
                if share < 1:  # the last row waits for its validation
                    log(position.metrics)
            if is_saving:
                self._do(saving, self._save)
            if signal_number:
                stop.signal_number = int(signal_number)
                return True
        return False

    def _update(self, batches: Iterator[tuple[int, Batch]], rate: float, tally: Tally) -> None:
        n_batches, losses = self.budget.accumulate, []
        for index, (number, batch) in enumerate(islice(batches, n_batches), 1):
            seed = np.random.SeedSequence([self.seed, number]).generate_state(1).item()
            with holding_back(self.model) if index < n_batches else nullcontext():
                losses.append(self._loss(self.model, batch, seed))
                (losses[-1].objective / n_batches).backward()
        if not self.optimizer.step(rate):
            raise NotelakeError(
                f"Training diverged at step {self.position.step}. Try a lower --learning-rate."
            )
        for loss in losses:  # only now, because reading a figure waits for the device
            tally.add(loss)

    def _loss(self, model: nn.Module, batch: Batch, seed: int) -> Loss:
        device = self.ranks.device
        seed_torch(seed, device)
        with mixed_precision(device):
            return self.task.loss(model, {name: t.to(device) for name, t in batch.items()})

    def _do(self, chore: Chore, work: Callable[[], None]) -> None:
        started = self.budget.clock()
        work()
        (chore.cost_s,) = self.ranks.largest(self.budget.clock() - started)
        chore.done_at_s = self.position.elapsed_s

    def _add_row(self, tally: Tally, rate: float) -> None:
        row = self._place() | {"train": tally.figure, "validation": None, "parts": tally.means}
        self.position.metrics.append(row | {"learning_rate": rate})

    def _place(self) -> Row:
        minutes = self.position.elapsed_s / 60
        return {"step": self.position.step, "minutes": minutes, "unit": self.task.unit}

    @torch.no_grad()
    def _validate(self, is_final: bool = False, advance: Advance = unseen) -> None:
        rank, model, tally = self.ranks.rank, self.task.model.eval(), Tally()
        batches = enumerate(self.task.validation_batches(is_final))
        while turn := list(islice(batches, self.ranks.size)):
            # Under FSDP a rank with no batch left must still take part in the others' pass.
            number, batch = turn[rank % len(turn)]
            with uncompiled(self.ranks.device):
                loss = self._loss(model, batch, number)
            if rank < len(turn):
                tally.add(loss)
            advance(len(turn))
        model.train()
        tally, row = tally.of_all(self.ranks), self.position.metrics[-1]
        row |= {"validation": tally.figure, "validation_parts": tally.means}
        if is_final:
            row["baselines"] = self.ranks.first(self.task.baselines) if tally.count else {}

    def _state(self) -> dict[str, Tensor]:
        return self.optimizer.state | {f"model/{name}": t for name, t in self.weights.items()}

    def _save(self) -> None:
        """Weights, moments and position in one file, so that they can never disagree."""
        state, about = arrays_of(self._state(), self.ranks.rank), asdict(self.position)
        self.ranks.first(checkpoints.write_arrays, self.store, RESUME, state, about)
        weights = {n.removeprefix("model/"): a for n, a in state.items() if n.startswith("model/")}
        provenance = self.ranks.first(self._publish, weights, False)
        if not self.is_known_to_lake:  # so that a takedown also finds a run that never ends
            self.ranks.first(register_if_reachable, provenance, self.store.location)
            self.is_known_to_lake = True

    def _resume(self) -> None:
        if self.ranks.first(self.store.exists, RESUME):
            state, position = checkpoints.read_arrays(Path(self.store.path(RESUME)))
            fill(self._state(), state)
            self.position = Position(**position)
            self.ranks.say(f"Resuming {self._where()}.")

    def _publish(self, weights: Arrays, is_final: bool) -> Provenance:
        figures = self.position.metrics[-1] if is_final else self._place()
        details = {"model": self.task.description["name"], "is_final": is_final, **figures}
        details["sha256"] = checkpoints.weights_sha256(weights)
        provenance = made_from("checkpoint", self.parents, details)
        checkpoints.write_checkpoint(
            self.store, Checkpoint(weights, self.task.description, provenance)
        )
        write_provenance(self.store, provenance)
        return provenance

    def _where(self) -> str:
        return f"{self.store.location} at step {self.position.step:,}"

    def _progress(self, label: str, total: float | None = None) -> AbstractContextManager[Advance]:
        return nullcontext(unseen) if self.ranks.rank else progress(label, total)


def _ahead(task: Task, numbers: Iterator[int]) -> Generator[tuple[int, Batch], None, None]:
    waiting: deque[tuple[int, Future[Batch]]] = deque()
    with ThreadPoolExecutor(1) as thread:
        for number in numbers:
            waiting.append((number, thread.submit(task.batch, number)))
            if len(waiting) > BATCHES_AHEAD:
                first, batch = waiting.popleft()
                yield first, batch.result()
