"""Following a passage note by note through another piece, while the tempo bends."""

import numpy as np

from ...support.jit import kernel
from .figures import PITCH_BITS, PITCH_MASK, TICK_S

# A Kalman filter tracks the source's time, and its pace, against the query's.
JITTER_S = 0.022  # of one note
RUBATO = 0.10  # of a gap between notes, as a share of it
PACE_DRIFT = 0.04  # in a second
PACE_DOUBT = 0.08  # at the start
GATE, WIDEST_S = 3.0, 0.6  # a note is looked for this many deviations away, and no further
# A matched note scores 1, less a cost for its timing and one if it passes over notes of the source.
LATE_COST, EXTRA_COST, MISSING_COST = 0.06, 1.0, 0.35
GIVE_UP = 12.0  # below the best score so far


@kernel
def extend(
    query: np.ndarray,
    source: np.ndarray,
    i: int,
    j: int,
    pace: float,
    way: int,
    missing_cost: float,
    partners: np.ndarray,
) -> tuple[int, float]:
    """From strike `i` of the query, taken for the source's `j`, forwards (`way` 1) or back (-1).

    Writes the partner of each strike, or -1. Gives the strike where the score was best, and that.
    """
    shift = (query[i] & PITCH_MASK) - (source[j] & PITCH_MASK)
    query_s, source_s = (query[i] >> PITCH_BITS) * TICK_S, (source[j] >> PITCH_BITS) * TICK_S
    pace, noise = pace * way, JITTER_S**2 * (1 + pace * pace) / 2
    time_var, both_var, pace_var = noise, 0.0, (PACE_DOUBT * pace) ** 2
    score, best, best_i, furthest, near = 0.0, 0.0, i, j, j
    partners[i] = j
    while 0 <= i + way < len(query) and score > best - GIVE_UP:
        i += way
        gap_s = abs((query[i] >> PITCH_BITS) * TICK_S - query_s)
        query_s, source_s = query_s + way * gap_s, source_s + pace * gap_s
        time_var += gap_s * (2 * both_var + gap_s * (pace_var + (RUBATO * pace) ** 2))
        both_var += gap_s * pace_var
        pace_var += gap_s * (PACE_DRIFT * pace) ** 2
        spread = time_var + noise
        error_s = reach_s = min(GATE * spread**0.5, WIDEST_S)
        earliest, latest = (source_s - reach_s) / TICK_S, (source_s + reach_s) / TICK_S
        while near > 0 and source[near - 1] >> PITCH_BITS >= earliest:
            near -= 1
        while near < len(source) and source[near] >> PITCH_BITS < earliest:
            near += 1
        partner, k = -1, near
        while k < len(source) and source[k] >> PITCH_BITS <= latest:
            if (query[i] & PITCH_MASK) - (source[k] & PITCH_MASK) == shift:
                off_s = (source[k] >> PITCH_BITS) * TICK_S - source_s
                if abs(off_s) <= abs(error_s):
                    partner, error_s = k, off_s
            k += 1
        partners[i] = partner
        if partner < 0:
            score -= EXTRA_COST
            continue
        source_s += error_s * time_var / spread
        pace += error_s * both_var / spread
        pace_var -= both_var * both_var / spread
        time_var, both_var = time_var * noise / spread, both_var * noise / spread
        passed = max(0, (partner - furthest) * way)
        furthest += passed * way
        score += 1 - LATE_COST * error_s**2 / spread - missing_cost * min(passed - 1, 1)
        if score > best:
            best, best_i = score, i
    return best_i, best
