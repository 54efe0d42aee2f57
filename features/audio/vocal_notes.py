"""The notes of a solo voice: one for each syllable, and more where its pitch moves on and stays."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_closing, median_filter
from scipy.special import expit

from ..paths import runs, steadiest_path
from .pitch import PitchTrack, track_pitch
from .spectra import FRAMES_PER_S, Spectra, spectra_of
from .vocal_network import SYLLABLES, syllable_inputs

FAINTEST_SYLLABLE = 0.25  # in the network's belief
SHORTEST_SYLLABLE_S = 0.08
FAINTEST_LEVEL = 0.02  # 34 dB below the loud passages: an echo, or a band in the headphones
SHORTEST_NOTE_S = 0.045
DROPOUT_FRAMES = 3  # the pitch may be lost for this long within a note
PITCH_STEP = 0.25  # semitones
NEW_NOTE_COST = 0.085  # in seconds spent a semitone away; half a cycle of vibrato stays below it
VIBRATO_CYCLE_S = 0.18
LONGEST_SCOOP_S, LONGEST_FALL_S = 0.18, 0.13
SMALLEST_STEP = 0.7  # semitones; less is the same note, drifting
HELD_PERCENTILE = 60  # notes are mostly met from below, and left downwards
IN_TUNE_NOTES = 3.0  # imagined at A440 beside the real ones, so that a few do not set the tuning
SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
SCALE_PULL = 0.25  # semitones by which a note between two goes to the one in the take's scale


class SungNotes(NamedTuple):
    """In order, and none overlaps the next."""

    start_s: np.ndarray
    end_s: np.ndarray
    pitch: np.ndarray  # MIDI numbers, in the singer's own tuning


@dataclass(frozen=True)
class Voice:
    notes: SungNotes
    clarity: np.ndarray  # for each note, the belief that a syllable begins with it
    sharp_cents: float  # the singer's tuning, against A440
    seconds: float


def find_notes(audio: np.ndarray, rate: int, pitch: PitchTrack | None = None) -> SungNotes:
    """`pitch` is the audio's pitch track, if that is already known."""
    spectra = spectra_of(audio, rate)
    return voice_in(spectra, pitch or track_pitch(audio, rate)).notes


def voice_in(spectra: Spectra, pitch: PitchTrack) -> Voice:
    rows = np.array(_notes(spectra, pitch) if pitch.is_voiced.sum() > 1 else []).reshape(-1, 4)
    start_s, end_s, sung, clarity = rows.T
    end_s = np.minimum(end_s, np.append(start_s[1:], spectra.seconds))
    weights = np.minimum(end_s - start_s, 0.6) / 0.3  # long notes are sung truer
    sharpness = np.angle(weights @ np.exp(2j * np.pi * sung) + IN_TUNE_NOTES) / (2 * np.pi)
    notes = SungNotes(start_s, end_s, _rounded(sung - sharpness, weights))
    return Voice(notes, clarity, 100 * float(sharpness), spectra.seconds)


def _rounded(sung: np.ndarray, weights: np.ndarray) -> np.ndarray:
    is_in_scale = np.isin((np.arange(12) - np.arange(12)[:, None]) % 12, SCALE)
    shares = np.bincount(np.rint(sung).astype(int) % 12, weights, 12)
    pull = SCALE_PULL * is_in_scale[(is_in_scale @ shares).argmax()]
    below = np.floor(sung).astype(int)
    return np.rint(sung + pull[(below + 1) % 12] - pull[below % 12]).astype(int)


