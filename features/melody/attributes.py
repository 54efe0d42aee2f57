"""CSL-L2M's twelve statistics of a line, and the classes in which the composer is told them."""

import numpy as np

from .lead import FREE, LANGUAGES, STEPS_PER_QUARTER, Lead

# By our name, with the paper's.
ATTRIBUTES = {
    "height": "PM",
    "pitch_spread": "PV",
    "range": "PR",
    "length": "DM",
    "length_spread": "DV",
    "length_range": "DR",
    "rising": "DMM",
    "arpeggios": "AA",
    "semitones": "CM",
    "eighths": "MCD",
    "density": "ND",
    "syllabic": "Align",
}
NAMES = list(ATTRIBUTES)
HEIGHT, DENSITY, SYLLABIC = (NAMES.index(name) for name in ("height", "density", "syllabic"))
OF_RHYTHM = np.isin(NAMES, ["length", "length_spread", "length_range", "eighths", "density"])
N_CLASSES = 9  # from 1; 0 is "not known"
ARPEGGIO_SEMITONES = (0, 3, 4, 7, 10, 11, 12, 13, 14)


def measured(
    line: np.ndarray,
    onset: np.ndarray,
    length: np.ndarray,
    height: np.ndarray,
    n_syllables: np.ndarray,
) -> np.ndarray:
    """[line, attribute], from notes in order. `height` is pitch above the song's centre."""
    n_notes = np.bincount(line)
    first, last = np.cumsum(n_notes) - n_notes, np.cumsum(n_notes) - 1
    interval, follows = np.diff(height, prepend=0), np.diff(line, prepend=-1) == 0

    def spread(values: np.ndarray) -> list[np.ndarray]:
        mean = np.bincount(line, values) / n_notes
        deviation = np.sqrt(np.bincount(line, (values - mean[line]) ** 2) / n_notes)
        return [
            mean,
            deviation,
            np.maximum.reduceat(values, first) - np.minimum.reduceat(values, first),
        ]

    def share_of_intervals(is_counted: np.ndarray) -> np.ndarray:
        return np.bincount(line, is_counted & follows) / np.maximum(n_notes - 1, 1)

    span_q = np.where(n_notes > 1, onset[last] - onset[first], length[first]) / STEPS_PER_QUARTER
    return np.column_stack(
        [
            *spread(height),
            *spread(length / STEPS_PER_QUARTER),
            share_of_intervals(interval > 0),
            share_of_intervals(np.isin(np.abs(interval), ARPEGGIO_SEMITONES)),
            share_of_intervals(np.abs(interval) == 1),
            np.bincount(line, length == STEPS_PER_QUARTER // 2) / n_notes,
            n_notes / span_q,
            n_syllables / n_notes,
        ]
    )


def attributes_of(lead: Lead) -> np.ndarray:
    """NaN for the rhythm of a line in free time, and for melismas where there are no words."""
    _, onset, length, pitch = lead.notes
    values = measured(
        lead.line_of_note, onset, length, pitch - lead.setting.centre, lead.n_syllables
    )
    values[np.ix_((lead.lines.is_timed == 0) | (lead.setting.meter == FREE), OF_RHYTHM)] = np.nan
    if lead.setting.language == LANGUAGES.index("none"):
        values[:, SYLLABIC] = np.nan
    return values


def class_edges(values: np.ndarray) -> np.ndarray:
    """[attribute, N_CLASSES - 1], so that the classes hold equal shares of these lines."""
    shares = np.arange(1, N_CLASSES) / N_CLASSES
    known = (column[~np.isnan(column)] for column in values.T)
    return np.array([np.quantile(each if len(each) else [1.0], shares) for each in known]).round(4)


def classes_of(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A value that is common enough to fill several classes takes the outermost of them."""
    rounded = values.round(4)[..., None]
    lowest, highest = (rounded > edges).sum(-1), (rounded >= edges).sum(-1)
    classes = np.where(lowest + highest < N_CLASSES, lowest, highest)
    return np.where(np.isnan(values), 0, classes + 1)


def value_of(classes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The middle of each class, for classes [..., attribute]."""
    low, high = edges[:, :1] - np.diff(edges)[:, :1], edges[:, -1:] + np.diff(edges)[:, -1:]
    bounds = np.hstack([low, edges, high])
    middles = np.hstack([np.full((len(edges), 1), np.nan), (bounds[:, :-1] + bounds[:, 1:]) / 2])
    return middles[np.arange(len(edges)), classes]
