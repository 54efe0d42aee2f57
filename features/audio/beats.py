"""Beats and downbeats from audio."""

from dataclasses import dataclass

import numpy as np

from ...support.jit import kernel
from .spectra import FRAMES_PER_S, spectra_of

SLOWEST_BPM, FASTEST_BPM = 48, 230
PERIODS = np.arange(60 * FRAMES_PER_S // FASTEST_BPM, 60 * FRAMES_PER_S // SLOWEST_BPM + 2)


@dataclass(frozen=True)
class Beats:
    times_s: np.ndarray
    is_downbeat: np.ndarray
    confidence: float  # from 0 to 1


def track_beats(audio: np.ndarray, rate: int) -> Beats:
    spectra = spectra_of(audio, rate)
    logs = np.log1p(100 * spectra.bands)
    flux = np.maximum(np.diff(logs, axis=0, prepend=0), 0).sum(axis=1)
    flux = np.convolve(flux, [0.5, 1, 0.5])[1:-1].astype(float)
    scores = (flux - flux.mean()) / (flux.std() + 1e-9) - 0.7
    prior = -(np.log2(PERIODS / 28) ** 2)
    change = 30 * np.abs(np.log(PERIODS[:, None] / PERIODS))
    frames = _best_beats(scores, PERIODS, prior, change)
    frames = frames[spectra.level[np.minimum(frames + 1, len(flux) - 1)] > 0.01]
    return Beats(frames / FRAMES_PER_S, np.arange(len(frames)) % 4 == 0, float(len(frames) > 0))


@kernel
def _best_beats(
    scores: np.ndarray, periods: np.ndarray, period_scores: np.ndarray, change_costs: np.ndarray
) -> np.ndarray:
    """Dynamic programming over (the frame of a beat, the period that led to it)."""
    n_frames, n_periods = len(scores), len(periods)
    totals = np.empty((n_frames, n_periods))
    came_from = np.full((n_frames, n_periods), -1, np.int8)
    end_total, end_frame, end_period = -np.inf, 0, 0
    for frame in range(n_frames):
        for now in range(n_periods):
            last = frame - periods[now]
            best = 0.0 if last < 0 else -np.inf
            for before in range(n_periods if last >= 0 else 0):
                total = totals[last, before] - change_costs[now, before]
                if total > best:
                    best, came_from[frame, now] = total, before
            totals[frame, now] = best + scores[frame] + period_scores[now]
            if frame + periods[now] >= n_frames and totals[frame, now] > end_total:
                end_total, end_frame, end_period = totals[frame, now], frame, now
    frames = []
    while end_frame >= 0:
        frames.append(end_frame)
        end_frame, end_period = end_frame - periods[end_period], came_from[end_frame, end_period]
    return np.array(frames[::-1])
