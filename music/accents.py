"""Beats and bars from the accents of notes that keep a known tempo."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .piece import DRUM_CHANNEL, Piece

PHASES = 96  # tried within a beat
SPREAD_Q = 0.04  # how far from its place a played note may fall
# How strongly each place in a beat attracts notes.
PLACES = {0: 1.0, 1 / 2: 0.6, 1 / 4: 0.2, 3 / 4: 0.35, 1 / 3: 0.25, 2 / 3: 0.35}
# Where in a bar of 4/4 the notes of a pop tune start: a row for each length from one sixteenth to
# nine or more, a digit for each sixteenth of the bar, each step about half as likely again.
TUNE_PLACES = """
    5466 4366 4355 5467   8171 8181 7171 7170   8217 6516 8217 5514
    8060 8050 8060 8050   4238 1118 6658 1315   9140 5051 8281 4040
    8416 1219 8724 1125   8041 5053 9140 3041   9383 6154 5121 2054
"""
TUNE_WEIGHT = 0.4  # a step of that table, against an accent of one standard deviation
ODD_BAR_COST = 8.0


class Bars(NamedTuple):
    origin_q: float  # where position 0 lies in the first bar
    counts: list[int]  # the beats of each bar


def accents_of(piece: Piece, onset_q: np.ndarray) -> np.ndarray:
    """Long notes and low ones mark beats and bars."""
    notes, accents = piece.notes, np.empty(len(onset_q))
    for track in np.unique(notes.track):
        own = onset_q[notes.track == track]
        following_q = np.append(own, np.inf)[np.searchsorted(own, own + 0.1)]
        accents[notes.track == track] = np.minimum(following_q - own, 3)
    is_drum = piece.tracks.channel[notes.track] == DRUM_CHANNEL
    is_bass = notes.pitch < np.where(is_drum, 37, min(52, np.percentile(notes.pitch, 20)))
    held_q = np.minimum(notes.duration_us / np.median(piece.tempos.us_per_quarter), 4)
    return np.where(is_bass, 1 + held_q, accents * np.where(is_drum, 0.2, 1))


def coherence(onset_q: np.ndarray, n_parts: int) -> float:
    """Near 1 if the notes lie on that division of the beat, wherever it starts."""
    return abs(np.exp(2j * np.pi * n_parts * onset_q).mean())


def phase_fits(onset_q: np.ndarray, accents: np.ndarray) -> np.ndarray:
    """How well the notes fit beats that start at each phase."""
    found = np.bincount(np.rint(onset_q * PHASES).astype(int) % PHASES, np.sqrt(accents), PHASES)
    phases = np.arange(PHASES) / PHASES
    apart = phases - phases[:, None]
    pull = sum(
        weight * np.exp(-0.5 * (((apart - place + 0.5) % 1 - 0.5) / SPREAD_Q) ** 2)
        for place, weight in PLACES.items()
    )
    return pull @ found


def downbeat_scores(onset_q: np.ndarray, accents: np.ndarray, count: int) -> np.ndarray:
    """For each beat of the first bar, how well even bars would fit if they began there."""
    by_beat = _by_beat(onset_q, accents, 1)
    totals = np.bincount(np.arange(len(by_beat)) % count, by_beat, count)
    n_bars = max(1, np.count_nonzero(by_beat) / count)
    return np.array([np.roll(_bar_pattern(count), n) @ totals for n in range(count)]) / n_bars


def find_bars(
    onset_q: np.ndarray, accents: np.ndarray, tune_q: np.ndarray, end_q: float, count: int | None
) -> Bars:
    """`tune_q` are the melody's onsets, and `count` the beats in a bar, if that is known."""
    fits, n_beats = phase_fits(onset_q, accents), int(end_q) + 3
    best = int(fits.argmax())
    count = count or _beats_in_bar(_by_beat(onset_q - best / PHASES + 1, accents, n_beats))
    is_in_sixteenths = count == 4 and coherence(tune_q, 4) > coherence(tune_q, 3)
    accompanied = 1 - len(tune_q) / len(onset_q)
    found = []
    for phase in (
        np.arange(best, best + PHASES, PHASES // 4 if is_in_sixteenths else PHASES) % PHASES
    ):
        early_q = 1 - phase / PHASES
        scores = np.outer(_by_beat(onset_q + early_q, accents, n_beats), _bar_pattern(count))
        if is_in_sixteenths:
            scores = scores * (0.2 + accompanied) + _tune_scores(tune_q + early_q, n_beats)
        score, places = _bar_places(scores)
        found.append((score + accompanied * fits[phase], early_q, places))
    _, early_q, places = max(found)
    counts = [place + 1 for place, following in pairwise(places) if not following]
    counts, origin_q = [*counts, count], float(places[0] + early_q)
    return (
        Bars(origin_q - counts[0], counts[1:]) if origin_q >= counts[0] else Bars(origin_q, counts)
    )


def _by_beat(onset_q: np.ndarray, accents: np.ndarray, n_beats: int) -> np.ndarray:
    """The accent on each beat, in standard deviations. A long note may come an eighth early."""
    beat = np.floor(onset_q + 0.6).astype(int)
    share = np.where(np.abs(onset_q - beat) < 0.12, 1, 0.5 * (beat > onset_q) * (accents >= 1))
    total = np.sqrt(np.bincount(beat, accents * share, n_beats))
    return total / max(total[total > 0].std() if total.any() else 0, 0.2)


def _bar_pattern(count: int) -> np.ndarray:
    pattern = np.zeros(count)
    pattern[count // 2] = 0.45 * (count % 2 == 0)
    pattern[0] = 1
    return pattern - pattern.mean()


def _beats_in_bar(by_beat: np.ndarray) -> int:
    centred = by_beat - by_beat.mean()
    echo = {n: sum(centred[lag:] @ centred[:-lag] for lag in (n, 2 * n)) for n in (3, 4)}
    return 3 if echo[3] > max(1.3 * echo[4], 0) else 4


def _tune_scores(tune_q: np.ndarray, n_beats: int) -> np.ndarray:
    """For each beat, how well its notes suit each of the four places in a bar."""
    table = np.array(list("".join(TUNE_PLACES.split())), int).reshape(9, 4, 4)
    sixteenths = np.rint(tune_q * 4).astype(int)
    lengths = np.diff(sixteenths, append=sixteenths[-1] + 9).clip(1, 9)
    scores = np.zeros((n_beats, 4))
    weighted = table[lengths - 1, :, sixteenths % 4] * np.sqrt(lengths / 2)[:, None]
    np.add.at(scores, sixteenths // 4, TUNE_WEIGHT * weighted)
    return scores


def _bar_places(scores: np.ndarray) -> tuple[float, list[int]]:
    """Each beat's place in its bar, and the score of that. A bar is cut short only at a cost."""
    count = scores.shape[1]
    best, came_from = np.zeros(count), []
    leaving = np.append(np.full(count - 1, -ODD_BAR_COST), 0)
    leaving[1] += 2.0 * (count == 4)  # half a bar is the usual odd one
    for row in scores:
        came_from.append(int((best + leaving).argmax()))
        best = np.append(best[came_from[-1]] + leaving[came_from[-1]], best[:-1]) + row
    places = [int(best.argmax())]
    for before in came_from[:0:-1]:
        places.append(places[-1] - 1 if places[-1] else before)
    return float(best.max()), places[::-1]
