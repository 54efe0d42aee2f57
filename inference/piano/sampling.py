"""Drawing one value from logits."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...support.errors import NotelakeError
from ...support.jit import inlined, lean


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.9
    top_p: float = 0.9
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.temperature < math.inf:
            raise NotelakeError("--temperature must be 0 or more.")
        if not 0 < self.top_p <= 1:
            raise NotelakeError("--top-p must be above 0, and at most 1.")
        if self.seed < 0:
            raise NotelakeError("--seed must be 0 or more.")


class Dice(NamedTuple):
    temperature: float
    top_p: float
    state: np.ndarray


def dice_of(sampling: Sampling, stream: int) -> Dice:
    """Each stream is independent, so a plan that is given again leaves the notes as they were."""
    state = np.random.SeedSequence([sampling.seed, stream]).generate_state(1, np.uint64)
    return Dice(float(sampling.temperature), float(sampling.top_p), state)


@inlined
def _uniform(state: np.ndarray) -> float:
    """The top bits of Knuth's linear congruential generator. A kernel that cannot allocate has no other."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (state[0] >> np.uint64(11)) / 2.0**53


@lean
def draw(logits: np.ndarray, dice: Dice) -> int:
    """Values of -inf are never drawn. The logits are used up."""
    best = 0
    for value in range(len(logits)):
        best = value if logits[value] > logits[best] else best
    if dice.temperature == 0:
        return best
    odds, highest, summed = logits, logits[best], 0.0
    for value in range(len(logits)):
        odds[value] = math.exp((logits[value] - highest) / dice.temperature)
        summed += odds[value]
    while True:  # drawing again until the value lies in the nucleus spares sorting
        left, drawn, likelier = _uniform(dice.state) * summed, best, 0.0
        for value in range(len(odds)):
            left -= odds[value]
            if left < 0:
                drawn = value
                break
        for value in range(len(odds)):
            likelier += odds[value] * (odds[value] > odds[drawn])
        if not likelier >= dice.top_p * summed:
            return drawn
