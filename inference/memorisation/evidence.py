"""How much a matching passage says, and how much it takes to call it a quotation."""

import math

import numpy as np

from ...support.jit import Int, kernel, lean
from .figures import PITCH_BITS, PITCH_MASK, REACH, TOGETHER, frozen, successors

FLAG_EVIDENCE, TUNED_STRIKES = 18.0, 10_000_000
# The best chance match gains about this much whenever the pieces searched double.
EVIDENCE_PER_DOUBLING = 1.3
CHORD_TICKS = TOGETHER * 3 // 4
N_INTERVALS = 2 * REACH + 1
N_WAYS = N_INTERVALS + PITCH_MASK + 1  # in which a voice goes on, or ends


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
    n_choices = _n_choices(
        matched, successors(matched), np.zeros((N_INTERVALS + 1, N_WAYS), np.int64)
    )
    purity = np.count_nonzero(np.bincount(theirs - theirs.min())) / (ours[-1] - ours[0] + 1)
    return float(n_choices * purity**2 * score / len(ours))


@kernel
def _n_choices(strikes: np.ndarray, following: np.ndarray, n_alike: np.ndarray) -> float:
    for i in range(len(strikes)):
        n_alike[_turn(strikes, following, i)] += 1
    n_choices, in_chord, chord_start = 0.0, 0.0, 0
    for i in range(len(strikes)):
        in_chord += 1 / math.sqrt(n_alike[_turn(strikes, following, i)])
        is_last = i + 1 == len(strikes)
        if is_last or (strikes[i + 1] >> PITCH_BITS) - (strikes[i] >> PITCH_BITS) > CHORD_TICKS:
            n_choices += in_chord / math.sqrt(i + 1 - chord_start)
            in_chord, chord_start = 0.0, i + 1
    return n_choices


@lean
def _turn(strikes: np.ndarray, following: np.ndarray, i: int) -> tuple[Int, Int]:
    """How a voice goes on for two steps. Where it ends, its last pitch stands for the interval."""
    pitch, second = strikes[i] & PITCH_MASK, following[i]
    if second == len(strikes):
        return N_INTERVALS, N_INTERVALS + pitch
    second_pitch, third = strikes[second] & PITCH_MASK, following[second]
    if third == len(strikes):
        return second_pitch - pitch + REACH, N_INTERVALS + second_pitch
    return second_pitch - pitch + REACH, (strikes[third] & PITCH_MASK) - second_pitch + REACH
