"""A labelled recording into what a voice learns from: utterances with their vocoder frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...music.label_files import Label
from ...support.errors import NotelakeError
from ..audio.pitch import PitchTrack, hertz_of, track_pitch
from .alignment import heard_notes, runs_of, sung_notes, utterance_of
from .phonemes import VOWELS
from .utterance import Utterance
from .vocoder import BANDS_HZ, FRAME_RATE, VOWEL_LEVEL_DB, analyse, level_db, with_air

HIGHEST_RATE = 32_000  # analysis takes longer above, for what is only air
USABLE_SHARE = 0.45  # of the sample rate
QUIETEST_DB = -125.0
OVERRUN_S = 0.5
FARTHEST_SEMITONES = 7  # from the notes; beyond, the tracker has taken another octave


@dataclass(frozen=True)
class Take:
    first_frame: int  # in the recording
    sung: Utterance
    envelope_db: np.ndarray
    periodicity: np.ndarray
    residual: np.ndarray  # semitones above the utterance's line; NaN where there is no pitch


def takes_of(
    audio: np.ndarray, rate: int, phonemes: Sequence[Label], notes: Sequence[Label]
) -> tuple[list[Take], bool]:
    """Also whether the notes were heard, as they are where none are given or those do not fit.

    A refusal completes "left out, since".
    """
    runs = list(runs_of(phonemes))
    if runs and runs[-1][1][-1].end_s > len(audio) / rate + OVERRUN_S:
        raise NotelakeError("their phonemes go on after the sound has ended")
    track = track_pitch(audio, rate)
    given = sung_notes(notes, phonemes, track)
    notes = given or heard_notes(phonemes, track)
    placed = filter(None, (utterance_of(*run, notes) for run in runs))
    takes = [take for it in placed if (take := _analysed(audio, rate, track, *it))]
    if not takes:
        raise NotelakeError("no vowel is sung where their labels say")
    levels_db = np.concatenate([level_db(take.envelope_db[_in_vowel(take.sung)]) for take in takes])
    gain_db = VOWEL_LEVEL_DB - np.median(levels_db)
    levelled = [
        replace(take, envelope_db=np.maximum(take.envelope_db + gain_db, QUIETEST_DB))
        for take in takes
    ]
    return levelled, not given


def _in_vowel(sung: Utterance) -> np.ndarray:
    is_vowel = np.array([name in VOWELS for name in sung.phonemes])
    is_vowel[sung.held] = True
    return is_vowel[sung.frame_phonemes]


def _analysed(
    audio: np.ndarray, rate: int, track: PitchTrack, first: int, sung: Utterance
) -> Take | None:
    times_s = (first + np.arange(sung.edges[-1])) / FRAME_RATE
    tracked = np.interp(times_s, track.times_s, track.midi_pitch)
    is_voiced = np.interp(times_s, track.times_s, track.is_voiced.astype(float)) > 0.99
    is_voiced &= np.abs(tracked - sung.line) < FARTHEST_SEMITONES
    if not (is_voiced & _in_vowel(sung)).any():
        return None
    pitch = np.interp(times_s, times_s[is_voiced], tracked[is_voiced])
    places = np.arange(round(times_s[0] * rate), round((times_s[-1] + 0.05) * rate))
    sound = audio.take(places, mode="clip") * ((places >= 0) & (places < len(audio)))
    frames = analyse(sound, rate, hertz_of(pitch))
    envelope_db = with_air(frames.envelope_db[:, USABLE_SHARE * rate > BANDS_HZ])
    residual = np.where(is_voiced, pitch - sung.line, np.nan)
    return Take(first, sung, envelope_db, frames.periodicity, residual)
