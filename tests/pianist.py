"""A small performance with known bars, repeats, cadences and pedalling, and ways to spoil it."""

from dataclasses import replace

import numpy as np

from notelake.music.piece import SUSTAIN, Notes, Pedals, Piece, columns, select

BAR_S = 2.0
# Each bar: its chord, and its tune in quavers.
PHRASE = (
    ((48, 52, 55), (72, 74, 76, 72, 79, 76, 74, 72)),
    ((41, 48, 57), (77, 81, 79, 77, 72, 74, 77, 81)),
    ((43, 50, 59), (79, 74, 71, 74, 79, 77, 74, 71)),
    ((48, 52, 55), (72, 79, 76, 79, 84, 79, 76, 72)),
)


def performance(semitones=(0, 0, 0, 0)):
    """The phrase once in each of these keys, and then a long tonic chord."""
    notes, pedals = [], []
    for bar, (shift, (chord, tune)) in enumerate((s, each) for s in semitones for each in PHRASE):
        at = bar * BAR_S
        notes += [(at, 1.9, pitch + shift, 70) for pitch in chord]
        notes += [(at + i / 4, 0.22, p + shift, 90 - 8 * (i % 4)) for i, p in enumerate(tune)]
        pedals += [(at + 0.1, 127), (at + 1.9, 0)]
    notes += [(at + BAR_S, 3, pitch + semitones[-1], 60) for pitch in (36, 48, 55, 64, 72)]
    onset, length, pitch, velocity = np.array(sorted(notes)).T
    time, value = np.array(pedals).T
    return Piece(
        columns(Notes, np.rint(onset * 1e6), length * 1e6, pitch, velocity, 0 * pitch),
        columns(Pedals, np.rint(time * 1e6), 0 * time + SUSTAIN, value, 0 * time),
    )


def changed(piece, from_s=0.0, to_s=np.inf, **changes):
    """Each change is a function from a column of the notes to what it becomes in that time."""
    notes = piece.notes
    inside = (notes.onset_us >= from_s * 1e6) & (notes.onset_us < to_s * 1e6)
    new = {n: np.where(inside, f(getattr(notes, n)), getattr(notes, n)) for n, f in changes.items()}
    return replace(piece, notes=columns(Notes, *notes._replace(**new)))


def scrambled(piece, from_s=0.0, to_s=np.inf):
    random = np.random.default_rng(0)
    return changed(piece, from_s, to_s, pitch=lambda p: p + random.integers(-6, 6, len(p)))


def thinned(piece, from_s=0.0):
    """With one note in three."""
    is_kept = (piece.notes.onset_us < from_s * 1e6) | (np.arange(len(piece.notes.pitch)) % 3 == 0)
    return replace(piece, notes=select(piece.notes, is_kept))
