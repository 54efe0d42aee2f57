"""The links that lyrics show: two pieces have the same words, whatever their tunes."""

import re
import unicodedata

import numpy as np

from .lake import Snapshot
from .links import SAME_WORDS, Links, certain
from .piece_ids import rows_in

# Of UTF-8: about six English words, or eight Chinese characters.
SHINGLE_BYTES = 24
ONE_IN = 4  # shingles are sampled by their hash, so equal ones are kept or dropped together
# About 25 words. A sequencer's signature is shorter, and a stock phrase is a small share.
MIN_SHARED, MIN_SHARE = 24, 0.25
MIN_VOTES = 3
MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)
# Karaoke files divide words anyhow, and some put their chords among them.
UNSUNG = re.compile(r"\[[^]\n]*]|[\W\d_]+")


def word_links(snapshot: Snapshot, piece_ids: np.ndarray) -> Links:
    texts = snapshot.query(
        "SELECT piece_id, lyrics FROM contents WHERE reason IS NULL AND strlen(lyrics) >= $least "
        "ORDER BY piece_id",
        least=MIN_SHARED * ONE_IN,
    )
    rows = rows_in(piece_ids, texts["piece_id"])
    shingles = [shingles_of(text.as_py()) for text in texts["lyrics"]]
    found = []
    for a, b in _proposed(shingles):
        n_shared = len(np.intersect1d(shingles[a], shingles[b], assume_unique=True))
        share = n_shared / min(len(shingles[a]), len(shingles[b]))
        if n_shared >= MIN_SHARED and share >= MIN_SHARE and min(rows[a], rows[b]) >= 0:
            found.append((rows[a], rows[b], share))
    a, b, share = np.array(found).reshape(-1, 3).T
    return certain(a, b, SAME_WORDS)._replace(score=share.astype(np.float32))


def shingles_of(lyrics: str) -> np.ndarray:
    """Sorted hashes, which depend on the letters alone."""
    letters = UNSUNG.sub("", unicodedata.normalize("NFKD", lyrics).casefold()).encode()
    n_shingles = max(len(letters) - SHINGLE_BYTES + 1, 0)
    words = np.ndarray((n_shingles, 3), "<u8", letters.ljust(SHINGLE_BYTES), strides=(1, 8))
    hashes = words @ MULTIPLIERS
    hashes = (hashes ^ (hashes >> np.uint64(32))) * MULTIPLIERS[0]
    return np.unique(hashes[hashes < 2**64 // ONE_IN])


def _proposed(shingles: list[np.ndarray]) -> list[list[int]]:
    """Each text meets only the one before it with a shingle, which is enough to chain them all."""
    hashes = np.concatenate([np.zeros(0, np.uint64), *shingles])
    order = np.argsort(hashes, kind="stable")
    owners = np.repeat(np.arange(len(shingles)), [len(each) for each in shingles])[order]
    meets = np.flatnonzero(hashes[order[1:]] == hashes[order[:-1]])
    pairs, votes = np.unique(owners[meets] * len(shingles) + owners[meets + 1], return_counts=True)
    return np.column_stack(np.divmod(pairs[votes >= MIN_VOTES], max(len(shingles), 1))).tolist()