def _notes(spectra: Spectra, pitch: PitchTrack) -> list[tuple[float, float, float, float]]:
    """The start, end, exact pitch and clarity of each."""
    times_s, frame_s = pitch.times_s, float(pitch.times_s[1] - pitch.times_s[0])
    level = np.interp(times_s * FRAMES_PER_S, np.arange(len(spectra.level)), spectra.level)
    is_voiced = pitch.is_voiced & (level > FAINTEST_LEVEL)
    if not is_voiced.any():
        return []
    sung = np.interp(times_s, times_s[is_voiced], pitch.midi_pitch[is_voiced])
    is_voiced |= np.asarray(binary_closing(is_voiced, np.ones(DROPOUT_FRAMES + 1)), bool)
    onsets_s, beliefs = _syllables(spectra)
    edges_s = [0.0, *onsets_s.tolist(), np.inf]

    notes = []
    for (start_s, end_s), belief in zip(pairwise(edges_s), [0.0, *beliefs], strict=True):
        first, stop = np.searchsorted(times_s, [start_s, end_s]).tolist()
        stretches = [run for run in runs(is_voiced[first:stop]) if run[2]] if stop > first else []
        for begin, end, _ in stretches:
            is_syllable = belief > 0 and begin * frame_s < SHORTEST_SYLLABLE_S
            if (end - begin) * frame_s < (SHORTEST_NOTE_S if is_syllable else LONGEST_FALL_S):
                continue
            frames = slice(first + begin, first + end)
            for a, b, held in _held_pitches(sung[frames], frame_s):
                from_s, to_s = (times_s[frames][0] + (at - 0.5) * frame_s for at in (a, b))
                if is_syllable and a == 0:
                    notes.append((start_s, to_s, held, belief))
                else:
                    notes.append((max(from_s, 0), to_s, held, 0.0))
            belief = 0.0
    return notes


def _syllables(spectra: Spectra) -> tuple[np.ndarray, np.ndarray]:
    """When each vowel begins, and the belief in that."""
    margin = sum(SYLLABLES.dilations)
    bands = np.pad(spectra.bands, ((margin, margin), (0, 0)))
    belief = expit(SYLLABLES(syllable_inputs(bands))[margin:-margin, 0])
    belief = np.pad(belief, 1)
    peaks = _peaks(belief)
    near = peaks[:, None] + np.arange(-1, 2)
    centres = (belief[near] ** 2 * near).sum(axis=1) / (belief[near] ** 2).sum(axis=1)
    return np.maximum(centres - 1, 0) / FRAMES_PER_S, belief[peaks]


def _peaks(belief: np.ndarray) -> np.ndarray:
    """As scipy.signal.find_peaks, which takes a second to import. Higher peaks displace near ones."""
    inner, reach = belief[1:-1], round(SHORTEST_SYLLABLE_S * FRAMES_PER_S) - 1
    is_peak = np.pad(
        (inner > belief[:-2]) & (inner >= belief[2:]) & (inner >= FAINTEST_SYLLABLE), 1
    )
    for peak in sorted(np.flatnonzero(is_peak), key=lambda frame: -belief[frame]):
        if is_peak[peak]:
            is_peak[max(peak - reach, 0) : peak] = is_peak[peak + 1 : peak + reach + 1] = False
    return np.flatnonzero(is_peak)


def _held_pitches(sung: np.ndarray, frame_s: float) -> list[tuple[int, int, float]]:
    """The first frame, the end and the pitch of each note that is sung on one breath and syllable."""
    steps = np.arange(sung.min(), sung.max() + PITCH_STEP, PITCH_STEP)
    scores = -np.minimum(np.abs(_without_vibrato(sung, frame_s)[:, None] - steps), 2) * frame_s
    found = [run[:2] for run in runs(steadiest_path(scores, np.full(len(sung), NEW_NOTE_COST)))]
    lengths_s = [(end - start) * frame_s for start, end in found]
    is_scoop = len(found) > 1 and lengths_s[0] < min(LONGEST_SCOOP_S, lengths_s[1])
    is_fall = len(found) > 1 + is_scoop and lengths_s[-1] < LONGEST_FALL_S
    held: list[tuple[int, float]] = []
    for start, end in found[is_scoop : len(found) - is_fall]:
        pitch = float(np.percentile(sung[start + (end - start) // 4 : end], HELD_PERCENTILE))
        if not held or abs(pitch - held[-1][1]) >= SMALLEST_STEP:
            held.append((start if held else 0, pitch))
    ends = [*(start for start, _ in held[1:]), len(sung)]
    return [(start, end, pitch) for (start, pitch), end in zip(held, ends, strict=True)]


def _without_vibrato(sung: np.ndarray, frame_s: float) -> np.ndarray:
    """A median over one cycle flattens vibrato and keeps steps sharp."""
    return median_filter(sung, round(VIBRATO_CYCLE_S / frame_s) | 1, mode="nearest")
