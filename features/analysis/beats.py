"""Beats and bars: the file's own where the notes bear them out, and otherwise tracked."""

import numpy as np

from ...music.piece import DEFAULT_US_PER_QUARTER, Piece
from ..activations import sigmoid
from . import beat_network as net
from .beat_confidence import grid_confidence, tracked_confidence
from .beat_cues import ON_BEAT_S
from .beat_path import Costs, best_beats
from .beat_repeats import shared_by_repeats
from .downbeats import downbeats_of
from .onsets import Onsets, onsets_of, played_of
from .results import Beats
from .tick_grid import Lock, lock_of, seconds_of, written_beats

FEWEST_ONSETS = 4  # fewer have no pulse to track
WRITTEN_BEAT_S, QUARTER_BEAT_S = (0.12, 6.0), (0.25, 1.6)  # what can be a beat
N_BINS = 48  # in a beat
BINS_APART = np.abs(np.arange(N_BINS) - np.arange(N_BINS)[:, None])
SMOOTHING = np.maximum(1 - np.minimum(BINS_APART, N_BINS - BINS_APART) / 4, 0)
# Shares of the accents that fall on one phase of the file's beat.
LEAST_ON_DEFAULT_TEMPO = 0.4  # to believe a tempo that nobody may have set
LEAST_OF_BEST = 0.3  # of the best phase's share: above it, the file's own phase stands
MOST_ON_WRITTEN_BARS, SURE_BARS, FEWEST_BARS = 0.4, 0.8, 16  # to overrule a plain 4/4
NEAR_BEATS = 0.06


def find_beats(piece: Piece, weights: net.Weights | None = None) -> Beats:
    """From the first note to the end of the last."""
    weights, onsets = weights or net.shipped_weights(), onsets_of(played_of(piece))
    if len(onsets.time_s) < FEWEST_ONSETS:
        return _guessed(piece, onsets.time_s)
    logits = net.run(weights, "onsets", onsets.cues)
    lock = lock_of(piece, onsets.time_s)
    beats = _on_the_clock(piece, lock, weights, onsets, logits) if lock else None
    if beats is None:
        logits = shared_by_repeats(logits, onsets.cues)
        beats_s = _extended(
            best_beats(onsets.time_s, logits, Costs()), onsets.time_s[0], piece.seconds
        )
        beats = _with_bars(beats_s, weights, onsets, logits, keeps_clock=False)
    return beats._replace(time_s=np.maximum(beats.time_s, 0))


def divides_in_three(onset_s: np.ndarray, beats_s: np.ndarray) -> bool:
    """Whether onsets fall on thirds of a beat rather than on halves."""
    from_half = np.abs(np.interp(onset_s, beats_s, np.arange(len(beats_s))) % 1 - 0.5)
    n_thirds, n_halves = ((np.abs(from_half - away) < NEAR_BEATS).sum() for away in (1 / 6, 0))
    return bool(n_thirds > 2 * n_halves + len(onset_s) / 20)


def _guessed(piece: Piece, onset_s: np.ndarray) -> Beats:
    first_s = onset_s[0] if len(onset_s) else 0.0
    period_s = np.clip(piece.tempos.us_per_quarter[0] / 1e6, *QUARTER_BEAT_S)
    beats_s = np.arange(first_s, max(piece.seconds, first_s + 1e-3), period_s)
    is_downbeat = np.arange(len(beats_s)) % max(piece.meters.numerator[0], 2) == 0
    ones = np.ones(len(beats_s))
    return Beats(beats_s, is_downbeat, 0.2 * ones, 0.4 * ones, "tracked")


