"""A timeline that follows beats given in seconds."""

from itertools import groupby

import numpy as np

from .timeline import Timeline


def timeline_of_beats(
    times_s: np.ndarray, is_downbeat: np.ndarray, seconds: float, is_compound: bool = False
) -> tuple[Timeline, float]:
    """Whole bars that cover 0 to `seconds`, and the position of time 0.

    It takes two beats at least. Before the first and after the last, the pulse goes on. A beat is a
    quarter note, or a dotted one.
    """
    periods_s, downbeats = np.diff(times_s), np.flatnonzero(is_downbeat).tolist() or [0]
    counts = np.diff(downbeats).tolist()
    usual = max(counts, key=counts.count, default=4)
    first, last = (
        -times_s[0] / periods_s[0],
        len(periods_s) + (seconds - times_s[-1]) / periods_s[-1],
    )
    n_before = int(np.ceil((downbeats[0] - first) / usual - 1e-6))
    n_after = max(1, int(np.ceil((last - downbeats[-1]) / usual - 1e-6)))
    bars, start = [usual] * n_before + counts + [usual] * n_after, downbeats[0] - n_before * usual
    lengths_s = periods_s[np.clip(start + np.arange(sum(bars)), 0, len(periods_s) - 1)]
    beat_q = 1.5 if is_compound else 1.0
    tempos = enumerate((60 * beat_q / lengths_s).round(6).tolist())
    changes = (next(run) for _, run in groupby(tempos, lambda tempo: tempo[1]))
    meters = tuple((3 * count, 8) if is_compound else (count, 4) for count in bars)
    timeline = Timeline(meters, tuple((beat * beat_q, tempo) for beat, tempo in changes))
    return timeline, max(float(first - start), 0.0) * beat_q
