"""What one piano can play of a piece, on the 4 ms clock."""

from typing import NamedTuple

import numpy as np

from ...music import piece as midi
from ...music.piece import DRUM_CHANNEL, MIN_NOTE_US, Batch, Notes, Pedals, Piece, batch_of, columns
from ...support.jit import inlined, interpreted, kernel
from .contract import LEVEL_VALUES, N_KEYS, N_LEVELS, N_PEDALS, TICK_US

ONSET, RELEASED, KEY, VELOCITY = range(4)
TIME, PEDAL, LEVEL = range(3)
CONTROLLERS = (midi.SUSTAIN, midi.SOSTENUTO, midi.SOFT)


class Performance(NamedTuple):
    """int32 rows in order of time. No key sounds two notes at once."""

    notes: np.ndarray  # ONSET and RELEASED in ticks, KEY, VELOCITY
    pedals: np.ndarray  # TIME in ticks, PEDAL from 0 to 2, the LEVEL that it changes to


def performance_of(piece: Piece) -> Performance:
    return Performance(*project(batch_of([piece]), 0))


def piece_of(performance: Performance) -> Piece:
    notes, pedals = performance.notes.astype(np.int64), performance.pedals.astype(np.int64)
    duration_us = np.maximum(MIN_NOTE_US, (notes[:, RELEASED] - notes[:, ONSET]) * TICK_US)
    first_track, first_channel = np.zeros(len(notes)), np.zeros(len(pedals))
    controller, value = (
        np.take(CONTROLLERS, pedals[:, PEDAL]),
        np.take(LEVEL_VALUES, pedals[:, LEVEL]),
    )
    return Piece(
        columns(
            Notes,
            notes[:, ONSET] * TICK_US,
            duration_us,
            notes[:, KEY],
            notes[:, VELOCITY],
            first_track,
        ),
        columns(Pedals, pedals[:, TIME] * TICK_US, controller, value, first_channel),
    )


def tick_at(seconds: float) -> int:
    """As a cut, this tick and all later ones are unseen, so nothing at or after `seconds` shows."""
    return interpreted(_tick)(round(seconds * midi.US_PER_S))


@inlined
def _tick(time_us: int) -> int:
    return (time_us + TICK_US // 2) // TICK_US


@inlined
def strike(notes: np.ndarray, latest: np.ndarray, n: int, onset: int, key: int) -> None:
    """Begin note `n`. A key that is struck while it is down ends the note that it was playing."""
    if latest[key] >= 0:
        notes[latest[key], RELEASED] = min(notes[latest[key], RELEASED], onset)
    notes[n, ONSET], notes[n, KEY], latest[key] = onset, key, n


@kernel
def project(batch: Batch, piece: int) -> tuple[np.ndarray, np.ndarray]:
    """Drums go. Unisons on one tick become the longest and loudest. All pedals act as one's."""
    onset_us, duration_us, pitch, velocity, track = batch.notes
    first, stop = batch.note_starts[piece], batch.note_starts[piece + 1]
    channels = batch.tracks.channel[batch.track_starts[piece] :]
    notes, latest, n = np.empty((stop - first, 4), np.int32), np.full(N_KEYS, -1, np.int64), 0
    for i in range(first, stop):
        if channels[track[i]] == DRUM_CHANNEL:
            continue
        onset, released = _tick(onset_us[i]), _tick(onset_us[i] + duration_us[i])
        same = latest[pitch[i]]
        if same >= 0 and notes[same, ONSET] == onset:
            notes[same, RELEASED] = max(notes[same, RELEASED], released)
            notes[same, VELOCITY] = max(notes[same, VELOCITY], velocity[i])
        else:
            strike(notes, latest, n, onset, pitch[i])
            notes[n, RELEASED], notes[n, VELOCITY] = released, velocity[i]
            n += 1

    time_us, controller, value, channel = batch.pedals
    first, stop = batch.pedal_starts[piece], batch.pedal_starts[piece + 1]
    pedals, levels, m = np.empty((stop - first, 3), np.int32), np.zeros(N_PEDALS, np.int64), 0
    for i in range(first, stop):
        pedal = (controller[i] > midi.SUSTAIN) + (controller[i] > midi.SOSTENUTO)
        level = value[i] * N_LEVELS // 128
        if level != levels[pedal] and channel[i] != DRUM_CHANNEL:
            pedals[m, TIME], pedals[m, PEDAL], pedals[m, LEVEL] = _tick(time_us[i]), pedal, level
            levels[pedal] = level
            m += 1
    return notes[:n], pedals[:m]
