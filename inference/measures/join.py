"""How a continuation takes over from its prompt. NaN means that there was nothing to judge."""

from typing import NamedTuple

import numpy as np

from ...features.analysis.voices import pitched_notes
from ...music.piece import Piece
from .playing import playing, sustained_s

AT_JOIN_S = 0.006  # what ends this near the join was ended by it: a tick and a half of EPC's clock
STUCK_S = 10.0  # a key or the pedal that stays down so long after the join was forgotten
SAME_ONSET_S = 0.03


class Step(NamedTuple):
    """From one stretch to another."""

    harmony: float  # the overlap of their shares of each pitch class
    density: float  # in doublings, either way
    velocity: float
    register: float  # in semitones


def held_notes_kept(prompt: Piece, piece: Piece, join_s: float) -> float:
    """The share of the prompt's keys that are down at the join, and are released in good time after it."""
    given, notes = pitched_notes(prompt), pitched_notes(piece)
    is_held = (given.onset_s < join_s - AT_JOIN_S) & (given.release_s >= join_s - 1e-3)
    goes_on = (notes.onset_s < join_s) & (notes.release_s > join_s + AT_JOIN_S)
    carried = notes.pitch[goes_on & (notes.release_s < join_s + STUCK_S)]
    return float(np.isin(given.pitch[is_held], carried).mean()) if is_held.any() else np.nan


def pedal_kept(prompt: Piece, piece: Piece, join_s: float) -> float:
    """Where the prompt leaves the sustain pedal down: 1 if it stays so, and rises in good time."""
    if np.isinf(_pressed_until_s(prompt, join_s - AT_JOIN_S)[0]):
        return np.nan
    since_s, until_s = _pressed_until_s(piece, join_s + AT_JOIN_S)
    return float(since_s < join_s and min(until_s, piece.seconds) < join_s + STUCK_S)


def join_gap_s(piece: Piece, join_s: float) -> float:
    onset_s = pitched_notes(piece).onset_s
    new_s = onset_s[onset_s >= join_s - AT_JOIN_S / 3]
    return float(max(new_s[0] - join_s, 0)) if len(new_s) else np.nan


def step(piece: Piece, before_s: tuple[float, float], after_s: tuple[float, float]) -> Step:
    before, after = playing(piece, *before_s), playing(piece, *after_s)
    # Half a note stands for none, so that silence is a large step and not an endless one.
    densities = [
        max(played.density, 0.5 / max(end_s - start_s, 1e-3))
        for played, (start_s, end_s) in ((before, before_s), (after, after_s))
    ]
    return Step(
        float(np.minimum(before.pitch_classes, after.pitch_classes).sum()),
        float(abs(np.log2(densities[1] / densities[0]))),
        abs(after.velocity - before.velocity),
        abs(after.register - before.register),
    )


def prompt_kept(prompt: Piece, piece: Piece) -> float:
    """The share of the prompt's notes that the piece has, on the same key at the same time."""
    given, found = (
        np.sort(notes.pitch * 1e6 + notes.onset_s) for notes in map(pitched_notes, (prompt, piece))
    )
    nearest = np.append(found, np.inf)[np.searchsorted(found, given - SAME_ONSET_S)]
    return float(np.mean(nearest <= given + SAME_ONSET_S)) if len(given) else np.nan


def _pressed_until_s(piece: Piece, at_s: float) -> tuple[float, float]:
    """The start and end of the press of the sustain pedal at that time, or infinity twice."""
    presses = zip(*sustained_s(piece), strict=True)
    return next(((down, up) for down, up in presses if down <= at_s < up), (np.inf, np.inf))
