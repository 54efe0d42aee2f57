"""A run's figures, as a table and for TensorBoard."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from tensorboardX import SummaryWriter

from ..support.store import Store
from .checkpoints import METRICS
from .ranks import Ranks
from .task import Loss

EVENTS = "events.out.tfevents."

Row = dict[str, Any]


@dataclass
class Tally:
    """The losses of some batches."""

    total: float = 0.0
    count: float = 0.0
    parts: list[dict[str, float]] = field(default_factory=list)

    def add(self, loss: Loss) -> None:
        self.total += loss.total.item()
        self.count += loss.count.item()
        self.parts.append({name: part.item() for name, part in loss.parts.items()})

    def of_all(self, ranks: Ranks) -> "Tally":
        every = ranks.gathered(self)
        parts = [part for tally in every for part in tally.parts]
        return Tally(sum(t.total for t in every), sum(t.count for t in every), parts)

    @property
    def figure(self) -> float | None:
        return self.total / self.count if self.count else None

    @property
    def means(self) -> dict[str, float]:
        by_name: dict[str, list[float]] = {}
        for parts in self.parts:
            for name, value in parts.items():
                by_name.setdefault(name, []).append(value)
        return {name: sum(values) / len(values) for name, values in by_name.items()}


@contextmanager
def metrics_log(store: Store, rank: int) -> Iterator[Callable[[list[Row]], None]]:
    """Gives a function that writes all rows so far. What a killed run logged unsaved is dropped."""
    if rank:
        yield lambda rows: None
        return
    for file in store.list():
        if file.base_name.startswith(EVENTS):
            store.delete(file.base_name)
    n_written = 0

    def write(rows: list[Row]) -> None:
        nonlocal n_written
        store.write(METRICS, "".join(f"{json.dumps(row)}\n" for row in rows).encode())
        for row in rows[n_written:]:
            for tag, value in _scalars(row).items():
                board.add_scalar(tag, value, row["step"])
        n_written = len(rows)

    with SummaryWriter(store.path(), flush_secs=10) as board:
        yield write


def _scalars(row: Row) -> dict[str, float]:
    scalars = {"run/learning_rate": row["learning_rate"], "run/minutes": row["minutes"]}
    for group, parts in (("train", "parts"), ("validation", "validation_parts")):
        figures = {row["unit"].replace(" ", "_"): row[group]} | row.get(parts, {})
        scalars |= {f"{group}/{name}": value for name, value in figures.items()}
    return {tag: value for tag, value in scalars.items() if value is not None}
