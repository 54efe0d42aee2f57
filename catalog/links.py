"""Judging a comparison: are two pieces copies, an excerpt and its source, relatives, or strangers?"""

from typing import NamedTuple

import numpy as np

from ..support.jit import interpreted
from .candidates import PADDING_SHINGLES, Candidates, is_beyond_stock
from .compare import Overlaps
from .fingerprint import MELODY, TEXTURE

# From the closest to the loosest. Those up to `relative` are found in the notes or the sound.
KINDS = (
    "same_notes",
    "copy",
    "excerpt",
    "relative",
    "same_recording",
    "same_work",
    "user",
    "render",
    "same_words",
)
SAME_NOTES, COPY, EXCERPT, RELATIVE = range(4)
SAME_RECORDING, SAME_WORK, USER, RENDER, SAME_WORDS = range(4, len(KINDS))

# Tuned on half the works of ASAP, POP909 and Lakh; benchmarks/families.py scores the other half.
MIN_RELATIVE_SCORE = 0.08
RHYTHM_BONUS = 3  # a run of pitches is far less likely to recur by chance with its rhythm
MIN_MOMENTS, MIN_SHARE_OF_MOMENTS = 10, 0.3
MIN_COPIED_SHARE, MIN_EXCERPT_SHARE, MIN_QUOTED_SHARE = 0.7, 0.45, 0.25
MIN_COPY_LENGTH = 0.5
MIN_EXCERPT_SHINGLES, MIN_MELODY_SHINGLES, MIN_QUOTED_SHINGLES = 10, 25, 60


class Links(NamedTuple):
    a: np.ndarray
    b: np.ndarray
    kind: np.ndarray
    score: np.ndarray
    semitones: np.ndarray  # from a to b; -1 where it was not measured


def certain(a: np.ndarray, b: np.ndarray, kind: int | np.ndarray) -> Links:
    n = len(a)
    rows = (np.array(end, np.int64) for end in (a, b))
    return Links(*rows, np.full(n, kind, np.int8), np.ones(n, np.float32), np.full(n, -1, np.int8))  # type: ignore[arg-type]


def merged(*parts: Links) -> Links:
    return Links(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def only(links: Links, which: np.ndarray) -> Links:
    return Links(*(column[which] for column in links))


def judge(
    pairs: Candidates, overlaps: Overlaps, n_shingles: np.ndarray, lengths: np.ndarray
) -> Links:
    """The pairs that are related, the shorter piece first. `lengths` are those of the traces."""
    n_a, n_b = n_shingles[pairs.a].astype(np.float32), n_shingles[pairs.b].astype(np.float32)
    smaller, larger = np.maximum(1, np.minimum(n_a, n_b)), np.maximum(1, np.maximum(n_a, n_b))
    shared, copied = overlaps.shared, overlaps.copied
    similarity = shared / np.sqrt((n_a + PADDING_SHINGLES) * (n_b + PADDING_SHINGLES))
    trust = np.where(interpreted(is_beyond_stock)(shared, similarity), 1, pairs.rarity)
    weights = trust.copy()
    weights[:, MELODY] *= 1 + RHYTHM_BONUS * overlaps.in_rhythm / np.maximum(1, shared[:, MELODY])
    score = np.minimum(1, (similarity * weights).sum(1))

    # A short performance of part of a long work is like it in only one direction.
    quoted = (shared * trust).sum(1)
    is_quoted = (quoted >= MIN_QUOTED_SHINGLES) & (quoted >= MIN_QUOTED_SHARE * smaller.sum(1))
    score = np.maximum(score, is_quoted * MIN_RELATIVE_SCORE)

    # The melodies alone can tell, as when a copy lost a track or moved one by an octave.
    telling = copied * trust >= [MIN_EXCERPT_SHINGLES, MIN_MELODY_SHINGLES]
    inside = np.where(telling, copied / smaller, 0).max(1)
    both_ways = copied / larger
    alike = np.maximum(both_ways[:, TEXTURE], both_ways[:, MELODY] * telling[:, MELODY])

    # One verse holds all the shingles of a song that repeats it, and is still only an excerpt.
    length_a, length_b = lengths[pairs.a], lengths[pairs.b]
    is_as_long = np.minimum(length_a, length_b) >= MIN_COPY_LENGTH * np.maximum(length_a, length_b)
    is_copy, inside = is_as_long & (alike >= MIN_COPIED_SHARE), np.maximum(inside, alike)
    is_excerpt = (inside >= MIN_EXCERPT_SHARE) & (telling.any(1) | (alike >= MIN_COPIED_SHARE))
    # Versions of a work are alike all through. One figure in common, however rare, is not enough.
    moments, all_moments = overlaps.spread.T
    telling_moments = moments * quoted / np.maximum(1, shared.sum(1))
    is_spread = telling_moments >= np.minimum(MIN_MOMENTS, MIN_SHARE_OF_MOMENTS * all_moments)
    is_relative = ((score >= MIN_RELATIVE_SCORE) | is_quoted) & is_spread
    turned = length_a > length_b
    links = Links(
        np.where(turned, pairs.b, pairs.a),
        np.where(turned, pairs.a, pairs.b),
        np.select([is_copy, is_excerpt], [COPY, EXCERPT], RELATIVE).astype(np.int8),
        np.select([is_copy, is_excerpt], [alike, inside], score).astype(np.float32),
        np.where(turned, -overlaps.semitones % 12, overlaps.semitones),
    )
    return only(links, is_copy | is_excerpt | is_relative)
