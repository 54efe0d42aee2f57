"""Unit selection: for each half of each phone, the stretch of the bank that fits it best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....features.voice.vocoder import N_BANDS
from .bank import Bank
from .phones import KIN, PAUSE, PHONES, VOWELS, ZH, Phone

N_CANDIDATES = 16
# For a neighbour in the bank that is of the same family as ours, and for one that is not.
NEAR_COSTS = (1.0, 2.5)  # on the side that the half touches
FAR_COSTS = (0.25, 0.5)
STRENGTH_COST = 1.0
NEIGHBOUR_STRENGTH_COST = 0.3
JOIN_COSTS = (1.0, 0.2)  # between two phones, where the sound moves fast, and in the middle of one
COST_PER_DB = 0.12
ENDS_LIKE = {"aɪ": "ɪ", "ɔɪ": "ɪ", "aʊ": "ʊ", ZH + "ai": ZH + "ei", ZH + "au": ZH + "ou"}

_FAMILY = np.array([at for at, family in enumerate(KIN) for _ in family])
_END_FAMILY = _FAMILY[[PHONES.index(ENDS_LIKE.get(name, name)) for name in PHONES]]
_IS_VOWEL = np.array([name in VOWELS for name in PHONES])


@dataclass(frozen=True)
class Spell:
    """One phone as it is spoken, in rows like those of `Bank.frames`."""

    rows: np.ndarray
    middle: int


def speak(bank: Bank, phones: Sequence[Phone]) -> list[Spell]:
    """The phones of one breath, with the steps at the joins smoothed away."""
    units = choose_units(bank, phones)
    edges = [bank.edges[unit, at % 2 :][:2] for at, unit in enumerate(units)]
    halves = [bank.frames(slice(start, end)) for start, end in edges]
    for at in range(1, len(halves)):
        if edges[at - 1][1] == edges[at][0]:
            continue
        before, after = halves[at - 1][:, :N_BANDS], halves[at][:, :N_BANDS]
        if at % 2 and phones[at // 2].name in VOWELS:
            step = (after[0] - before[-1]) / 2
            before += step * np.linspace(0, 1, len(before) + 1)[1:, None]
            after -= step * np.linspace(1, 0, len(after) + 1)[:-1, None]
        else:
            step = (after[0] - before[-1]) / 3
            before[-1] += step
            after[0] -= step
    pairs = zip(halves[::2], halves[1::2], strict=True)
    return [Spell(np.concatenate(pair), len(pair[0])) for pair in pairs]


def choose_units(bank: Bank, phones: Sequence[Phone]) -> list[int]:
    """Two for each phone, by the cheapest path through the candidates."""
    padded = [Phone(PAUSE, False), *phones, Phone(PAUSE, False)]
    steps = [half for at in range(len(phones)) for half in _candidates(bank, *padded[at : at + 3])]
    total, choices = steps[0][1], []
    for at in range(1, len(steps)):
        before, (after, cost), is_middle = steps[at - 1][0], steps[at], at % 2
        ends, starts = bank.edge_cepstra[before, 2 - is_middle], bank.edge_cepstra[after, is_middle]
        gap_db = np.linalg.norm(ends[:, None] - starts, axis=2)
        is_join = before[:, None] + 1 - is_middle != after
        paths = total[:, None] + is_join * (JOIN_COSTS[is_middle] + COST_PER_DB * gap_db)
        choices.append(paths.argmin(0))
        total = paths.min(0) + cost
    picks = [total.argmin()]
    for choice in reversed(choices):
        picks.append(choice[picks[-1]])
    return [int(units[pick]) for (units, _), pick in zip(steps, reversed(picks), strict=True)]


def _candidates(
    bank: Bank, before: Phone, phone: Phone, after: Phone
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The best units for each half of `phone`, with their costs."""
    units = bank.units_of[phone.name]
    own = bank.oddness[units] + STRENGTH_COST * (bank.is_strong[units] != phone.is_strong)
    sides = []
    for ours, theirs, family in ((before, units - 1, _END_FAMILY), (after, units + 1, _FAMILY)):
        wanted, found = PHONES.index(ours.name), bank.phone[theirs]
        is_stranger = (family[found] != family[wanted]).astype(int)
        is_other = (found != wanted) * (1 + 0.5 * (_IS_VOWEL[found] != _IS_VOWEL[wanted]))
        near, far = (is_other * np.take(costs, is_stranger) for costs in (NEAR_COSTS, FAR_COSTS))
        sides.append(
            (near + NEIGHBOUR_STRENGTH_COST * (bank.is_strong[theirs] != ours.is_strong), far)
        )
    halves = []
    for cost in (own + sides[0][0] + sides[1][1], own + sides[1][0] + sides[0][1]):
        best = np.argsort(cost, kind="stable")[:N_CANDIDATES]
        halves.append((units[best], cost[best]))
    return halves
