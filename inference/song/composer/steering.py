"""What each phrase is told: the reference's attributes, the writer's, and the phrase that it echoes."""

import numpy as np

from ....features.melody.attributes import (
    DENSITY,
    HEIGHT,
    N_CLASSES,
    NAMES,
    OF_RHYTHM,
    SYLLABIC,
    classes_of,
    value_of,
)
from ....features.melody.bank import Reference
from ....features.melody.lead import CLOSE, NEW, SAME_RHYTHM, SECTIONS, STEPS_PER_QUARTER, VARIED
from .form import Phrase, Room

# Syllables a second, over a line's whole slot: the usual limits, and those that can be asked for.
USUAL_PACE, ASKED_PACE = (1.45, 2.3), (0.9, 3.2)
SUNG_SHARE = 0.65  # of a slot, from a line's first onset to its last
FILL = (0.6, 1.0)  # of the room for onsets, within which a reference's rhythm suits a line
LIKE_LENGTH = 1.4  # lines whose syllables differ by more than this factor are no echoes
# The mean class of height that each section is brought to, so that a chorus lifts.
HEIGHTS = {"verse": 3.5, "pre-chorus": 5.5, "chorus": 7.0, "bridge": 6.0}
STAND_INS = {"pre-chorus": "bridge", "bridge": "pre-chorus", "post-chorus": "chorus"}


def model_label(label: str) -> int:
    """The corpora label nobody's singing as an intro or a solo."""
    sung = {"intro": "verse", "outro": "post-chorus"}.get(label, label)
    return SECTIONS.index(sung if sung in SECTIONS else "bridge")


def reference_classes(reference: Reference | None, label: str, n_phrases: int) -> np.ndarray:
    """[phrase, attribute], from the reference's fullest section of that kind, or of a like one."""
    if reference is None:
        return np.zeros((n_phrases, len(NAMES)), int)
    name, labels = SECTIONS[model_label(label)], reference.outline.labels
    wanted, stand_in = (SECTIONS.index(each) for each in (name, STAND_INS.get(name, name)))
    liking = 2 * (labels == wanted) + (labels == stand_in)
    section = np.argmax(liking - 0.01 * np.abs(reference.n_lines - max(n_phrases, 4)))
    lines = np.arange(n_phrases) % reference.n_lines[section]
    lines[-1] = reference.n_lines[section] - 1
    classes = reference.classes[reference.n_lines[:section].sum() + lines]
    heights = classes[:, HEIGHT] - classes[:, HEIGHT].mean()
    classes[:, HEIGHT] = np.rint(0.7 * heights + HEIGHTS.get(name, 5.0)).clip(1, N_CLASSES)
    return classes


def syllables_per_second(
    classes: np.ndarray, asked: np.ndarray, edges: np.ndarray, tempo: float
) -> float:
    """The pace of the reference, within what is comfortable, unless the writer sets it."""
    speeds = [asked[DENSITY], N_CLASSES + 1 - asked[NAMES.index("length")]]
    if given := [speed for speed in speeds if 1 <= speed <= N_CLASSES]:
        return float(np.geomspace(*ASKED_PACE, N_CLASSES)[given[0] - 1])
    values = value_of(classes, edges)
    per_beat = values[:, DENSITY] * np.nan_to_num(values[:, SYLLABIC], nan=0.9)
    paces = per_beat * SUNG_SHARE * tempo / 60
    known = paces[~np.isnan(paces)]
    return float(np.clip(np.median(known) if len(known) else np.mean(USUAL_PACE), *USUAL_PACE))


def suited(classes: np.ndarray, phrase: Phrase, room: Room, edges: np.ndarray) -> np.ndarray:
    """A rhythm that would leave this slot half empty or overfull gives way to one that fills it."""
    room_q = max(room.latest(phrase.n_bars), 2) / STEPS_PER_QUARTER
    fill = len(phrase.words) / value_of(classes, edges)[DENSITY] / room_q
    if FILL[0] <= fill <= FILL[1]:
        return classes
    values = np.full(len(NAMES), np.nan)
    values[DENSITY] = len(phrase.words) / (np.mean(FILL) * room_q)
    return np.where(OF_RHYTHM, classes_of(values, edges), classes)


def told(classes: np.ndarray, asked: np.ndarray, echo: int) -> np.ndarray:
    """The reference yields to the writer in all of rhythm or of pitch, and to an echo likewise."""
    of_rhythm = OF_RHYTHM | (np.arange(len(NAMES)) == SYLLABIC)
    keeps_rhythm = echo == NEW and not asked[of_rhythm].any()
    keeps_pitch = echo <= SAME_RHYTHM and not asked[~of_rhythm].any()
    is_kept = np.where(of_rhythm, keeps_rhythm, keeps_pitch)
    is_kept[HEIGHT] = echo <= SAME_RHYTHM
    return np.where(asked, asked, classes * is_kept)


def echo_of(tune: list[Phrase], at: int, random: np.random.Generator) -> tuple[Phrase | None, int]:
    """Fours of lines go A B A' C, with B in A's rhythm, and the next four go much as the first."""
    phrase = tune[at]
    options = [(4, VARIED if phrase.is_closing else CLOSE)]  # phrases back, and the kind of echo
    third_line = CLOSE if random.random() < 0.6 else VARIED
    if at % 4 == 2 and not phrase.is_closing:
        options.append((2, third_line))
    if at > 0 and tune[at - 1].words.letters == phrase.words.letters:
        options.append((1, VARIED))
    options += [(2, SAME_RHYTHM), (1, SAME_RHYTHM)]
    for back, echo in options:
        earlier = tune[at - back] if back <= at else None
        if earlier and earlier.n_bars == phrase.n_bars:
            fewer, more = sorted([len(earlier.words), len(phrase.words)])
            if more <= LIKE_LENGTH * fewer:
                return earlier, echo
    return None, NEW
