"""How well chords, keys, phrases and repeats agree with annotations."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from ....music.chords import Chord
from ..context_network import Weights
from ..form import find_form, phrase_of_bars, roles_of
from ..harmony import find_harmony
from ..results import NEW, Beats, Chords, Form, Keys, Phrases, bar_lines_s
from .harmony_corpus import Annotated
from .harmony_lessons import is_same_place, repeated_bars, span_at

STEP_S = 0.05
WINDOWS_S = (0.5, 3.0)


class Tally:
    """Means over all that was added, and of its more and less confident halves."""

    def __init__(self) -> None:
        self.values: dict[str, list[np.ndarray]] = defaultdict(list)
        self.confidences: dict[str, list[np.ndarray]] = defaultdict(list)

    def add(self, name: str, values: np.ndarray | float, sure: np.ndarray | None = None) -> None:
        self.values[name].append(np.atleast_1d(values))
        if sure is not None:
            self.confidences[name].append(sure)

    def means(self) -> dict[str, float]:
        means = {}
        for name, parts in self.values.items():
            groups = {name: (values := np.concatenate(parts))}
            if self.confidences[name]:
                sure = np.concatenate(self.confidences[name])
                doubtful, confident = np.array_split(values[sure.argsort(kind="stable")], 2)
                groups |= {f"{name}_confident": confident, f"{name}_doubtful": doubtful}
                groups[f"{name}_confidence"] = sure
            means |= {key: round(float(v.mean()), 4) for key, v in groups.items() if len(v)}
        return means


def scores_of(
    pieces: Iterable[Annotated], weights: Weights, beats_of: Callable[[Annotated], Beats]
) -> dict[str, float]:
    """Chords and keys are weighted by time, boundaries by piece, and the rest by bar."""
    tally = Tally()
    for known in pieces:
        beats = beats_of(known)
        if known.chords or known.keys:
            chords, keys = find_harmony(known.piece, beats, weights)
            times_s = np.arange(known.piece.notes.onset_us[0] / 1e6, known.piece.seconds, STEP_S)
            if known.chords:
                add_chords(tally, known.chords, chords, times_s + STEP_S / 3)
            if known.keys:
                add_keys(tally, known.keys, keys, times_s)
        if known.phrases:
            form = find_form(known.piece, beats, None, weights)
            add_form(tally, known.phrases, form, bar_lines_s(beats, known.piece.seconds))
    return tally.means()


def add_chords(tally: Tally, wanted: Chords, found: Chords, times_s: np.ndarray) -> None:
    """Major or minor is asked only where the annotation is one of them, sevenths aside."""
    times_s = times_s[span_at(wanted, times_s) >= 0]
    theirs, ours = (
        np.array([*map(_codes, chords.chord), _codes(None)])[span_at(chords, times_s)]
        for chords in (wanted, found)
    )
    is_right = np.logical_and.accumulate(theirs == ours, axis=1)
    tally.add("chord_root", is_right[:, 0])
    tally.add("chord_major_minor", is_right[theirs[:, 1] != 0, 1])
    tally.add("chord_quality", is_right[:, 2])
    tally.add("chord_full", is_right[:, 3], found.confidence[span_at(found, times_s)])


def add_keys(tally: Tally, wanted: Keys, found: Keys, times_s: np.ndarray) -> None:
    times_s = times_s[span_at(wanted, times_s) >= 0]
    theirs, ours = (
        np.array([*((k.sharps, k.is_minor) for k in keys.key), (99, 0)])[span_at(keys, times_s)]
        for keys in (wanted, found)
    )
    tally.add("key_signature", theirs[:, 0] == ours[:, 0])
    sure = np.append(found.confidence, 0)[span_at(found, times_s)]
    tally.add("key", (theirs == ours).all(axis=1), sure)


def add_form(tally: Tally, wanted: Phrases, form: Form, lines_s: np.ndarray) -> None:
    add_boundaries(tally, wanted, lines_s[:-1][form.starts_phrase])
    phrase = phrase_of_bars(wanted, lines_s)
    starts = np.diff(phrase, prepend=-1) > 0
    tally.add("starts_phrase", (starts == form.starts_phrase)[1:], form.phrase_confidence[1:])
    said = form.starts_phrase & (np.arange(len(starts)) > 0)
    tally.add("found_start", starts[said], form.phrase_confidence[said])
    tally.add("role", roles_of(wanted.letter)[phrase] == form.role, form.role_confidence)
    is_right = add_repeats(tally, wanted, lines_s, form.earlier_bar)
    is_right |= (form.relation == NEW) & ~repeated_bars(wanted, lines_s)
    tally.add("relation", is_right, form.relation_confidence)


def add_repeats(
    tally: Tally, wanted: Phrases, lines_s: np.ndarray, earlier_bar: np.ndarray
) -> np.ndarray:
    """Gives which bars point to the right place."""
    is_right = is_same_place(wanted, lines_s, earlier_bar)
    tally.add("repeat_precision", is_right[earlier_bar >= 0])
    tally.add("repeat_recall", is_right[repeated_bars(wanted, lines_s)])
    return is_right


def add_boundaries(tally: Tally, wanted: Phrases, starts_s: np.ndarray) -> None:
    """F1. The start of the first phrase is no boundary."""
    theirs_s = wanted.start_s[1:]
    for window_s in WINDOWS_S:
        ours_s, n_hits, i = starts_s[1:], 0, 0
        for time_s in theirs_s:
            i = max(i, np.searchsorted(ours_s, time_s - window_s))
            if i < len(ours_s) and ours_s[i] <= time_s + window_s:
                n_hits, i = n_hits + 1, i + 1
        tally.add(f"boundary_f1_{window_s:g}s", 2 * n_hits / max(len(ours_s) + len(theirs_s), 1))


def _codes(chord: Chord | None) -> tuple[int, int, int, int]:
    """Root, major or minor, all its notes, and bass."""
    if chord is None:
        return -1, -1, -1, -1
    triad = (chord.degrees >= {"3", "5"}) + 2 * (chord.degrees >= {"b3", "5"})
    return (
        chord.root,
        triad,
        sum(1 << tone for tone in {i % 12 for i in chord.intervals}),
        chord.bass,
    )
