"""The attributes that the writer asks for, as in "density=7; chorus: height=high"."""

import re
import unicodedata

import numpy as np

from ....features.melody.attributes import ATTRIBUTES, N_CLASSES, NAMES
from ....music.section_labels import label_of
from ....support.errors import NotelakeError

PLACES = {name.lower(): place for place, names in enumerate(ATTRIBUTES.items()) for name in names}
CLASSES = {"low": 1, "middle": 5, "medium": 5, "high": N_CLASSES}
CLASSES |= {str(number): number for number in range(1, N_CLASSES + 1)}


def asked_classes(text: str, labels: list[str]) -> dict[str, np.ndarray]:
    """For each label, a class of each attribute, or 0. A section's own win over the song's."""
    asked = {label: np.zeros(len(NAMES), int) for label in labels}
    plain = unicodedata.normalize("NFKC", text).lower()  # a Chinese keyboard has wide punctuation
    clauses = [clause.rpartition(":") for clause in re.split(r"[;\n]", plain)]
    for section, _, settings in sorted(clauses, key=lambda clause: bool(clause[0])):
        own = [label_of(section) or ""] if section else labels
        if not set(own) <= asked.keys():
            raise NotelakeError(
                f"--attribute names a {section.strip()}, and the lyrics have: {', '.join(asked)}."
            )
        for place, level in map(_setting, filter(str.strip, settings.split(","))):
            for label in own:
                asked[label][place] = level
    return asked


def _setting(text: str) -> tuple[int, int]:
    name, _, value = (re.sub(r"[ -]+", "_", part.strip()) for part in text.partition("="))
    if name not in PLACES:
        raise NotelakeError(f"No attribute is called {name}. Choose from {', '.join(NAMES)}.")
    if value not in CLASSES:
        raise NotelakeError(f"Give {name} as {name}=low, middle, high, or 1 to {N_CLASSES}.")
    return PLACES[name], CLASSES[value]
