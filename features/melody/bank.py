"""The reference bank of MIDI-SAG (appendix A.1): songs as statistics, with no word and no note."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .attributes import NAMES, attributes_of, classes_of
from .lead import Lead, Setting

BANK_SIZE = 1000
LINES_WEIGHT, PROFILE_WEIGHT, STRUCTURE_WEIGHT = 0.4, 0.4, 0.2
DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


@dataclass(frozen=True)
class Outline:
    """All that the penalty compares."""

    n_syllables: np.ndarray  # of each line
    labels: np.ndarray  # of each section


@dataclass(frozen=True)
class Reference:
    setting: Setting
    outline: Outline
    n_lines: np.ndarray  # of each section
    classes: np.ndarray  # [line, attribute]


def reference_of(lead: Lead, edges: np.ndarray) -> Reference:
    _, firsts, n_lines = np.unique(lead.lines.section, return_index=True, return_counts=True)
    outline = Outline(lead.n_syllables, lead.lines.label[firsts])
    return Reference(lead.setting, outline, n_lines, classes_of(attributes_of(lead), edges))


def penalty(target: Outline, reference: Outline) -> float:
    """0 for lyrics of the very same shape, and 1 at most."""
    shorter, longer = sorted([target.n_syllables, reference.n_syllables], key=len)
    of_lines = 1 - len(shorter) / len(longer)
    padded = np.append(shorter, [np.median(shorter)] * (len(longer) - len(shorter)))
    of_profile = np.abs(padded - longer).mean() / max(shorter.max(), longer.max())
    fewer, more = sorted([target.labels, reference.labels], key=len)
    of_structure = 1 - np.sum(fewer == more[: len(fewer)]) / len(more)
    return float(
        LINES_WEIGHT * of_lines + PROFILE_WEIGHT * of_profile + STRUCTURE_WEIGHT * of_structure
    )


def stored(reference: Reference) -> str:
    """One line of text, with a character for each number but the setting's."""
    outline, n_lines = reference.outline, reference.n_lines
    numbers = (
        outline.n_syllables,
        outline.labels,
        *np.divmod(n_lines, len(DIGITS)),
        reference.classes,
    )
    texts = ("".join(DIGITS[number] for number in each.ravel()) for each in numbers)
    return " ".join([*map(str, reference.setting), *texts])


def references_from(bank: Sequence[str]) -> list[Reference]:
    values = bytes.maketrans(DIGITS.encode(), bytes(range(len(DIGITS))))
    references = []
    for text in bank:
        fields, n = text.split(), len(Setting._fields)
        n_syllables, labels, high, low, classes = (
            np.frombuffer(field.encode().translate(values), np.uint8).astype(int)
            for field in fields[n:]
        )
        setting, outline = Setting(*map(int, fields[:n])), Outline(n_syllables, labels)
        n_lines = high * len(DIGITS) + low
        references.append(Reference(setting, outline, n_lines, classes.reshape(-1, len(NAMES))))
    return references
