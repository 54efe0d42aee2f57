"""Counting models of EPC, as a floor that a trained renderer must beat."""

from collections.abc import Iterable

import numpy as np

from ..features.epc import contract as epc

UNIGRAM_PRIOR, BIGRAM_PRIOR = 0.1, 20.0  # pseudo-counts; the bigram's go to the unigram


def bits_per_note(train: Iterable[np.ndarray], held_out: list[np.ndarray]) -> dict[str, float]:
    """Both know a record's kind, which says what fields it has.

    The bigram also knows the value that each field had in the record before.
    """
    counts = [np.zeros((len(epc.KINDS), size, size)) for size in epc.FIELD_SIZES]
    for tokens in train:
        for table, cells in zip(counts, _cells(tokens), strict=True):
            np.add.at(table.reshape(-1), np.ravel_multi_index(cells, table.shape), 1.0)

    bits = {"unigram": 0.0, "bigram": 0.0}
    scored = [_cells(tokens) for tokens in held_out]
    for field, table in enumerate(counts):
        unigram = table.sum(1) + UNIGRAM_PRIOR
        unigram /= unigram.sum(1, keepdims=True)
        bigram = table + BIGRAM_PRIOR * unigram[:, None]
        bigram /= bigram.sum(2, keepdims=True)
        kind, before, value = map(
            np.concatenate, zip(*(cells[field] for cells in scored), strict=True)
        )
        bits["unigram"] -= np.log2(unigram[kind, value]).sum()
        bits["bigram"] -= np.log2(bigram[kind, before, value]).sum()
    n_notes = sum(epc.is_note(tokens).sum() for tokens in held_out)
    return {name: float(total / n_notes) for name, total in bits.items()}


def _cells(tokens: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each field, its targets: the record's kind, the value before, and the value."""
    targets, cells = epc.targets_of(tokens), []
    for field in range(epc.N_FIELDS):
        rows = np.flatnonzero(targets[:, field])
        kind = tokens[rows, epc.KIND] * (field != epc.KIND)
        cells.append((kind, tokens[rows - 1, field], tokens[rows, field]))
    return cells
