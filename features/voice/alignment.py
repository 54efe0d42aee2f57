"""A recording's labelled phonemes and its notes, as utterances in which vowels begin on the beat."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from ...music.label_files import Label
from ..audio.pitch import PitchTrack, midi_pitch_of
from ..paths import nearest
from .phonemes import BREATH, HUMMED, SILENCE, VOWELS
from .utterance import MARGIN_FRAMES, STRIDE, Utterance
from .vocoder import FRAME_RATE

UNLABELLED_PAUSE_S = 0.03
REACH_S = 0.13  # how far from its note a vowel may begin
LAGS_S = np.arange(-0.1, 0.1, 0.005)
LONGEST_INHALE_S = 0.5
MIN_AGREEING_NOTES = 0.6


def runs_of(phonemes: Sequence[Label]) -> Iterator[tuple[Label, list[Label], float]]:
    """The phonemes between two pauses, after the pause before and with the end of that after."""
    whole = [Label(-1.0, phonemes[0].start_s, SILENCE)]
    for phoneme in phonemes:
        if phoneme.start_s - whole[-1].end_s > UNLABELLED_PAUSE_S:
            whole.append(Label(whole[-1].end_s, phoneme.start_s, SILENCE))
        whole += [phoneme] * (phoneme.end_s > phoneme.start_s)
    whole.append(Label(whole[-1].end_s, np.inf, SILENCE))
    groups = [list(own) for _, own in groupby(whole, lambda it: it.text in (SILENCE, BREATH))]
    for before, run, after in zip(groups[::2], groups[1::2], groups[2::2], strict=False):
        pause = before[-1] if before[-1].text == BREATH else Label(before[0].start_s, 0, SILENCE)
        if any(map(_can_hold, run)):
            yield pause, run, after[-1].end_s


def sung_notes(notes: Sequence[Label], phonemes: Sequence[Label], track: PitchTrack) -> list[Label]:
    """The notes in the octave and key that was sung, and as early or late. Empty if they do not fit."""
    vowels_s = np.array([phoneme.start_s for phoneme in phonemes if _can_hold(phoneme)])
    if not notes or not len(vowels_s):
        return []
    starts_s = np.array([note.start_s for note in notes])
    misfits_s = [nearest(vowels_s, starts_s + lag_s)[1].clip(0, 0.05).sum() for lag_s in LAGS_S]
    lag_s = LAGS_S[np.argmin(misfits_s)]
    notes = [Label(note.start_s + lag_s, note.end_s + lag_s, "", note.value) for note in notes]
    errors = np.array([_median_pitch(track, note) - note.value for note in notes])
    errors = errors[np.isfinite(errors)]
    shift = round(np.median(errors)) if len(errors) else 0
    if not len(errors) or np.mean(np.abs(errors - shift) < 1) < MIN_AGREEING_NOTES:
        return []
    return [note._replace(value=round(note.value) + shift) for note in notes]


def heard_notes(phonemes: Sequence[Label], track: PitchTrack) -> list[Label]:
    """A note for each vowel that is voiced."""
    notes = (it._replace(value=_median_pitch(track, it)) for it in phonemes if _can_hold(it))
    notes = (note for note in notes if note.text in VOWELS or note.text == "ja/N")
    return [note._replace(value=round(note.value)) for note in notes if np.isfinite(note.value)]


def utterance_of(
    pause: Label, run: list[Label], next_s: float, notes: Sequence[Label]
) -> tuple[int, Utterance] | None:
    """With the frame of the recording at which it begins. None if no note is sung in it."""
    start_s, end_s = run[0].start_s, run[-1].end_s
    own = [n for n in notes if start_s < (n.start_s + n.end_s) / 2 < end_s]
    if not own:
        return None
    starts_s, held = _on_vowels(np.array([note.start_s for note in own]), run)
    inner = _frames([*(phoneme.start_s for phoneme in run), end_s])
    lead = LONGEST_INHALE_S * FRAME_RATE if pause.text == BREATH else MARGIN_FRAMES[0]
    first = round(max(inner[0] - lead, pause.start_s * FRAME_RATE))
    end = inner[-1] + round(np.clip(next_s * FRAME_RATE - inner[-1], 1, MARGIN_FRAMES[1]))
    edges = np.array([first, *inner, end + (first - end) % STRIDE]) - first
    note_starts = np.maximum.accumulate(_frames(starts_s) - first)
    note_starts[0] = edges[held[0] + 1]
    pitch = np.array([note.value for note in own], np.float32)
    names = (pause.text, *(phoneme.text for phoneme in run), SILENCE)
    return first, Utterance(names, edges, held + 1, np.maximum.accumulate(note_starts), pitch)


def _on_vowels(starts_s: np.ndarray, run: list[Label]) -> tuple[np.ndarray, np.ndarray]:
    """A note and a vowel that are each other's nearest begin together. Also gives what is held.

    Other notes are slurs. A vowel without a note is held only if a consonant opens its syllable.
    """
    able = np.flatnonzero([_can_hold(phoneme) for phoneme in run])
    able_s = np.array([run[at].start_s for at in able])
    is_consonant = np.array([run[at].text not in VOWELS for at in able])
    gaps_s = np.abs(starts_s[:, None] - able_s) + 0.6 * REACH_S * is_consonant
    vowel = gaps_s.argmin(1)
    is_met = (gaps_s.argmin(0)[vowel] == np.arange(len(starts_s))) & (gaps_s.min(1) < REACH_S)
    names = [SILENCE, *(phoneme.text for phoneme in run)]
    opened = [at for at, (a, b) in enumerate(pairwise(names)) if b in VOWELS and a not in VOWELS]
    held = sorted({*able[vowel[is_met]], *opened}) or able[:1]
    return np.where(is_met, able_s[vowel], starts_s), np.array(held)


def _can_hold(phoneme: Label) -> bool:
    return phoneme.text in VOWELS or phoneme.text in HUMMED


def _frames(times_s: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.rint(np.asarray(times_s) * FRAME_RATE).astype(int)


def _median_pitch(track: PitchTrack, span: Label) -> float:
    inside = slice(*np.searchsorted(track.times_s, span[:2]))
    hertz = track.pitch_hz[inside][track.is_voiced[inside]]
    return float(midi_pitch_of(np.median(hertz))) if len(hertz) else np.nan
