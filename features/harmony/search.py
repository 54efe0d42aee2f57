"""The best triads for a melody, by dynamic programming over beats and whole phrases.

A path is scored by its note fit, by the junction at each change of chord, and by a bonus for every
phrase that follows a template: a progression that several songs of the corpus have.
"""

import numpy as np

from .network import Weights
from .triads import N_TRIADS

JUNCTION_WEIGHT = 0.3
TEMPLATE_WEIGHT = 0.8


def best_path(
    weights: Weights, fit: np.ndarray, change: np.ndarray, phrase_beats: np.ndarray
) -> np.ndarray:
    """`fit` is [beat, triad], and `change` the gain of changing chord on each beat."""
    n_beats, every = len(fit), np.arange(N_TRIADS)
    moves = JUNCTION_WEIGHT * weights["junctions"] + change[:, None, None].astype(np.float32)
    moves[:, every, every] = moves[0] = 0
    best, came_from = np.zeros(N_TRIADS), np.zeros((n_beats, N_TRIADS), int)
    templates: dict[tuple[int, int], np.ndarray] = {}  # that won, by their last beat and triad
    for start, stop in zip(phrase_beats[:-1].tolist(), phrase_beats[1:].tolist(), strict=True):
        entering = (best[:, None] + moves[start]).max(axis=0)
        for beat in range(start, stop):
            options = best[:, None] + moves[beat]
            came_from[beat] = options.argmax(axis=0)
            best = options[came_from[beat], every] + fit[beat]
        rows, scores = _template_scores(weights, fit[start:stop], moves[start:stop])
        scores += entering[rows[:, 0]]
        for row in np.flatnonzero(scores > best[rows[:, -1]]):
            if scores[row] > best[last := rows[row, -1]]:
                best[last], templates[stop - 1, last] = scores[row], rows[row]

    path, stop, triad = np.empty(n_beats, int), n_beats, int(best.argmax())
    while stop:
        taken = templates.get((stop - 1, triad), [triad])
        path[stop - len(taken) : stop] = taken
        stop -= len(taken)
        triad = int(came_from[stop, taken[0]])
    return path


def _template_scores(
    weights: Weights, fit: np.ndarray, moves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The templates as long as this phrase, and the score of each."""
    is_as_long = weights["template_beats"] == len(fit)
    rows = weights["templates"][is_as_long, : len(fit)].astype(int).reshape(-1, len(fit))
    beats = np.arange(len(fit))
    scores = fit[beats, rows].sum(axis=1) + moves[beats[1:], rows[:, :-1], rows[:, 1:]].sum(axis=1)
    return rows, scores + TEMPLATE_WEIGHT * np.log(weights["template_songs"][is_as_long])
