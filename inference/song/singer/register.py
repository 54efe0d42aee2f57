"""Which voice sings, and in which octave: the register fit of MIDI-SAG (appendix A.2.1)."""

from dataclasses import dataclass

import numpy as np

from ....music.song import Song
from ....support.errors import NotelakeError

MAX_OCTAVES = 2
COST_PER_OCTAVE = 1.0  # the written octave stays unless another is clearly better
FAR_OUT_SEMITONES = 1.0  # beyond the usable range on average, before two octaves are considered
LONG_NOTE_S = 1.0


@dataclass(frozen=True)
class Register:
    voice: str  # a key of RANGES, or a trained voice: RUN or RUN:SINGER
    octave: int  # added to the written pitch


@dataclass(frozen=True)
class VocalRange:
    """Lowest and highest MIDI pitches."""

    comfortable: tuple[int, int]
    usable: tuple[int, int]
    passage: tuple[int, int]  # where the voice breaks between chest and head


RANGES = {
    "female": VocalRange((55, 73), (52, 76), (68, 70)),
    "male": VocalRange((48, 64), (43, 69), (64, 66)),
}


def vocal_ranges(voice: str | None, song: Song | None = None) -> dict[str, VocalRange]:
    """Of the voices that `voice` leaves open. Trained ones must know the languages of `song`."""
    if voice is None or voice in RANGES:
        return {voice: RANGES[voice]} if voice else RANGES
    from .trained import able_to_sing, trained_voices

    ranges, voices = {}, trained_voices(str(voice))
    for each in able_to_sing(song, voices) if song else voices:
        (low, high), (lowest, highest) = each.comfortable, each.usable
        ranges[each.name] = VocalRange((low, high), (lowest, highest), (high + 1, high + 1))
    return ranges


def choose_register(song: Song, voice: str | None = None, octave: int | None = None) -> Register:
    """The best fit among what `voice` and `octave` leave open."""
    ranges = vocal_ranges(voice, song)
    if octave is not None and octave not in range(-MAX_OCTAVES, MAX_OCTAVES + 1):
        raise NotelakeError(
            f"The singer cannot shift by {octave} octaves. Choose a whole number from "
            f"{-MAX_OCTAVES} to {MAX_OCTAVES}."
        )
    voices = list(ranges)
    pitch = song.melody.pitch.astype(float)
    if not len(pitch):
        return Register(voices[0], octave or 0)
    length_s = song.timeline.seconds(song.melody.end_q) - song.timeline.seconds(song.melody.start_q)

    def best(octaves: range | list[int]) -> Register:
        return min(
            (Register(name, shift) for shift in octaves for name in voices),
            key=lambda it: (
                _cost(pitch + 12 * it.octave, length_s, ranges[it.voice])
                + COST_PER_OCTAVE * abs(it.octave)
            ),
        )

    if octave is not None:
        return best([octave])
    near = best(range(-1, 2))
    beyond = _outside(pitch + 12 * near.octave, ranges[near.voice].usable)
    is_far = np.average(beyond, weights=length_s) > FAR_OUT_SEMITONES
    return best(range(-MAX_OCTAVES, MAX_OCTAVES + 1)) if is_far else near


def _cost(pitch: np.ndarray, length_s: np.ndarray, vocal: VocalRange) -> float:
    """With the weights of MIDI-SAG's code."""
    in_passage = _outside(pitch, vocal.passage) == 0
    held_high = (length_s >= LONG_NOTE_S) * np.maximum(pitch - vocal.passage[1], 0)
    per_note = (
        10 * _outside(pitch, vocal.usable)
        + 2.5 * _outside(pitch, vocal.comfortable)
        + in_passage
        + 1.5 * held_high
    )
    off_centre = abs(np.average(pitch, weights=length_s) - np.mean(vocal.comfortable))
    return float(np.average(per_note, weights=length_s) + 0.5 * off_centre)


def _outside(pitch: np.ndarray, limits: tuple[int, int]) -> np.ndarray:
    return np.abs(pitch - np.clip(pitch, *limits))
