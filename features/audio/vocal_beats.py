"""Beats and downbeats of unaccompanied singing.

The notes are laid on a grid at every tempo, and a network says where each grid would have its beats.
The likeliest tempos then give a pulse each that is steady as a click, and some that follow the
singer. The network hears the notes again on each of these, and the best wins.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import expit

from ...support.errors import NotelakeError
from ..paths import best_path
from .beats import Beats
from .pitch import track_pitch
from .spectra import spectra_of
from .vocal_network import (
    BINS_PER_BEAT,
    BINS_PER_STEP,
    KNOWN_BPM,
    RHYTHM,
    STEPS_PER_BEAT,
    rhythm_inputs,
)
from .vocal_notes import Voice, voice_in
from .vocal_pulses import FRAMES_PER_S, Freedom, TempoMap, following_pulse, steady_pulse

FEWEST_NOTES = 4
BPM_LIMITS = (30, 300)
TEMPO_STEP = 0.025  # between grids, as a natural logarithm
HINT_RANGE = 0.15  # how far a singer may stray from a tempo that was given
N_TEMPOS_TRIED = 3
VOWEL_LEAD_S = 0.012  # singers open the vowel a little before the beat
PHRASE_GAP_S = 0.7  # from one note's start to the next
MARGIN_BEATS = 4  # of silence that the network hears on either side
REACH_S = 0.5  # further from any note's start, there is no evidence for or against a beat

# Scores are log odds for each second of singing.
SCORE_LIMITS = (-5.0, 3.0)
USUAL_BPM, UNUSUAL_TEMPO_COST = 120, 0.2  # an octave away, beside what the network has learned
ON_BEAT_SHARE = 0.6
CLICK_BONUS = 0.3  # for exactly the tempo that was given
# Against a steady pulse: for a singer who drifts, and one who cuts rests short.
FREEDOM_COSTS = {
    Freedom(0.007, np.inf, 10.0): 0.5,
    Freedom(0.012, 4.0, 1.0): 0.6,
}
DOWNBEAT_WEIGHT, ODD_BAR_COST = 0.5, 6.0


class _Candidate(NamedTuple):
    score: float
    beats_s: np.ndarray
    logits: np.ndarray  # for each beat, the network's three


def track_vocal_beats(audio: np.ndarray, rate: int, bpm: float | None = None) -> Beats:
    """From the take's start to its end, or none if it has hardly a note. `bpm` may be rough."""
    return beats_of(voice_in(spectra_of(audio, rate), track_pitch(audio, rate)), bpm)


def beats_of(voice: Voice, bpm: float | None = None) -> Beats:
    if bpm is not None and not BPM_LIMITS[0] <= bpm <= BPM_LIMITS[1]:
        raise NotelakeError(f"The tempo must be {BPM_LIMITS[0]} to {BPM_LIMITS[1]} bpm, not {bpm}.")
    if len(voice.clarity) < FEWEST_NOTES:
        return Beats(np.zeros(0), np.zeros(0, bool), 0.0)
    notes = np.column_stack([*voice.notes, voice.clarity])
    origin_s = notes[0, 0] - 1  # so that the silence before the singing changes nothing
    notes[:, :2] -= origin_s - VOWEL_LEAD_S
    evidence = _evidence(notes)
    tempo_map = _tempo_map(notes, evidence, bpm)

    candidates = _candidates(tempo_map, notes, evidence, bpm)
    _, beats_s, logits = max(candidates, key=lambda candidate: candidate.score)
    weights = evidence[_frames(beats_s, evidence)] + 1e-6
    place, count = _places_in_bars(logits, weights)
    times_s, is_downbeat = _over_whole_take(beats_s + origin_s, place, count, voice.seconds)
    return Beats(times_s, is_downbeat, float(np.average(expit(logits[:, 0]), weights=weights)))


def _evidence(notes: np.ndarray) -> np.ndarray:
    """For each frame, how much a beat there has to say, from 0 to 1."""
    times_s = np.arange(0, notes[-1, 0] + 1.5, 1 / FRAMES_PER_S)
    nearest = np.rint(np.interp(times_s, notes[:, 0], np.arange(len(notes)))).astype(int)
    return np.clip(2 - np.abs(times_s - notes[nearest, 0]) / REACH_S, 0, 1)


