"""How long a run lasts, how far it has come, and what follows from that."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from .metrics import Row

WARM_UP_SHARE, COOL_DOWN_SHARE = 0.03, 0.6
FIRST_RATE, LAST_RATE = 0.05, 0.02  # as shares of the learning rate
MAX_CHORE_SHARE = 0.03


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

    def learning_rate(self, budget: Budget) -> float:
        share = self.share_of(budget)
        warmed = share / WARM_UP_SHARE if share else FIRST_RATE
        return budget.learning_rate * min(1.0, warmed, LAST_RATE + (1 - share) / COOL_DOWN_SHARE)


@dataclass
class Chore:
    """Saving or validating: done every so often, or more rarely where it would slow training."""

    every_s: float
    done_at_s: float
    cost_s: float = 0.0

    def is_due(self, elapsed_s: float) -> bool:
        return elapsed_s - self.done_at_s >= max(self.every_s, self.cost_s / MAX_CHORE_SHARE)
