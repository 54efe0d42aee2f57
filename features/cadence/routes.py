"""What each step may attend to. A tile of steps from one bar shares a list of a fixed length, so the
cost of attention grows with the number of steps alone. A list depends only on earlier steps.
"""

import numpy as np

from ...models.sizes import N_EVENTS, N_PLANNED, N_SPANS, PLANNED, ROUTE_SIZE, STARTS, STOPS, TILE
from ...support.jit import kernel, lean
from .cues import PHASE, STEP_BAR, pointed_bar
from .schedule import PHRASE_BAR

N_LOCAL, N_POINTED, LAGS = 64, 24, (2, 4, 8)
N_LAGGED = (N_EVENTS - N_LOCAL - N_POINTED) // len(LAGS)
N_RECENT_BARS = 12  # have a summary each; older ones share summaries of doubling length
BARS_AHEAD = N_PLANNED - 3
LEAD_PHASE = 1 / 16  # retrieval starts this much of a bar before the tile's own place


@lean
def starts_tile(places: np.ndarray, first_steps: np.ndarray, step: int) -> bool:
    """To be asked of each step in turn, which fills in the first step of each bar."""
    bar = places[step, STEP_BAR]
    for begun in range(places[step - 1, STEP_BAR] + 1 if step else 0, bar + 1):
        first_steps[begun] = step
    return (step - first_steps[bar]) % TILE == 0


@lean
def fill_route(
    route: np.ndarray,
    values: np.ndarray,
    places: np.ndarray,
    positions: np.ndarray,
    first_steps: np.ndarray,
    first: int,
    has_retrieval: bool,
) -> None:
    """For the tile that starts at step `first`."""
    route[:] = -1
    bar = places[first, STEP_BAR]
    pointed = pointed_bar(values, bar)
    for i in range(N_LOCAL):
        route[i] = max(first + TILE - N_LOCAL + i, -1)
    for i in range(N_PLANNED - 1):
        route[PLANNED + i] = bar - 1 + i if bar - 1 + i < len(values) else -1
    route[ROUTE_SIZE - 1] = max(pointed, -1)
    if not has_retrieval:
        return

    at = N_LOCAL
    for i in range(1 + len(LAGS)):
        source, n = (bar - LAGS[i - 1], N_LAGGED) if i else (pointed, N_POINTED)
        if source >= 0:
            step, stop = first_steps[source], first_steps[source + 1]
            while step < stop and positions[step, PHASE] < positions[first, PHASE] - LEAD_PHASE:
                step += 1
            for j in range(min(n, first - step)):
                route[at + j] = step + j
        at += n

    phrase_start = max(bar + 1 - max(values[bar, PHRASE_BAR], 1), 0)
    route[STARTS], route[STOPS] = first_steps[bar], first
    route[STARTS + 1], route[STOPS + 1] = first_steps[phrase_start], first
    stop = bar
    for i in range(2, N_SPANS):
        n_bars = 1 << max(i - N_RECENT_BARS, 0) if i > N_RECENT_BARS + 1 else 1
        start = max(stop - n_bars, 0) if i < N_SPANS - 1 else 0
        route[STARTS + i], route[STOPS + i], stop = first_steps[start], first_steps[stop], start


@kernel
def routes_of(
    values: np.ndarray, places: np.ndarray, positions: np.ndarray, has_retrieval: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's first step, and its route."""
    first_steps, firsts, n = np.zeros(len(values), np.int64), np.empty(len(places), np.int64), 0
    for step in range(len(places)):
        if starts_tile(places, first_steps, step):
            firsts[n], n = step, n + 1
    routes = np.empty((n, ROUTE_SIZE), np.int64)
    for i in range(n):
        fill_route(routes[i], values, places, positions, first_steps, firsts[i], has_retrieval)
    return firsts[:n], routes


def bar_route(first: int) -> np.ndarray:
    """The planner's: its tile of bars and those before."""
    route = np.full(ROUTE_SIZE, -1)
    route[:N_EVENTS] = np.arange(first + TILE - N_EVENTS, first + TILE).clip(min=-1)
    return route
