"""A song from nothing but a recording of a voice: the notes that it sang, on its own beat."""

import numpy as np

from ...features.audio.beats import Beats
from ...features.audio.pitch import PitchTrack, track_pitch
from ...features.audio.spectra import (
    FRAMES_PER_S,
    LOWEST_PITCH,
    N_PITCHES,
    STEPS_PER_S,
    Spectra,
    spectra_of,
)
from ...features.audio.vocal_beats import beats_of
from ...features.audio.vocal_notes import Voice, voice_in
from ...music.audio import SAMPLE_RATE
from ...music.song import MAX_SONG_S, Song, one_voice
from ...music.tracked_timeline import timeline_of_beats
from ...support.errors import NotelakeError

FEWEST_NOTES, SHORTEST_SINGING_S = 8, 3.0
LOUD_LEVEL = 0.25  # 12 dB below the loud passages
# Of the loud frames, the shares that have a pitch, and that have little but its harmonics.
LEAST_PITCHED_SHARE, LEAST_SOLO_SHARE = 0.1, 0.42
HARMONIC_SEMITONES, MOST_STRAY_POWER = 2, 0.1
OUT_OF_TUNE_CENTS = 25
UNSURE_CONFIDENCE = 0.3
NOTABLE_DRIFT = 1.04
TRIPLETS_PER_HALF = 2.5  # a shuffle is played only on plain evidence


def song_of_vocal(audio: np.ndarray, name: str, bpm: float | None = None) -> tuple[Song, list[str]]:
    """With notices. The take's first sample lies at the song's `origin_q`."""
    voice = _solo_voice(audio, name)
    beats = beats_of(voice, bpm)
    start_s, end_s, pitch = voice.notes
    is_in_triplets = _is_in_triplets(start_s, beats)
    timeline, origin_q = timeline_of_beats(
        beats.times_s, beats.is_downbeat, voice.seconds, is_in_triplets
    )
    origin_s = timeline.seconds(origin_q)
    start_q, end_q = (timeline.quarters(origin_s + at_s) for at_s in (start_s, end_s))
    melody = one_voice(start_q, end_q, pitch)
    song = Song(timeline, melody, origin_q=origin_q)
    notices = _notices(voice, beats, bpm)
    notices += ["swings or moves in triplets, so the band counts three to a beat."] * is_in_triplets
    return song, [f"{name} {notice}" for notice in notices]


def _solo_voice(audio: np.ndarray, name: str) -> Voice:
    if len(audio) > MAX_SONG_S * SAMPLE_RATE:
        raise NotelakeError(f"{name} is over the limit of {MAX_SONG_S // 60} minutes.")
    spectra = spectra_of(audio, SAMPLE_RATE)
    if not spectra.level.any():
        raise NotelakeError(f"{name} is silent.")
    pitch = track_pitch(audio, SAMPLE_RATE)
    pitched_share, solo_share = _shares(spectra, pitch)
    if pitched_share < LEAST_PITCHED_SHARE:
        raise NotelakeError(f"No singing can be heard in {name}: hardly any of it has a pitch.")
    if solo_share < LEAST_SOLO_SHARE:
        raise NotelakeError(
            f"{name} is not one voice alone: instruments, other voices or loud noise are heard "
            "with it. Give the vocal track by itself, or record it with headphones on."
        )
    voice = voice_in(spectra, pitch)
    n_notes, sung_s = len(voice.clarity), (voice.notes.end_s - voice.notes.start_s).sum()
    if n_notes < FEWEST_NOTES or sung_s < SHORTEST_SINGING_S:
        raise NotelakeError(
            f"{name} has too little singing to find a beat in: {sung_s:.1f} s, and a note count of "
            f"{n_notes}. It takes {SHORTEST_SINGING_S:.0f} s and {FEWEST_NOTES} notes at least."
        )
    return voice


def _shares(spectra: Spectra, pitch: PitchTrack) -> tuple[float, float]:
    """How much of what is loud has a pitch, and how much has no more than that one."""
    steps_s = np.arange(len(spectra.pitches)) / STEPS_PER_S
    is_loud = spectra.level[np.rint(steps_s * FRAMES_PER_S).astype(int)] > LOUD_LEVEL
    if not is_loud.any() or not pitch.is_voiced.any():
        return 0.0, 0.0
    frames = np.searchsorted(pitch.times_s[:-1], steps_s[is_loud])
    above = LOWEST_PITCH + np.arange(N_PITCHES) - pitch.midi_pitch[frames, None]
    harmonics = np.maximum(np.rint(2 ** (above / 12)), 1)
    is_stray = np.abs(above - 12 * np.log2(harmonics)) > HARMONIC_SEMITONES
    powers, is_pitched = spectra.pitches[is_loud] ** 2, pitch.is_voiced[frames]
    is_pure = (powers * is_stray).sum(axis=1) < MOST_STRAY_POWER * powers.sum(axis=1)
    return float(is_pitched.mean()), float((is_pitched & is_pure).mean())


def _notices(voice: Voice, beats: Beats, bpm: float | None) -> list[str]:
    first, last = np.searchsorted(beats.times_s, voice.notes.start_s[[0, -1]])
    slow, usual, fast = np.percentile(
        60 / np.diff(beats.times_s[max(first - 1, 0) : last + 2]), [5, 50, 95]
    )
    tempo = f"is sung at {usual:.0f} bpm"
    if fast > NOTABLE_DRIFT * slow:
        tempo += f", moving between {slow:.0f} and {fast:.0f}, and the band follows it"
    notices = [f"{tempo}." if bpm else f"{tempo}. If you count it otherwise, give --bpm."]
    if beats.confidence < UNSURE_CONFIDENCE:
        notices.append(
            f"has no clear beat{f' near {bpm:g} bpm' if bpm else ''}, so the band may not keep "
            "with it. It helps to sing to a click, and to give its tempo as --bpm."
        )
    if abs(voice.sharp_cents) > OUT_OF_TUNE_CENTS:
        notices.append(
            f"is about {abs(voice.sharp_cents):.0f} cents {'sharp' if voice.sharp_cents > 0 else 'flat'} "
            "of the band, which plays at A440. Take a starting note from a tuned instrument."
        )
    return notices


def _is_in_triplets(start_s: np.ndarray, beats: Beats) -> bool:
    places = np.interp(start_s, beats.times_s, np.arange(len(beats.times_s))) % 1
    nearest = np.abs(places[:, None] - [0, 1, 1 / 3, 2 / 3, 1 / 2, 1 / 4, 3 / 4]).argmin(axis=1)
    counts = np.bincount(nearest, minlength=7).tolist()
    n_thirds, n_halves, n_quarters = sum(counts[2:4]), counts[4], sum(counts[5:])
    return n_thirds >= max(FEWEST_NOTES, TRIPLETS_PER_HALF * n_halves + n_quarters)
