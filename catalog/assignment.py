"""Dealing whole groups of pieces to train, validation and test."""

import numpy as np

TRAIN, VALIDATION, TEST = range(3)
FREE = -1


def deal(
    pinned: np.ndarray, seconds: np.ndarray, corpus: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Each group's part. Groups come in random order, and those that are `pinned` stay.

    Corpus by corpus, a group is held out if that brings a part nearer to its share of the time.
    """
    parts = pinned.copy()
    wanted = [0.0, 0.0, 0.0]  # what one corpus leaves over passes to the next
    order = np.argsort(corpus, kind="stable")
    for groups in np.split(order, np.flatnonzero(np.diff(corpus[order])) + 1):
        for part in (VALIDATION, TEST):
            held_s = seconds[groups][pinned[groups] == part].sum()
            wanted[part] = max(0, wanted[part] + shares[part] * seconds[groups].sum() - held_s)
        free = groups[pinned[groups] == FREE]
        for group, length in zip(free.tolist(), seconds[free].tolist(), strict=True):
            neediest = TEST if wanted[TEST] >= wanted[VALIDATION] else VALIDATION
            if wanted[neediest] > length / 2 or shares[TRAIN] == 0:
                parts[group] = neediest if shares[neediest] else VALIDATION + TEST - neediest
                wanted[neediest] -= length
    parts[parts == FREE] = TRAIN

    # However small the lake, no part that was asked for is left empty while train can spare a group.
    for part in (VALIDATION, TEST):
        spare = np.flatnonzero((parts == TRAIN) & (pinned == FREE) & (seconds > 0))
        in_use = parts[seconds > 0]
        if shares[part] and part not in in_use and len(spare) and (in_use == TRAIN).sum() > 1:
            parts[spare[seconds[spare].argmin()]] = part
    return parts
