"""Whether a performance follows its plan, bar by bar."""

from typing import NamedTuple

import numpy as np

from ...features.analysis.bars import EARLY_S, describe_bars
from ...features.analysis.plan_contract import Plan, chord_of, numbers_of
from ...features.analysis.results import Beats, Chords, Keys
from ...features.analysis.voices import pitched_notes
from ...music.piece import Piece

SPARSEST = 0.25  # notes a beat: the plan's lowest level, so that silence is a finite error


class Obedience(NamedTuple):
    """A row for each bar. NaN stands where the plan says nothing, or nothing was struck."""

    density: np.ndarray  # notes a beat
    planned_density: np.ndarray
    register: np.ndarray  # the mean MIDI pitch
    planned_register: np.ndarray
    n_under_chords: np.ndarray  # notes struck where a chord is planned
    n_chord_tones: np.ndarray  # those of them that belong to it

    @property
    def chord_tone_share(self) -> float:
        total = self.n_under_chords.sum()
        return float(self.n_chord_tones.sum() / total) if total else np.nan

    @property
    def density_error(self) -> float:
        """In doublings."""
        played, planned = np.maximum((self.density, self.planned_density), SPARSEST)
        return _mean(np.abs(np.log2(played / planned)))

    @property
    def register_error(self) -> float:
        """In semitones."""
        return _mean(np.abs(self.register - self.planned_register))


def obedience(piece: Piece, plan: Plan, bar_lines_s: np.ndarray, from_s: float = 0.0) -> Obedience:
    """Of the bars that start at `from_s` or later. Row i of the plan starts at line i."""
    n_bars = min(len(plan.values), len(bar_lines_s) - 1)
    lines_s = np.asarray(bar_lines_s, float)[: n_bars + 1]
    planned = {name: column[:n_bars] for name, column in numbers_of(plan).items()}
    n_notes, register = _played(piece, lines_s)
    columns = (
        n_notes / planned["beats"],
        planned["density"],
        np.where(n_notes > 0, register, np.nan),
        planned["register"],
        *_chord_tones(piece, planned, lines_s),
    )
    return Obedience(*(column[lines_s[:-1] >= from_s - EARLY_S] for column in columns))


def _played(piece: Piece, lines_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each bar's number of notes and register, counted as they are for the plans of real music."""
    ones, nothing = np.ones(len(lines_s)), (np.zeros(0), np.zeros(0), [], np.zeros(0), "")
    one_beat_a_bar = Beats(lines_s, ones > 0, ones, ones, "score")
    bars = describe_bars(piece, one_beat_a_bar, Chords(*nothing), Keys(*nothing))
    rows = np.searchsorted(bars.start_s[1:], (lines_s[:-1] + lines_s[1:]) / 2)
    is_reached = lines_s[:-1] <= bars.start_s[-1] + 0.1
    return (bars.density * np.maximum(bars.n_beats, 1))[rows] * is_reached, bars.register[rows]


def _chord_tones(
    piece: Piece, planned: dict[str, np.ndarray], lines_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    n_bars, notes = len(lines_s) - 1, pitched_notes(piece)
    is_tone = np.zeros((n_bars, 2, 12), bool)
    for half in range(2):
        fields = (planned[f"{name}_{half + 1}"] for name in ("root", "quality", "bass"))
        for bar, (root, quality, bass) in enumerate(zip(*fields, strict=True)):
            chord = (
                None if np.isnan(root + quality) else chord_of(root, quality, np.nan_to_num(bass))
            )
            is_tone[bar, half, list(chord.pitch_classes if chord else ())] = True
    halves_s = np.interp(np.arange(2 * n_bars + 1) / 2, np.arange(n_bars + 1), lines_s)
    place = np.searchsorted(halves_s, notes.onset_s + EARLY_S, "right") - 1
    inside = (place >= 0) & (place < 2 * n_bars)
    bar, half = np.divmod(place[inside], 2)
    return (
        np.bincount(bar, is_tone[bar, half].any(axis=1), n_bars),
        np.bincount(bar, is_tone[bar, half, notes.pitch[inside] % 12], n_bars),
    )


def _mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
