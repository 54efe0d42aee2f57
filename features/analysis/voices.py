"""The pitched notes of a piece as they sound, and which of them carry the tune."""

from typing import NamedTuple

import numpy as np

from ...music.piece import DRUM_CHANNEL, US_PER_S, Piece, select, sustain_moves_s
from ...support.jit import kernel

FIRST_NOISE = 115  # General MIDI's programs from the woodblock on have no pitch
TOGETHER_S = 0.04
SEMITONES_PER_VELOCITY = 0.3  # a louder note stands out as a higher one does
TUNE_REACH = 10.0  # in semitones below its last note, while that is held
TUNE_FALL_PER_S = 6.0


class Pitched(NamedTuple):
    """In order of onset."""

    onset_s: np.ndarray
    release_s: np.ndarray
    pitch: np.ndarray
    velocity: np.ndarray
    track: np.ndarray


def pitched_notes(piece: Piece) -> Pitched:
    notes, tracks = piece.notes, piece.tracks
    kept = ((tracks.channel != DRUM_CHANNEL) & (tracks.program < FIRST_NOISE))[notes.track]
    onset_s = notes.onset_us[kept] / US_PER_S
    return Pitched(
        onset_s,
        onset_s + notes.duration_us[kept] / US_PER_S,
        *(column[kept].astype(np.int64) for column in (notes.pitch, notes.velocity, notes.track)),
    )


def damped_s(piece: Piece, notes: Pitched) -> np.ndarray:
    """When each note stops: at its release, or when its channel's sustain pedal next rises."""
    pedals, ends_s = piece.pedals, notes.release_s.copy()
    for channel in np.flatnonzero(np.bincount(pedals.channel)):
        moves_s = np.append(sustain_moves_s(select(pedals, pedals.channel == channel)), np.inf)
        rows = np.flatnonzero((piece.tracks.channel == channel)[notes.track])
        following = np.searchsorted(moves_s, ends_s[rows], "right")
        ends_s[rows] = np.where(following % 2, moves_s[following], ends_s[rows])
    return ends_s


def tune_of(notes: Pitched) -> tuple[np.ndarray, bool]:
    """Which notes are in the tune, and whether it has a track to itself."""
    n_notes = np.bincount(notes.track, minlength=1)
    n_struck = _n_struck(notes.onset_s, notes.track, len(n_notes))
    pitch, velocity = (
        np.bincount(notes.track, column, 1) / np.maximum(n_notes, 1)
        for column in (notes.pitch, notes.velocity)
    )
    single = n_struck / np.maximum(n_notes, 1)
    # A tune is one line, in a singer's range, loud, and heard for much of the piece.
    plenty = np.minimum(n_struck / max(n_struck.max(), 1), 0.4)
    score = 8 * single + 8 * plenty + velocity / 20 - np.maximum(abs(pitch - 70) - 9, 0) / 3
    lead = int(np.where(n_notes > 0, score, -np.inf).argmax())
    is_apart = bool(single[lead] > 0.85 and n_notes[lead] < len(notes.pitch))
    is_candidate = notes.track == lead if is_apart else np.ones(len(notes.pitch), bool)
    salience = notes.pitch + SEMITONES_PER_VELOCITY * notes.velocity
    reach = np.inf if is_apart else TUNE_REACH
    return _skyline(notes.onset_s, notes.release_s, salience, is_candidate, reach), is_apart


@kernel
def _n_struck(onset_s: np.ndarray, track: np.ndarray, n_tracks: int) -> np.ndarray:
    """For each track, counting a chord once."""
    counts, last_s = np.zeros(n_tracks, np.int64), np.zeros(n_tracks)
    for i in range(len(track)):
        if counts[track[i]] == 0 or onset_s[i] - last_s[track[i]] > TOGETHER_S:
            counts[track[i]] += 1
            last_s[track[i]] = onset_s[i]
    return counts


@kernel
def _skyline(
    onset_s: np.ndarray,
    release_s: np.ndarray,
    salience: np.ndarray,
    is_candidate: np.ndarray,
    reach: float,
) -> np.ndarray:
    is_tune, last = np.zeros(len(onset_s), np.bool_), -1
    for i in range(len(onset_s)):
        if not is_candidate[i]:
            continue
        if last >= 0 and onset_s[i] - onset_s[last] < TOGETHER_S:
            if salience[i] <= salience[last]:
                continue
            is_tune[last] = False
        elif last >= 0:
            fall = TUNE_FALL_PER_S * max(onset_s[i] - release_s[last] + 0.2, 0.0)
            if salience[i] < salience[last] - reach - fall:
                continue
        is_tune[i], last = True, i
    return is_tune
