"""Counting models of melody, as a floor that a trained composer must beat."""

from collections.abc import Sequence

import numpy as np

from ..features.melody.lead import Lead
from ..features.melody.lessons import targets_of
from ..features.melody.steps import N_CHOICES, past_of

# A factor on Witten and Bell's weight of the shorter context; the best on validation songs.
BACKOFF = 4.0


def ngram_bits(train: Sequence[Lead], held_out: Sequence[Lead]) -> dict[str, list[np.ndarray]]:
    """For each model and held-out song, [note, field].

    The n-gram looks three notes back, and knows what the network does from the words alone: meter,
    mode, place in the bar and in the line, stress and tone. With memory, it also counts the whole
    song so far, and so gains from lines that come again.
    """
    rows = [_contexts(lead) for lead in (*train, *held_out)]
    song = np.repeat(np.arange(len(rows)), [len(targets) for targets, _ in rows])
    is_train, targets = song < len(train), np.vstack([targets for targets, _ in rows])
    bits = {name: np.zeros(targets.shape) for name in ("unigram", "n-gram", "n-gram with memory")}
    for field, n_choices in enumerate(N_CHOICES):
        known = targets[:, field] >= 0
        columns = np.vstack([contexts[field] for _, contexts in rows])[known]
        target, counted = targets[known, field], is_train[known]
        chance, context = np.full(len(target), 1 / n_choices), np.zeros(len(target), int)
        chance, contexts = _refined(chance, context, target, counted), []
        bits["unigram"][known, field] = -np.log2(chance)
        for column in columns.T:
            context = _numbered(context, column)
            chance = _refined(chance, context, target, counted)
            contexts.append(context)
        bits["n-gram"][known, field] = -np.log2(chance)
        for context in contexts[2::2]:
            own = _numbered(song[known], context)
            n_same, n_all = _n_before(_numbered(own, target)), _n_before(own)
            chance = (n_same + BACKOFF * chance) / (n_all + BACKOFF)
        bits["n-gram with memory"][known, field] = -np.log2(chance)
    ends = np.cumsum([len(lead.notes.pitch) for lead in held_out])[:-1]
    return {name: np.split(each[~is_train], ends) for name, each in bits.items()}


def _contexts(lead: Lead) -> tuple[np.ndarray, list[np.ndarray]]:
    """The targets, and for each field what it may depend on, the most telling first."""
    past, (syllable, onset, length, pitch) = past_of(lead), lead.notes
    line, stress, tone, ends = (column[syllable] for column in lead.syllables)
    n_left = np.searchsorted(lead.syllables.line, line, "right") - 1 - syllable
    is_last, mode = n_left == 0, np.full(len(line), lead.setting.is_minor)
    place, end = onset % lead.bar + 2 * lead.bar, past.onset + past.length
    end_place = np.where(past.is_first, end.clip(-24, 4) // 2, end % lead.bar) + 8 * lead.bar
    next_stress = np.append(lead.syllables.stress, 0)[syllable + 1]
    earlier_length = np.append(0, past.length[:-1])
    contexts = [
        [past.is_first, end_place, past.length, stress, past.gap],
        [
            past.pitch,
            past.is_first + 2 * is_last,
            past.interval,
            mode + 2 * tone,
            past.earlier_interval,
        ],
        [n_left.clip(max=2), place, past.length, stress + 3 * next_stress, earlier_length],
        [tone > 0, length, is_last + 2 * past.n_held, ends, pitch - past.pitch],
    ]
    return targets_of(lead, past), [np.column_stack(each) for each in contexts]


def _numbered(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.unique(first * 4096 + second + 2048, return_inverse=True)[1]


def _refined(
    chance: np.ndarray, context: np.ndarray, target: np.ndarray, counted: np.ndarray
) -> np.ndarray:
    pair = _numbered(context, target)
    n_pairs, n_contexts = (np.bincount(each, counted) for each in (pair, context))
    n_kinds = np.bincount(context, counted / n_pairs[pair].clip(1))
    weight = BACKOFF * n_kinds[context].clip(1)
    return (n_pairs[pair] + weight * chance) / (n_contexts[context] + weight)


def _n_before(values: np.ndarray) -> np.ndarray:
    """How often each value has come already."""
    order = np.argsort(values, kind="stable")
    counts = np.empty(len(values))
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts
