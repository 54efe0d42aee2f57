"""What sounds in each beat, by pitch class: the evidence for chords and keys."""

from typing import NamedTuple

import numpy as np

from ...music.piece import Piece
from ...support.jit import kernel
from .results import Beats
from .voices import damped_s, pitched_notes, tune_of

LONGEST_FRAME_S = 1.05  # slower beats are halved, since a tracker may have missed every other
USUAL_FRAME_S = 0.6
EARLY_S = 0.05  # a note struck so little before a beat belongs to it
PEDALLED_S, PEDALLED_WEIGHT = 3.0, 0.6  # a note that only the pedal holds fades away
MOST_HALVES = 128  # that one note counts in
AROUND_FRAMES = 24

# The first four are kept for each half of a frame.
HELD, STRUCK, BASS, TUNE = 0, 2, 4, 6
LOW, DEPTH, AROUND, TUNE_LENGTH = 8, 9, 10, 11
N_CHANNELS, N_PLACES = 12, 3


class Frames(NamedTuple):
    edges_s: np.ndarray  # one more than there are frames
    chroma: np.ndarray  # frames by channels by pitch classes
    places: np.ndarray  # frames by: starts a bar, starts its second half, log length

    @property
    def features(self) -> np.ndarray:
        return np.concatenate((self.chroma.reshape(len(self.places), -1), self.places), axis=1)

    @property
    def is_silent(self) -> np.ndarray:
        return self.chroma[:, HELD : HELD + 2].sum(axis=(1, 2)) == 0


def frames_of(piece: Piece, beats: Beats) -> Frames:
    notes = pitched_notes(piece)
    edges_s, places = _edges(beats, max(piece.seconds, 1e-3))
    halves_s = np.interp(np.arange(2 * len(edges_s) - 1) / 2, np.arange(len(edges_s)), edges_s)
    halves_s[1:-1] -= np.minimum(EARLY_S, np.diff(halves_s)[:-1] / 3)
    chroma = np.zeros((len(places), N_CHANNELS, 12), np.float32)
    is_tune = tune_of(notes)[0]
    tune_length_s = np.zeros(len(is_tune))
    tune_length_s[is_tune] = np.diff(notes.onset_s[is_tune], append=edges_s[-1])
    timed = (notes.onset_s, notes.release_s, damped_s(piece, notes))
    _fill(chroma, halves_s, *timed, notes.pitch, tune_length_s)
    np.sqrt(chroma, out=chroma)

    summed = np.cumsum(chroma[:, HELD] + chroma[:, HELD + 1], axis=0, dtype=np.float64)
    frames = np.arange(len(places))
    around = summed[np.minimum(frames + AROUND_FRAMES, frames[-1])]
    around[AROUND_FRAMES:] -= summed[:-AROUND_FRAMES]
    chroma[:, AROUND] = 5 * around / (around.sum(axis=1, keepdims=True) + 1e-6)
    return Frames(edges_s, chroma, places)


def _edges(beats: Beats, end_s: float) -> tuple[np.ndarray, np.ndarray]:
    inside = (beats.time_s > EARLY_S) & (beats.time_s < end_s - EARLY_S)
    known_s = np.concatenate(([0.0], beats.time_s[inside], [end_s]))
    opens_bar = beats.is_downbeat[beats.time_s <= EARLY_S].any()
    downbeats = np.flatnonzero(np.append(opens_bar, beats.is_downbeat[inside]))
    lengths, gaps_s = np.diff(downbeats), np.diff(known_s)
    n_parts = np.where(gaps_s > LONGEST_FRAME_S, 2 * np.ceil(gaps_s / 2 / LONGEST_FRAME_S), 1)
    firsts = np.append(0, np.cumsum(n_parts)).astype(int)
    edges_s = np.interp(np.arange(firsts[-1] + 1), firsts, known_s)
    places = np.zeros((firsts[-1], N_PLACES), np.float32)
    places[firsts[downbeats], 0] = 1
    places[firsts[(downbeats[:-1] + lengths // 2)[lengths % 2 == 0]], 1] = 1
    places[:, 2] = np.log(np.maximum(np.diff(edges_s), 0.15) / USUAL_FRAME_S)
    return edges_s, places


@kernel
def _fill(
    chroma: np.ndarray,
    halves_s: np.ndarray,
    onset_s: np.ndarray,
    release_s: np.ndarray,
    end_s: np.ndarray,
    pitch: np.ndarray,
    tune_length_s: np.ndarray,
) -> None:
    n_halves, first = len(halves_s) - 1, 0
    lowest = np.full(n_halves, 128)
    for i in range(len(pitch)):
        while first + 1 < n_halves and halves_s[first + 1] <= onset_s[i]:
            first += 1
        tone, lowness = pitch[i] % 12, min(max((72 - pitch[i]) / 24, 0.0), 1.0) ** 2
        channel = TUNE if tune_length_s[i] > 0 else STRUCK
        chroma[first // 2, channel + first % 2, tone] += 1
        chroma[first // 2, TUNE_LENGTH, tone] += min(tune_length_s[i], 2.0) ** 4 / 4
        stop_s = min(end_s[i], max(release_s[i], onset_s[i] + PEDALLED_S))
        for half in range(first, min(first + MOST_HALVES, n_halves)):
            start_s, next_s = max(halves_s[half], onset_s[i]), halves_s[half + 1]
            if start_s >= stop_s:
                break
            held_s = max(min(release_s[i], next_s) - start_s, 0.0)
            pedalled_s = min(stop_s, next_s) - start_s - held_s
            left = PEDALLED_WEIGHT * max(1 - (start_s - onset_s[i]) / PEDALLED_S, 0.0)
            share = (held_s + left * pedalled_s) / max(next_s - halves_s[half], 1e-6)
            if half > first and held_s + pedalled_s < 0.4 * (next_s - start_s):
                share *= 0.25  # legato
            else:
                lowest[half] = min(lowest[half], pitch[i])
            chroma[half // 2, HELD + half % 2, tone] += share
            chroma[half // 2, LOW, tone] += share * lowness / 2
    for half in range(n_halves):
        if lowest[half] < 128:
            chroma[half // 2, BASS + half % 2, lowest[half] % 12] = 1
            depth = min(max((64 - lowest[half]) / 16, 0.0), 1.75)
            chroma[half // 2, DEPTH, lowest[half] % 12] += depth**2 / 2
    # A band doubles its notes many times over, which says no more than doubling them twice.
    flat = chroma.reshape(-1)
    for i in range(len(flat)):
        flat[i] = min(flat[i], 3.0)
