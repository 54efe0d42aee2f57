"""Bars, beats and tempo. Positions are in quarter notes (`_q`) from the first bar line."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

Meter = tuple[int, int]  # as written: (6, 8)
DEFAULT_QUARTERS_PER_MINUTE = 120.0
SLOWEST_LONG_BEAT_PER_MINUTE = 80  # below it, players count cut time in quarters
FASTEST_BEAT_PER_MINUTE = 200  # above it, they count eighths in larger groups
EPSILON_Q = 1e-3  # positions this close are the same


@dataclass(frozen=True)
class Timeline:
    """Every bar is whole: a pickup lies at the end of a bar, and a short bar has its own meter."""

    meters: tuple[Meter, ...]  # one for each bar
    # (start_q, quarter notes per minute); the first starts at 0
    tempos: tuple[tuple[float, float], ...] = ((0.0, DEFAULT_QUARTERS_PER_MINUTE),)

    @property
    def n_bars(self) -> int:
        return len(self.meters)

    @cached_property
    def bar_starts_q(self) -> np.ndarray:
        """One more than there are bars: the last is the end."""
        return np.append(0.0, np.cumsum([bar_length_q(meter) for meter in self.meters]))

    @property
    def end_q(self) -> float:
        return float(self.bar_starts_q[-1])

    @property
    def end_s(self) -> float:
        return float(self.seconds(self.end_q))

    @cached_property
    def quarters_per_minute(self) -> float:
        """The tempo that holds for most of the time."""
        at = np.searchsorted(self._tempo_map[0], self.bar_starts_q[:-1] + 0.5, "right") - 1
        return float(np.median(60 / self._tempo_map[2][at]))

    def bar_at(self, position_q: Any) -> Any:
        """Counted from 0, for a position or an array of them."""
        after = np.searchsorted(self.bar_starts_q, np.add(position_q, EPSILON_Q), "right")
        return np.clip(after - 1, 0, self.n_bars - 1)

    def seconds(self, position_q: Any) -> Any:
        starts_q, starts_s, s_per_quarter = self._tempo_map
        at = np.maximum(np.searchsorted(starts_q, position_q, "right") - 1, 0)
        return starts_s[at] + (position_q - starts_q[at]) * s_per_quarter[at]

    def quarters(self, time_s: Any) -> Any:
        starts_q, starts_s, s_per_quarter = self._tempo_map
        at = np.maximum(np.searchsorted(starts_s, time_s, "right") - 1, 0)
        return starts_q[at] + (time_s - starts_s[at]) / s_per_quarter[at]

    def beat_lengths_q(self, meter: Meter) -> list[float]:
        """The beats of one bar as players count them: 6/8 has two, and a quick 7/8 is 2+2+3."""
        count, unit_q = meter[0], 4 / meter[1]
        per_minute = self.quarters_per_minute / unit_q
        if unit_q > 1 and per_minute < SLOWEST_LONG_BEAT_PER_MINUTE:
            return [1.0] * round(count * unit_q)
        is_quick = unit_q < 1 and per_minute > FASTEST_BEAT_PER_MINUTE
        if unit_q < 1 and count % 3 == 0 and (count > 3 or is_quick):
            return [3 * unit_q] * (count // 3)
        if is_quick and count > 1:
            return [2 * unit_q] * (count // 2 - 1) + [(2 + count % 2) * unit_q]
        return [unit_q] * count

    @cached_property
    def beats_q(self) -> np.ndarray:
        """The start of every beat, downbeats included."""
        lengths = {meter: self.beat_lengths_q(meter) for meter in set(self.meters)}
        return np.cumsum([0.0, *(q for meter in self.meters for q in lengths[meter])])[:-1]

    @cached_property
    def _tempo_map(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        starts_q, per_minute = np.array(self.tempos, float).T
        s_per_quarter = 60 / per_minute
        return (
            starts_q,
            np.append(0, np.cumsum(np.diff(starts_q) * s_per_quarter[:-1])),
            s_per_quarter,
        )


def bar_length_q(meter: Meter) -> float:
    return 4 * meter[0] / meter[1]


def meter_of(length_q: float, denominator: int = 4) -> Meter:
    """For a bar of that length, counted in `denominator`ths or in as little less as it takes."""
    while denominator < 64 and (length_q * denominator / 4) % 1:
        denominator *= 2
    return max(1, round(length_q * denominator / 4)), denominator
