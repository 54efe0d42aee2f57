"""How much a matching passage says, and how much it takes to call it a quotation."""

import math

import numpy as np

from .figures import PITCH_BITS, PITCH_MASK, TOGETHER, frozen, successors

FLAG_EVIDENCE, TUNED_STRIKES = 18.0, 10_000_000
# The best chance match gains about this much whenever the pieces searched double.
EVIDENCE_PER_DOUBLING = 1.3


def flag_evidence(n_strikes: int) -> float:
    """For an index of this size."""
    return FLAG_EVIDENCE + EVIDENCE_PER_DOUBLING * math.log2(max(n_strikes / TUNED_STRIKES, 1))


def evidence_of(strikes: np.ndarray, ours: np.ndarray, theirs: np.ndarray, score: float) -> float:
    """Roughly, how many notes' worth of independent choices the two sides share.

    Scales, ostinatos and block chords are common property. So n notes of one chord count as the
    root of n, and so do n notes that go on by the same two intervals. Stray notes in the query,
    and a poor score for each note, lower the whole.
    """
    matched = frozen(strikes[ours])
    following, pitch = successors(matched), np.append(matched & PITCH_MASK, 255).astype(np.int64)
    steps = pitch[following] - pitch
    turns = (steps << 9) + steps[following]
    _, turn, n_alike = np.unique(turns[:-1], return_inverse=True, return_counts=True)
    chord = np.cumsum(np.diff(matched >> PITCH_BITS, prepend=0) > TOGETHER * 3 // 4)
    n_choices = ((n_alike[turn] * np.bincount(chord)[chord]) ** -0.5).sum()
    purity = np.count_nonzero(np.bincount(theirs - theirs.min())) / (ours[-1] - ours[0] + 1)
    return float(n_choices * purity**2 * score / len(ours))
