"""Phrases, the roles of sections, motifs and repeats, bar by bar."""

import numpy as np

from ...music.piece import Piece
from ...support.jit import kernel
from ..activations import sigmoid, softmax
from .context_network import Weights, run_network, shipped_weights
from .form_features import BarEvidence, evidence_of
from .results import NEW, REPEAT, ROLES, VARIATION, Beats, Form, Phrases

INTRO, MAIN, CONTRAST, TRANSITION, OUTRO = range(len(ROLES))
# The network's outputs: a phrase starts; the bar is new; its partner is right; and each role.
STARTS, IS_NEW, IS_PARTNER, FIRST_ROLE = range(4)
LONGEST_PHRASE_BARS = 32
LENGTH_WEIGHT, PHRASE_BONUS = 0.5, 1.1
LEAST_STARTS, MOST_TRANSITION = 0.15, 0.18  # the shares of bars that are expected
LEAST_REPEAT = 0.8  # of two bars' likeness
LEAST_VARIATION = 0.56  # of its mean with that of their neighbours
LEAST_ALIKE = 0.3  # whatever their neighbours are

# The first four of Form: whether a phrase starts and the role, each with its confidence.
PhraseColumns = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def find_form(
    piece: Piece, beats: Beats, given: Phrases | None = None, weights: Weights | None = None
) -> Form:
    weights, evidence = weights or shipped_weights(), evidence_of(piece, beats)
    outputs = run_network(weights, "form", evidence.features)[:, 0]
    chances = sigmoid(outputs[:, :FIRST_ROLE])
    if given is not None and len(given.letter):
        phrases, source = _annotated(given, evidence.lines_s), "annotation"
    else:
        phrases, source = _found(outputs, chances[:, STARTS], weights), "found"
    motif, relation, earlier_bar, semitones = _relations(evidence)
    sure = np.where(relation == NEW, chances[:, IS_NEW], chances[:, IS_PARTNER])
    sure[evidence.is_silent] = sure[0] = 1
    return Form(*phrases, motif, relation, earlier_bar, semitones, sure, source)


def roles_of(letters: list[str]) -> np.ndarray:
    """Capitals have the tune, and the first of them is the main one. X is any that never returns."""
    sung = [i for i, letter in enumerate(letters) if letter.isupper()]
    main = next((letters[i] for i in sung if letters[i] != "X"), "X")
    roles = np.array([MAIN if letter == main else CONTRAST for letter in letters])
    for i, letter in enumerate(letters):
        if letter == "i" or (sung and i < sung[0]):
            roles[i] = INTRO
        elif letter == "o" or (sung and i > sung[-1]):
            roles[i] = OUTRO
        elif not letter.isupper():
            roles[i] = TRANSITION
    return roles


def phrase_of_bars(phrases: Phrases, lines_s: np.ndarray) -> np.ndarray:
    """The phrase in which each bar's middle lies, or else the one before it, or else the first."""
    middles_s = (lines_s[:-1] + lines_s[1:]) / 2
    return np.searchsorted(phrases.start_s[1:], middles_s, "right")


def _annotated(given: Phrases, lines_s: np.ndarray) -> PhraseColumns:
    phrase = phrase_of_bars(given, lines_s)
    sure = np.ones(len(phrase), np.float32)
    return np.diff(phrase, prepend=-1) > 0, sure, roles_of(given.letter)[phrase], sure


def _found(outputs: np.ndarray, chance: np.ndarray, weights: Weights) -> PhraseColumns:
    # Music unlike pop songs shows few of their signs of a phrase, and much that is like an interlude.
    shortfall = max(LEAST_STARTS / max(chance.mean(), 0.02), 1)
    length_scores = LENGTH_WEIGHT * weights["phrase_lengths"] + PHRASE_BONUS
    length_scores += np.float32(2 * np.log(shortfall))
    starts = _best_phrases(np.ascontiguousarray(outputs[:, STARTS]), length_scores)
    sure = np.where(starts, chance, 1 - chance)
    sure[0] = 1
    firsts, phrase = np.flatnonzero(starts), np.cumsum(starts) - 1
    roles = np.add.reduceat(softmax(outputs[:, FIRST_ROLE:]), firsts) / np.bincount(phrase)[:, None]
    excess = max(roles[phrase, TRANSITION].mean() / MOST_TRANSITION, 1)
    roles[:, [INTRO, TRANSITION]] /= excess**4
    # An intro comes before all else, then the main theme, and an outro after all.
    best = roles.argmax(axis=1)
    allowed = roles.copy()
    allowed[:, INTRO] *= np.logical_and.accumulate(best == INTRO)
    allowed[:, OUTRO] *= np.logical_and.accumulate(best[::-1] == OUTRO)[::-1]
    role = allowed.argmax(axis=1)
    if MAIN not in role:
        role[np.flatnonzero(role != INTRO)[:1]] = MAIN
    role = role[phrase]
    return starts, sure, role, roles[phrase, role]


def _relations(evidence: BarEvidence) -> tuple[np.ndarray, ...]:
    partner, own, context, semitones = (column[:, 0] for column in evidence.likeness[:4])
    is_varied = (own >= LEAST_ALIKE) & (own + context >= 2 * LEAST_VARIATION)
    relation = np.where(own >= LEAST_REPEAT, REPEAT, np.where(is_varied, VARIATION, NEW))
    is_new = relation == NEW
    origin = np.where(is_new, np.arange(len(own)), partner)
    while (origin != (further := origin[origin])).any():
        origin = further
    numbers = np.cumsum(is_new & ~evidence.is_silent) - 1
    motif = np.where(evidence.is_silent, -1, numbers[origin])
    return motif, relation, np.where(is_new, -1, partner), ~is_new * ((semitones + 6) % 12 - 6)


@kernel
def _best_phrases(start_scores: np.ndarray, length_scores: np.ndarray) -> np.ndarray:
    """The first and the last phrase may be cut short, so their lengths count for less."""
    n, usual = len(start_scores), length_scores[4]
    totals, previous = np.zeros(n + 1), np.zeros(n + 1, np.int64)
    for stop in range(1, n + 1):
        totals[stop] = -np.inf
        for first in range(max(stop - LONGEST_PHRASE_BARS, 0), stop):
            score = length_scores[stop - first]
            score = (score + usual) / 2 if first == 0 or stop == n else score
            score += totals[first] + (start_scores[first] if first else 0.0)
            if score > totals[stop]:
                totals[stop], previous[stop] = score, first
    starts, bar = np.zeros(n, np.bool_), n
    while bar:
        bar = previous[bar]
        starts[bar] = True
    return starts
