"""A window's conditions as the network reads them: a column for each latent frame."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from .conditions import BEAT_SPREAD_S, FRAME_S, N_FRAMES, STRUCTURE, WINDOW_S

Window = Mapping[str, np.ndarray]  # the members of a sample
N_CQT_BINS = 128
SUBDIVISIONS, ONSET_SPREAD_S = (1, 2, 3, 4), 0.035
USUAL_BEAT_S, USUAL_BEATS_PER_BAR = 0.6, 4


def frames_of(window: Window, names: Iterable[str], first: int, n: int) -> dict[str, np.ndarray]:
    """(channels, n) for each name. The reference is not among them: it is made of latents."""
    frames = np.arange(first, first + n)
    return {
        name: (READERS[name](window, frames) * window["mask"][frames]).astype(np.float32)
        for name in names
        if name != "reference"
    }


def n_channels(name: str, n_latents: int) -> int:
    fixed = {"rhythm": 24, "pitch": 8, "structure": len(STRUCTURE), "chords": 12, "cqt": N_CQT_BINS}
    return (fixed | {"vocal": n_latents, "reference": n_latents + 1})[name]


def _folded(curves: np.ndarray, frames: np.ndarray, n_steps: int) -> np.ndarray:
    """Several steps of each curve in a frame, as channels, so that no timing is lost."""
    places = (frames + (np.arange(n_steps)[:, None] + 0.5) / n_steps) / N_FRAMES
    own = (np.arange(curves.shape[1]) + 0.5) / curves.shape[1]
    return np.concatenate([np.interp(places, own, curve) for curve in curves])


def _rhythm(window: Window, frames: np.ndarray) -> np.ndarray:
    """The bells, and what lies between them: the place in the beat and the bar, and the tempo."""
    bells, times_s = window["rhythm"].astype(float), (frames + 0.5) * FRAME_S
    beats, beat_s = _counted(_peaks_s(bells[0]), times_s, USUAL_BEAT_S)
    bars, bar_s = _counted(_peaks_s(bells[1]), times_s, USUAL_BEATS_PER_BAR * np.median(beat_s))
    angles = 2 * np.pi * np.array([beats, 2 * beats, 4 * beats, bars, 2 * bars])
    away = np.array([((n * beats + 0.5) % 1 - 0.5) / n for n in SUBDIVISIONS])
    away *= beat_s / ONSET_SPREAD_S
    onsets = 2 * np.exp(-0.5 * away**2)
    paces = [2 * np.log(beat_s / USUAL_BEAT_S), (bar_s / beat_s - USUAL_BEATS_PER_BAR).clip(-3, 3)]
    waves = [np.sin(angles), np.cos(angles), onsets, away * onsets, paces]
    return np.concatenate([_folded(bells, frames, 2), *waves])


def _peaks_s(bells: np.ndarray) -> np.ndarray:
    """A bell's height beside its top says exactly how far away its centre is."""
    edged = np.pad(bells, 1)
    tops = np.flatnonzero((bells > 0.5) & (bells > edged[:-2]) & (bells >= edged[2:]))
    sides = np.where(edged[tops + 2] > 0, 1, -1)
    away_s = BEAT_SPREAD_S * np.sqrt(-2 * np.log(edged[tops + 1 + sides].clip(1e-3, 1)))
    return (tops + sides + 0.5) * WINDOW_S / len(bells) - sides * away_s


def _counted(
    events_s: np.ndarray, times_s: np.ndarray, usual_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """How many events have passed, and the time between them. The outer gaps go on alike."""
    if len(events_s) < 2:
        events_s = np.array([0, usual_s]) + events_s.sum()
    last = (np.searchsorted(events_s, times_s) - 1).clip(0, len(events_s) - 2)
    gaps_s = np.diff(events_s)[last].clip(FRAME_S)
    return last + (times_s - events_s[last]) / gaps_s, gaps_s


def _cqt(window: Window, frames: np.ndarray) -> np.ndarray:
    bins = window["cqt"].reshape(4, N_FRAMES, -1)[:, frames]
    return (bins == np.arange(1, N_CQT_BINS + 1)[:, None, None, None]).sum(axis=1).mean(axis=2)


READERS: dict[str, Callable[[Window, np.ndarray], np.ndarray]] = {
    "rhythm": _rhythm,
    "pitch": lambda window, frames: _folded(window["pitch"], frames, 4),
    "structure": lambda window, frames: np.eye(len(STRUCTURE) + 1)[1:, window["structure"][frames]],
    "chords": lambda window, frames: window["chroma"][:, frames],
    "cqt": _cqt,
    "vocal": lambda window, frames: window["vocal"][:, frames],
}
