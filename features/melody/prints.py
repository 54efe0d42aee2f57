"""Prints: hashes of the runs of intervals in a composer's training songs, as they are stored.

A print is 32 bits: 20 of the run's hash, 4 for the pitch class that it ends on, and 8 for a rough
outline of its rhythm. They are sorted, so a tune cannot be read back from them. A piece's record is
its number of prints, its numbers of shingles in dedup's two views, and then the prints.
"""

import base64
from collections.abc import Iterable

import numpy as np

WORD = np.dtype("<u4")
HEAD_WORDS = 3
HASH_SHIFT, PITCH_SHIFT = 12, 8
MOST_WORDS = 16_000_000  # as text they must fit in the 100 MB of a safetensors header


def records_in(words: np.ndarray) -> list[np.ndarray]:
    """From records that lie end to end."""
    records, at = [], 0
    while at < len(words):
        records.append(words[at : at + HEAD_WORDS + int(words[at])])
        at += len(records[-1])
    return records


def stored(records: Iterable[np.ndarray]) -> str:
    """Over the limit, the longest are left out, since chance links a melody to short pieces."""
    distinct = sorted(dict.fromkeys(record.astype(WORD).tobytes() for record in records), key=len)
    ends = np.cumsum([len(record) // WORD.itemsize for record in distinct])
    return base64.b64encode(b"".join(distinct[: np.count_nonzero(ends <= MOST_WORDS)])).decode()


def records_from(text: str) -> list[np.ndarray]:
    return records_in(np.frombuffer(base64.b64decode(text), WORD))
