"""A run's figures."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ..support.store import Store
from .task import Loss

METRICS = "metrics.jsonl"

Row = dict[str, Any]


@dataclass
class Tally:
    """The losses of some batches."""

    total: float = 0.0
    count: float = 0.0
    parts: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(self, loss: Loss) -> None:
        self.total += loss.total.item()
        self.count += loss.count.item()
        for name, part in loss.parts.items():
            self.parts[name].append(part.item())

    @property
    def figure(self) -> float | None:
        return self.total / self.count if self.count else None

    @property
    def means(self) -> dict[str, float]:
        return {name: sum(values) / len(values) for name, values in self.parts.items()}


def write_metrics(store: Store, rows: list[Row]) -> None:
    store.write(METRICS, "".join(f"{json.dumps(row)}\n" for row in rows).encode())
