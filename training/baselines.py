"""Counting models of EPC, as a floor that a trained renderer must beat."""

from collections.abc import Iterable

import numpy as np

from ..features.epc import contract as epc
from ..support.jit import kernel

UNIGRAM_PRIOR, BIGRAM_PRIOR = 0.1, 20.0  # pseudo-counts; the bigram's go to the unigram


def bits_per_note(train: Iterable[np.ndarray], held_out: list[np.ndarray]) -> dict[str, float]:
    """Both know a record's kind, which says what fields it has.

    The bigram also knows the value that each field had in the record before.
    """
    bits = {"unigram": 0.0, "bigram": 0.0}
    for seen, scored in zip(_counts(train), _counts(held_out), strict=True):
        unigram = seen.sum(1, keepdims=True) + UNIGRAM_PRIOR
        unigram /= unigram.sum(2, keepdims=True)
        bigram = seen + BIGRAM_PRIOR * unigram
        bigram /= bigram.sum(2, keepdims=True)
        bits["unigram"] -= (scored * np.log2(unigram)).sum()
        bits["bigram"] -= (scored * np.log2(bigram)).sum()
    n_notes = sum(epc.is_note(tokens).sum() for tokens in held_out)
    return {name: float(total / n_notes) for name, total in bits.items()}


def _counts(sequences: Iterable[np.ndarray]) -> list[np.ndarray]:
    """For each field, its targets by the record's kind, the value before, and the value."""
    most = max(epc.FIELD_SIZES)
    counts = np.zeros((epc.N_FIELDS, len(epc.KINDS), most, most), np.int32)
    for tokens in sequences:
        _count(tokens.copy(), epc.targets_of(tokens), counts)  # a read-only one would compile anew
    return [own[:, :size, :size] for own, size in zip(counts, epc.FIELD_SIZES, strict=True)]


@kernel
def _count(tokens: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> None:
    for row in range(len(tokens)):
        for field in range(epc.N_FIELDS):
            kind = tokens[row, epc.KIND] * (field != epc.KIND)
            counts[field, kind, tokens[row - 1, field], tokens[row, field]] += targets[row, field]
