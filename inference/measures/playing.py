"""How a stretch of piano is played: density, register, dynamics and pedal."""

from typing import NamedTuple

import numpy as np

from ...features.analysis.voices import pitched_notes
from ...music.piece import Piece, sustain_moves_s


class Playing(NamedTuple):
    """Means over notes are NaN where nothing is struck."""

    density: float  # notes a second
    register: float  # the mean MIDI pitch
    velocity: float
    velocity_spread: float  # the standard deviation
    pedal_share: float
    pedal_changes: float  # presses a minute
    pitch_classes: np.ndarray  # twelve shares of the notes


def playing(piece: Piece, start_s: float, end_s: float) -> Playing:
    notes, seconds = pitched_notes(piece), max(end_s - start_s, 1e-3)
    inside = (notes.onset_s >= start_s) & (notes.onset_s < end_s)
    pitch, velocity = notes.pitch[inside], notes.velocity[inside]
    means = (pitch.mean(), velocity.mean(), velocity.std()) if len(pitch) else (np.nan,) * 3
    register, force, spread = map(float, means)
    down_s, up_s = sustained_s(piece)
    return Playing(
        len(pitch) / seconds,
        register,
        force,
        spread,
        float((up_s.clip(start_s, end_s) - down_s.clip(start_s, end_s)).sum() / seconds),
        float(60 * ((down_s >= start_s) & (down_s < end_s)).sum() / seconds),
        np.bincount(pitch % 12, minlength=12) / max(len(pitch), 1),
    )


def sustained_s(piece: Piece) -> tuple[np.ndarray, np.ndarray]:
    """When the sustain pedal goes down, and when it rises: at infinity, if it never does."""
    moves_s = sustain_moves_s(piece.pedals)
    return moves_s[::2], np.append(moves_s, np.inf)[1::2]
