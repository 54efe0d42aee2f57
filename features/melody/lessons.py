"""A lead as the network is trained on it: what it is told before each note, and the right choices."""

from typing import NamedTuple

import numpy as np

from .lead import LOWEST, MAX_STEPS, Lead
from .steps import FIELDS, Past, Prompt, past_of


class Lesson(NamedTuple):
    """A row for each note."""

    steps: np.ndarray
    conditions: np.ndarray
    given: np.ndarray
    cells: list[np.ndarray]  # of each field
    targets: np.ndarray  # [note, field]; -1 where the corpus does not say


def targets_of(lead: Lead, past: Past) -> np.ndarray:
    (syllable, onset, length, pitch), line = lead.notes, lead.line_of_note
    gap = onset - np.where(past.is_first, -lead.bar // 2, past.onset + past.length)
    is_timed, has_words = lead.lines.is_timed[line] > 0, lead.setting.language > 0
    columns = [
        np.where(is_timed, gap.clip(0, MAX_STEPS - 1), -1),
        pitch - LOWEST,
        np.where(is_timed, length - 1, -1),
        np.where(has_words, np.diff(syllable, append=-1) == 0, -1),
    ]
    return np.column_stack(columns)


def lesson_of(prompt: Prompt, notes: slice = slice(None)) -> Lesson:
    lead, whole = prompt.lead, past_of(prompt.lead)
    past = Past(*(column[notes] for column in whole))
    _, onset, length, pitch = (column[notes] for column in lead.notes)
    return Lesson(
        prompt.steps(past),
        prompt.conditions[lead.line_of_note[notes]],
        prompt.given(past, onset, pitch, length),
        [prompt.cells(field, past, onset if field else None) for field in range(len(FIELDS))],
        targets_of(lead, whole)[notes],
    )
