"""The singer: a song's notes and sounds become a dry vocal."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ....features.voice.vocoder import (
    BANDS_HZ,
    FRAME_RATE,
    HOP,
    PERIODICITY_HZ,
    VOWEL_LEVEL_DB,
    Frames,
    level_db,
    synthesize,
)
from ....music.audio import SAMPLE_RATE
from ....music.song import Song
from ....support.parallel import workers
from ....support.progress import progress
from ..credits import Credit
from .articulation import articulate, inhale_s
from .bank import Bank, load_bank, typical_envelope
from .expression import hertz_of, pitch_and_gain
from .phones import Phone
from .phrasing import Phrase, phrases
from .pronunciation import pronounce
from .register import RANGES, Register
from .selection import Spell, speak
from .timbre import coloured

PEAK = 0.9
VOICED = 0.5  # the periodicity of the lowest band
INHALE_DB = -24.0  # below the vowels

# Gives the sounds of a phrase, each with the frame at which it begins.
Performer = Callable[[Phrase, np.random.Generator], list[tuple[int, Frames]]]


def sing(song: Song, register: Register, seed: int = 0) -> np.ndarray:
    """Mono at 44.1 kHz, as long as the song's timeline."""
    return sing_with_pitch(song, register, seed)[0]


def sing_with_pitch(song: Song, register: Register, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Also the pitch that was sung, in hertz, FRAME_RATE times a second; 0 where there is none."""
    vocal = np.zeros(round(song.timeline.end_s * SAMPLE_RATE), np.float32)
    pitch_hz = np.zeros(len(vocal) // HOP + 1)
    if not len(song.melody.pitch):
        return vocal, pitch_hz
    prepare = _from_bank if register.voice in RANGES else _from_training
    planned, performer = prepare(pronounce(song), register)

    def perform(at: int) -> list[tuple[int, np.ndarray, np.ndarray]]:
        phrase, random = planned[at], np.random.default_rng([seed % 2**64, at])
        return [
            (
                first,
                synthesize(frames, random),
                frames.pitch_hz * (frames.periodicity[:, 0] > VOICED),
            )
            for first, frames in performer(phrase, random)
        ]

    with progress("Singing", len(planned)) as advance, workers() as threads:
        for sounds in threads.map(perform, range(len(planned))):
            for first_frame, audio, hertz in sounds:
                place = vocal[first_frame * HOP :][: len(audio)]
                place += audio[: len(place)]
                place = pitch_hz[first_frame:][: len(hertz)]
                np.maximum(place, hertz[: len(place)], out=place)
            advance()
    vocal *= PEAK / max(PEAK, vocal.max(), -vocal.min())
    return vocal, pitch_hz


def voice_credits(song: Song, register: Register) -> list[Credit]:
    if not len(song.melody.pitch):
        return []
    if register.voice not in RANGES:
        from .trained import trained_voices

        return [trained_voices(register.voice)[0].credit]
    return [
        Credit(
            f"notelake's {register.voice} voice",
            "Apache-2.0",
            "open",
            "made from speech by Kokoro-82M (hexgrad)",
            remark="A synthetic voice, modelled on no person. The license covers the model and "
            "puts no terms on what is sung.",
        )
    ]


def _from_bank(song: Song, register: Register) -> tuple[list[Phrase], Performer]:
    bank = load_bank()
    centre_pitch = float(np.median(song.melody.pitch)) + 12 * register.octave

    @cache  # a repeated line is looked up in the bank once
    def spoken(phones: tuple[Phone, ...]) -> list[Spell]:
        return speak(bank, phones)

    def performer(phrase: Phrase, random: np.random.Generator) -> list[tuple[int, Frames]]:
        spells = spoken(tuple(phone for sung in phrase.syllables for phone in sung.phones))
        return _perform(bank, phrase, spells, register.voice, centre_pitch, random)

    return phrases(song, register.octave), performer


def _from_training(song: Song, register: Register) -> tuple[list[Phrase], Performer]:
    from .dictionary import alphabet_of
    from .trained import able_to_sing, trained_voices
    from .trained_singing import TrainedPerformer

    voice = able_to_sing(song, trained_voices(register.voice))[0]
    alphabet = alphabet_of(set(voice.checkpoint.model["phonemes"]), voice.languages[0])
    return phrases(song, register.octave, alphabet), TrainedPerformer(voice)


def _perform(
    bank: Bank,
    phrase: Phrase,
    spells: list[Spell],
    voice: str,
    centre_pitch: float,
    random: np.random.Generator,
) -> list[tuple[int, Frames]]:
    """A phrase and the breath before it, each with the frame at which it begins."""
    said = articulate(bank, phrase, spells)
    if not len(said.envelope_db):
        return []
    times_s = (said.first_frame + np.arange(len(said.envelope_db))) / FRAME_RATE
    pitch, gain_db = pitch_and_gain(phrase, times_s, centre_pitch, random)
    envelope_db = coloured(said.envelope_db, voice, random) + gain_db[:, None].astype(np.float32)
    sounds = [(said.first_frame, Frames(hertz_of(pitch), envelope_db, said.periodicity))]
    if count := round(inhale_s(phrase, times_s[0], times_s[-1]) * FRAME_RATE):
        sounds.append((said.first_frame - count - 4, _inhale(bank, count)))
    return sounds


def _inhale(bank: Bank, count: int) -> Frames:
    """Noise through a half-open mouth."""
    shape_db = typical_envelope(bank, "ɛ") + np.interp(BANDS_HZ, (300, 1500, 5000), (-28, 0, 4))
    swell_db = 20 * np.log10(np.sin(np.pi * ((np.arange(count) + 0.5) / count) ** 1.4))
    envelope_db = shape_db - level_db(shape_db) + VOWEL_LEVEL_DB + INHALE_DB + swell_db[:, None]
    unvoiced = np.zeros((count, len(PERIODICITY_HZ)), np.float32)
    return Frames(np.full(count, 440.0), envelope_db.astype(np.float32), unvoiced)