def _frames(times_s: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    return np.rint(times_s * FRAMES_PER_S).astype(int).clip(0, len(evidence) - 1)


def _logits_on(grid_s: np.ndarray, notes: np.ndarray) -> np.ndarray:
    """For each bin of a grid of beats, which must reach past the notes on both sides."""
    counted = notes.copy()
    counted[:, :2] = np.interp(notes[:, :2], grid_s, np.arange(len(grid_s)))
    inputs = rhythm_inputs(counted, len(grid_s) * STEPS_PER_BEAT, float(np.diff(grid_s).mean()))
    return RHYTHM(inputs).reshape(len(grid_s) * BINS_PER_BEAT, -1)


def _scores(logits: np.ndarray) -> np.ndarray:
    """Bounded either way, so that no one phrase decides."""
    low, high = SCORE_LIMITS
    return np.logaddexp(logits, low) - np.logaddexp(logits - high, 0)


def _tempo_map(notes: np.ndarray, evidence: np.ndarray, bpm: float | None) -> TempoMap:
    slowest, fastest = np.log(bpm) + HINT_RANGE * np.array([-1, 1]) if bpm else np.log(KNOWN_BPM)
    periods_s = 60 / np.exp(np.arange(fastest, slowest - 1e-6, -TEMPO_STEP))
    times_s = np.arange(len(evidence)) / FRAMES_PER_S
    scores = np.empty((len(periods_s), len(evidence)), np.float32)
    for row, period_s in zip(scores, periods_s, strict=True):
        grid_s = period_s * np.arange(-MARGIN_BEATS, times_s[-1] / period_s + MARGIN_BEATS)
        by_bin = _scores(_logits_on(grid_s, notes)[:, 0])
        bins = (times_s - grid_s[0]) / period_s * BINS_PER_BEAT
        row[:] = np.interp(bins, np.arange(len(by_bin)), by_bin) * evidence
    return TempoMap(periods_s, scores)


def _tempo_cost(period_s: np.ndarray) -> np.ndarray:
    return UNUSUAL_TEMPO_COST * np.log2(period_s * USUAL_BPM / 60) ** 2


def _likely_periods_s(tempo_map: TempoMap) -> list[float]:
    periods_s, scores = tempo_map
    best = [
        maximum_filter1d(row, round(period_s * FRAMES_PER_S)).mean()
        for row, period_s in zip(scores, periods_s, strict=True)
    ]
    salience = np.array(best) - _tempo_cost(periods_s)
    peaks = np.flatnonzero(salience == maximum_filter1d(salience, 5))
    return periods_s[peaks[np.argsort(-salience[peaks])[:N_TEMPOS_TRIED]]].tolist()


def _candidates(
    tempo_map: TempoMap, notes: np.ndarray, evidence: np.ndarray, bpm: float | None
) -> Iterator[_Candidate]:
    sung_s, times_s = evidence.sum() / FRAMES_PER_S, np.arange(len(evidence)) / FRAMES_PER_S
    following = np.searchsorted(notes[1:-1, 0], times_s) + 1
    is_between = np.diff(notes[:, 0])[following - 1] > PHRASE_GAP_S
    is_between &= notes[following, 0] - times_s > PHRASE_GAP_S / 3
    for period_s in [60 / bpm] if bpm else _likely_periods_s(tempo_map):
        pulses = [(steady_pulse(tempo_map, period_s), 0.0)]
        if bpm:
            pulses.append((steady_pulse(tempo_map, period_s, is_exact=True), -CLICK_BONUS))
        for freedom, cost in FREEDOM_COSTS.items():
            pulses.append((following_pulse(tempo_map, period_s, freedom, is_between), cost))
        for beats_s, cost in pulses:
            cost += _tempo_cost(np.diff(beats_s).mean()) * (bpm is None)
            heard = _heard_on(beats_s, notes, evidence)
            yield heard._replace(score=heard.score - cost * sung_s)


def _heard_on(beats_s: np.ndarray, notes: np.ndarray, evidence: np.ndarray) -> _Candidate:
    """Syncopation tempts a pulse off the beat, so it is also judged by its sixteenths, of which any
    may be the beat."""
    grid_s = _extended(beats_s, MARGIN_BEATS, MARGIN_BEATS)
    logits = _logits_on(grid_s, notes).reshape(len(grid_s), BINS_PER_BEAT, -1)
    logits = logits[MARGIN_BEATS:-MARGIN_BEATS, ::BINS_PER_STEP]
    scores = ON_BEAT_SHARE * _scores(logits[:, 0, 0])
    scores += (1 - ON_BEAT_SHARE) * _scores(np.logaddexp.reduce(logits[..., 0], axis=1))
    by_frame = np.interp(np.arange(len(evidence)) / FRAMES_PER_S, beats_s, scores)
    return _Candidate(float(by_frame @ evidence) / FRAMES_PER_S, beats_s, logits[:, 0])


def _extended(beats_s: np.ndarray, n_before: int, n_after: int) -> np.ndarray:
    """At the tempo of the nearest bar."""
    periods_s = np.diff(beats_s)
    before_s = beats_s[0] - periods_s[:4].mean() * np.arange(n_before, 0, -1)
    after_s = beats_s[-1] + periods_s[-4:].mean() * np.arange(1, n_after + 1)
    return np.concatenate([before_s, beats_s, after_s])


def _places_in_bars(logits: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """Each beat's place in its bar, and the beats in a bar. One is cut short only at a cost."""
    count = 3 if logits[:, 2] @ weights > 0 else 4
    moves = np.where(np.eye(count, k=1), 0.0, -np.inf)
    moves[1:, 0] = [-ODD_BAR_COST] * (count - 2) + [0]
    odds = (logits[:, 1] + np.log(count - 1)) * weights * DOWNBEAT_WEIGHT
    return best_path(np.outer(odds, np.arange(count) == 0), moves), count


def _over_whole_take(
    beats_s: np.ndarray, place: np.ndarray, count: int, seconds: float
) -> tuple[np.ndarray, np.ndarray]:
    n = int(seconds / np.diff(beats_s).min()) + 1
    before, after = place[0] - np.arange(n, 0, -1), place[-1] + np.arange(1, n + 1)
    times_s, places = _extended(beats_s, n, n), np.concatenate([before, place, after])
    is_inside = (times_s >= 0) & (times_s <= seconds)
    return times_s[is_inside], places[is_inside] % count == 0
