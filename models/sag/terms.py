"""A prompt as the terms that `sag-small` knows: words, and pairs of them, as in "no drums"."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

MAX_TERMS, MIN_PROMPTS_PER_TERM = 2000, 3
MAX_CLAUSES, TERMS_PER_CLAUSE = 16, 24
# Tempo and key come from the score, so a caption's words for them would only distract.
PACE_OR_KEY = re.compile(r"\bat \d+ bpm$|^in [a-g][#b]? m(aj|in)or$")


def vocabulary_of(prompts: Iterable[str]) -> list[str]:
    counts = Counter(
        term for prompt in prompts for term in {t for terms in _clauses(prompt) for t in terms}
    )
    common = sorted(counts, key=lambda term: (-counts[term], term))[:MAX_TERMS]
    return [term for term in common if counts[term] >= MIN_PROMPTS_PER_TERM]


def numbered(vocabulary: Sequence[str]) -> dict[str, int]:
    return {term: number for number, term in enumerate(vocabulary, 1)}


def term_ids(prompt: str, numbers: dict[str, int]) -> np.ndarray:
    """(clauses, terms), padded with 0. Unknown terms are left out."""
    ids = np.zeros((MAX_CLAUSES, TERMS_PER_CLAUSE), np.int64)
    known = ([numbers[t] for t in terms if t in numbers] for terms in _clauses(prompt))
    for row, own in zip(ids, filter(None, known), strict=False):
        row[: len(own)] = own[:TERMS_PER_CLAUSE]
    return ids


def _clauses(prompt: str) -> list[list[str]]:
    clauses = dict.fromkeys(clause.strip() for clause in re.split("[,.;:]", prompt.casefold()))
    words = (re.findall(r"[^\W\d]+", text) for text in clauses if not PACE_OR_KEY.search(text))
    return [own + [" ".join(pair) for pair in pairwise(own)] for own in words]