def _on_the_clock(
    piece: Piece, lock: Lock, weights: net.Weights, onsets: Onsets, logits: np.ndarray
) -> Beats | None:
    """For notes that keep the file's tempo, which says nothing yet of its phase or its bars."""
    beats_q, is_downbeat, is_compound = written_beats(lock.grid)
    pulses = sigmoid(logits[:, net.IS_BEAT]) + 1e-6
    accents = pulses + 2 * sigmoid(logits[:, net.IS_DOWNBEAT])
    has_bars = is_downbeat.mean() < 0.75 or len(beats_q) == 1
    is_plain = set(lock.grid.timeline.meters) == {(4, 4)}  # as in a file that names no meter

    if is_plain or not has_bars or not lock.is_in_phase:
        bins = np.rint(lock.onset_q * N_BINS).astype(int) % N_BINS
        pulse_shares, shares = (
            SMOOTHING @ np.bincount(bins, each / each.sum(), N_BINS) for each in (pulses, accents)
        )
        is_default = bool((piece.tempos.us_per_quarter == DEFAULT_US_PER_QUARTER).all())
        if is_default and pulse_shares.max() < LEAST_ON_DEFAULT_TEMPO:
            return None
        if not (has_bars and lock.is_in_phase and shares[0] > LEAST_OF_BEST * shares.max()):
            beats_s = _quarters_at(int(shares.argmax()) / N_BINS, piece, lock, accents)
            beats_s = beats_s[_covering(beats_s, onsets.time_s[0], piece.seconds)]
            if is_compound or not _is_paced(beats_s, QUARTER_BEAT_S):
                return None
            return _with_bars(beats_s, weights, onsets, logits, keeps_clock=True)

    beats_s = seconds_of(lock.grid, beats_q)
    covering = _covering(beats_s, onsets.time_s[0], piece.seconds)
    beats_s, is_downbeat = beats_s[covering], is_downbeat[covering]
    if not _is_paced(beats_s, WRITTEN_BEAT_S):
        return None
    if is_plain:
        found = _with_bars(beats_s, weights, onsets, logits, keeps_clock=True)
        if _overrules(found, is_downbeat):
            return found
    confidences = grid_confidence(onsets.time_s, logits, beats_s, is_downbeat)
    return Beats(beats_s, is_downbeat, *confidences, "grid", is_compound)


def _quarters_at(phase_q: float, piece: Piece, lock: Lock, accents: np.ndarray) -> np.ndarray:
    """The times of quarter notes through the accents that lie near that phase."""
    apart_q = (lock.onset_q - phase_q + 0.5) % 1 - 0.5
    phase_q += np.average(apart_q, weights=accents * (np.abs(apart_q) < NEAR_BEATS) + 1e-12)
    return seconds_of(lock.grid, np.arange(-1, lock.grid.timeline.end_q + 1) + phase_q)


def _overrules(found: Beats, is_written: np.ndarray) -> bool:
    """Half a bar's difference is left alone: there the file is right more often than we are."""
    place = (np.arange(len(is_written)) - is_written.argmax())[found.is_downbeat] % 4
    shares = np.bincount(place, minlength=4) / max(len(place), 1)
    is_sure = len(place) >= FEWEST_BARS and found.downbeat_confidence.mean() > SURE_BARS
    return bool(is_sure and max(shares[0], shares[2]) < MOST_ON_WRITTEN_BARS)


def _with_bars(
    beats_s: np.ndarray, weights: net.Weights, onsets: Onsets, logits: np.ndarray, keeps_clock: bool
) -> Beats:
    is_downbeat, chance = downbeats_of(weights, onsets, logits, beats_s)
    confidences = tracked_confidence(
        onsets.time_s, logits, beats_s, is_downbeat, chance, keeps_clock
    )
    is_compound = divides_in_three(onsets.time_s, beats_s)
    return Beats(beats_s, is_downbeat, *confidences, "tracked", is_compound)


def _is_paced(beats_s: np.ndarray, limits_s: tuple[float, float]) -> bool:
    lengths_s = np.diff(beats_s)
    return len(beats_s) > 1 and limits_s[0] < lengths_s.mean() < limits_s[1] and lengths_s.min() > 0


def _covering(beats_s: np.ndarray, first_s: float, end_s: float) -> slice:
    """From the beat that holds the first note, unless that lies before the file begins."""
    start = max(np.searchsorted(beats_s, first_s + ON_BEAT_S) - 1, np.searchsorted(beats_s, -0.02))
    return slice(start, max(np.searchsorted(beats_s, end_s - 0.02), start + 1))


def _extended(beats_s: np.ndarray, first_s: float, end_s: float) -> np.ndarray:
    """At the tempo of each end."""
    lengths_s = np.diff(beats_s) if len(beats_s) > 1 else np.array([0.5])
    early_s, late_s = (
        max(part.mean(), QUARTER_BEAT_S[0]) for part in (lengths_s[:2], lengths_s[-2:])
    )
    before_s = np.arange(beats_s[0] - early_s, first_s - early_s, -early_s)[::-1]
    after_s = np.arange(beats_s[-1] + late_s, end_s, late_s)
    beats_s = np.concatenate((before_s, beats_s, after_s))
    return beats_s[_covering(beats_s, first_s, np.inf)]
