"""What each bar offers as evidence of phrases and sections."""

from typing import NamedTuple

import numpy as np

from ...music.piece import Piece
from ...support.jit import kernel
from .bar_likeness import N_SLOTS, Likeness, Placed, likeness_of
from .results import Beats, bar_lines_s, in_beats
from .voices import Pitched, pitched_notes, tune_of

# The first three are kept for each quarter of a bar.
N_NOTES, N_TUNE_NOTES, TUNE_HELD = 0, 4, 8
LONGEST_STEP, LAST_STEP, VELOCITY, PITCH, TUNE_VELOCITY, TUNE_PITCH, LOWEST, HIGHEST = range(12, 20)
N_SUMS = 20
LEAST_TUNE_NOTES = 3  # in a bar, for the tune to have entered


class BarEvidence(NamedTuple):
    lines_s: np.ndarray
    is_silent: np.ndarray  # nothing pitched is struck
    likeness: Likeness
    features: np.ndarray


def evidence_of(piece: Piece, beats: Beats) -> BarEvidence:
    lines_s, notes = bar_lines_s(beats, piece.seconds), pitched_notes(piece)
    n, (is_tune, is_apart) = len(lines_s) - 1, tune_of(notes)
    placed, n_beats = _placed(notes, beats, lines_s)
    likeness = likeness_of(notes, is_tune, placed, n)
    sums = _sums(*placed, notes.pitch, notes.velocity, is_tune, n)
    n_notes, n_tune = (sums[:, first : first + 4].sum(axis=1) for first in (N_NOTES, N_TUNE_NOTES))

    # Levels count from the piece's own, and are 0 where there is nothing to measure.
    counts = np.stack((n_notes, n_notes, n_tune, n_tune, n_notes > 0, n_notes > 0), axis=1)
    levels = sums[:, VELOCITY:] / np.maximum(counts, 1)
    levels -= sums[:, VELOCITY:].sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    levels = (levels * (counts > 0) / (10, 5, 12, 5, 6, 6)).clip(-3, 3)
    busy = np.log((sums[:, N_NOTES : N_NOTES + 4] + 1) / (n_notes.mean() / 4 + 1))

    bars, lengths_s = np.arange(n), np.maximum(np.diff(lines_s), 0.1)
    entry, usual_s = (n_tune >= LEAST_TUNE_NOTES).argmax(), np.sort(lengths_s)[n // 2]
    first_heard = bars - likeness.signs[:, 0, 4] - entry
    around = np.stack((bars - entry, first_heard, first_heard - 8, first_heard - 16), axis=1)
    local = np.column_stack(
        (
            busy,
            np.sqrt(sums[:, N_TUNE_NOTES:TUNE_HELD]) / 1.5,
            np.minimum(sums[:, TUNE_HELD:LONGEST_STEP] / 4, 1),
            sums[:, LONGEST_STEP:VELOCITY] / N_SLOTS,
            levels,
            n_notes == 0,
        )
    )
    repeats = (
        likeness.own,
        likeness.context,
        likeness.signs[..., :4].reshape(n, -1),
        likeness.near,
    )
    place = (
        np.tanh(around / 4),
        np.exp(-bars[:, None] / (1, 6, 30)),
        np.exp(-bars[::-1, None] / (1, 6, 30)),
        np.log(lengths_s / usual_s).clip(-1, 1),
        np.minimum(n_beats, 8) / 4 - 1,
        np.tile((np.log(usual_s / 3).clip(-2, 1), is_apart), (n, 1)),
        likeness.semitones[:, 0] != 0,
        (bars - likeness.partner[:, 0]) % 4 == 0,
    )
    # What surrounds a bar's other hearings tells of its own place too.
    partners = local[likeness.partner].reshape(n, -1) * np.repeat(likeness.own, local.shape[1], 1)
    features = np.column_stack((local, 2 * np.column_stack(repeats), *place, partners / 2))
    return BarEvidence(lines_s, n_notes == 0, likeness, features.astype(np.float32))


def _placed(notes: Pitched, beats: Beats, lines_s: np.ndarray) -> tuple[Placed, np.ndarray]:
    """Also gives each bar's beats."""
    beats_s = beats.time_s if len(beats.time_s) > 1 else np.array([0.0, 0.5])
    edge_periods_s = beats_s[[1, -1]] - beats_s[[0, -2]]
    lines, onsets, releases = in_beats(
        beats_s, edge_periods_s, lines_s[-1], lines_s, notes.onset_s, notes.release_s
    )
    n_beats = np.diff(lines)
    lengths = np.maximum(n_beats, 0.25)
    if len(lengths) > 2:  # a pickup is the end of a whole bar, and the last bar the start of one
        lengths[0], lengths[-1] = max(lengths[1], lengths[0]), lengths[-2]
    starts = np.append(lines[1] - lengths[0], lines[1:-1])
    n_slots = np.where(beats.is_compound | (np.rint(lengths) % 3 == 0), 12, N_SLOTS)
    per_beat = n_slots / lengths
    bar = np.searchsorted(np.maximum.accumulate(starts[1:] - 0.5 / per_beat[:-1]), onsets)
    slot = np.rint((onsets - starts[bar]) * per_beat[bar]).clip(0, N_SLOTS - 1).astype(np.int64)
    return Placed(bar, slot, np.ceil((releases - onsets) * per_beat[bar]).astype(np.int64)), n_beats


@kernel
def _sums(
    bar: np.ndarray,
    slot: np.ndarray,
    n_slots: np.ndarray,
    pitch: np.ndarray,
    velocity: np.ndarray,
    is_tune: np.ndarray,
    n_bars: int,
) -> np.ndarray:
    sums, next_at = np.zeros((n_bars, N_SUMS)), (n_bars + 1) * N_SLOTS
    for i in range(len(pitch) - 1, -1, -1):
        b, at = bar[i], bar[i] * N_SLOTS + slot[i]
        sums[b, N_NOTES + slot[i] // 4] += 1
        sums[b, VELOCITY] += velocity[i]
        sums[b, PITCH] += pitch[i]
        sums[b, LOWEST] = min(sums[b, LOWEST], pitch[i]) if sums[b, LOWEST] else pitch[i]
        sums[b, HIGHEST] = max(sums[b, HIGHEST], pitch[i])
        if is_tune[i]:
            sums[b, N_TUNE_NOTES + slot[i] // 4] += 1
            sums[b, TUNE_VELOCITY] += velocity[i]
            sums[b, TUNE_PITCH] += pitch[i]
            step = min(next_at - at, 2 * N_SLOTS)  # to the tune's next note
            sums[b, LONGEST_STEP] = max(sums[b, LONGEST_STEP], step)
            sums[b, LAST_STEP] = sums[b, LAST_STEP] or step
            for held in range(at, min(at + min(n_slots[i], step), n_bars * N_SLOTS)):
                sums[held // N_SLOTS, TUNE_HELD + held % N_SLOTS // 4] += 1
            next_at = at
    return sums
