"""A solo piano: the band's strings, with dampers, three pedals and the full range of touch.

Each key is made at a few forces, and a note is a blend of the nearest two. The sounds are kept,
so that many pieces cost little more than adding them up.
"""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..music.audio import MAX_AUDIO_S, SAMPLE_RATE
from ..music.piece import (
    DRUM_CHANNEL,
    PEDAL_DOWN,
    SOFT,
    SOSTENUTO,
    SUSTAIN,
    US_PER_S,
    Notes,
    Piece,
    select,
)
from ..support.errors import NotelakeError
from ..support.jit import kernel
from .song import effects
from .song.band.instruments import PIANO
from .song.band.render import BUILT_IN, GAUGE, VELOCITY_EXPONENT, soundfont_credit
from .song.band.sampler import sampled
from .song.band.soundfont import SoundFont
from .song.credits import Credit

NOTE_DB = -23.0  # at velocity 100
TREBLE_DB_PER_OCTAVE = -2.0  # above middle C
WIDTH = 0.45  # how far to the sides the ends of the keyboard lie
TOUCHES = (10, 64, 118)  # the velocities at which a key is made
SOFT_GAIN, SOFT_TOUCH = 0.7, 0.65  # the soft pedal is quieter, and duller still
DAMPERS_RESTING = 24  # between this value and PEDAL_DOWN the sustain pedal half damps
LOWEST_UNDAMPED_KEY = 90
STEP = 64  # samples between changes of a note's gain
RESTRIKE_S, UNDAMPED_S = 0.08, 4.0  # to fall by 60 dB
SHORT_SOUND = 3 * SAMPLE_RATE // 2  # enough for most notes, and quick to make
FULL_SCALE = 1 << 14  # of a kept sound, with room for the peak of its stroke
SIXTY_DB = math.log(1000)
TAIL_S = 2.0
REVERB, ROOM_DECAY_S, ROOM_PREDELAY_S = 0.24, 1.8, 0.02
CEILING_DB, FADE_S = -1.0, 0.5


def piano_audio(piece: Piece, soundfont: Path | None = None) -> np.ndarray:
    """Of shape (samples, 2), from time 0 until TAIL_S after the last key is let go.

    Every track but the drums is played on the one piano. The level follows the velocities.
    """
    if piece.seconds > MAX_AUDIO_S:
        raise NotelakeError(f"The piece is over the limit of {MAX_AUDIO_S // 60} minutes of audio.")
    font = SoundFont(Path(soundfont)) if soundfont else None
    key_sound = lru_cache(None)(_key_sound) if font else _kept_key_sound
    notes = select(piece.notes, piece.tracks.channel[piece.notes.track] != DRUM_CHANNEL)
    n_steps = math.ceil((piece.seconds + TAIL_S) * SAMPLE_RATE / STEP)
    sustain, sostenuto, soft = (_pedal(piece, n, n_steps) for n in (SUSTAIN, SOSTENUTO, SOFT))
    damping = np.clip((PEDAL_DOWN - sustain) / (PEDAL_DOWN - DAMPERS_RESTING), 0, 1) ** 2
    damped = np.cumsum(damping)

    starts = notes.onset_us * SAMPLE_RATE // US_PER_S
    releases = _releases(notes, sostenuto >= PEDAL_DOWN)
    restrikes = _restrikes(notes.pitch, starts // STEP, n_steps)
    fall_s = np.where(
        notes.pitch < LOWEST_UNDAMPED_KEY,
        PIANO.release_s * 1.3 ** ((60 - notes.pitch) / 12),
        UNDAMPED_S,
    )
    silences = np.minimum(
        np.searchsorted(damped, damped[releases] + fall_s * SAMPLE_RATE / STEP),
        restrikes + RESTRIKE_S * SAMPLE_RATE / STEP,
    )
    lengths = np.maximum(silences * STEP - starts, STEP).astype(int)

    softness = np.clip(soft[starts // STEP] / PEDAL_DOWN, 0, 1)
    gains = (notes.velocity / 100) ** VELOCITY_EXPONENT * SOFT_GAIN**softness
    touches = np.interp(notes.velocity * SOFT_TOUCH**softness, TOUCHES, range(len(TOUCHES)))

    audio = np.zeros((n_steps * STEP, 2), np.float32)
    for i, (pitch, touch) in enumerate(zip(notes.pitch.tolist(), touches.tolist(), strict=True)):
        n_made = SHORT_SOUND if lengths[i] <= SHORT_SOUND else _ring_samples(pitch)
        for layer in {math.floor(touch), math.ceil(touch)}:
            wave = key_sound(pitch, TOUCHES[layer], n_made, font)
            _add_note(
                audio[starts[i] :].reshape(-1),
                wave[: lengths[i]].reshape(-1),
                gains[i] * (1 - abs(touch - layer)) / FULL_SCALE,
                damping[starts[i] // STEP :],
                SIXTY_DB * STEP / (fall_s[i] * SAMPLE_RATE),
                releases[i] - starts[i] // STEP,
                restrikes[i] - starts[i] // STEP,
            )
    send = (audio[:, 0] + audio[:, 1]) * (REVERB / 2)
    effects.add_reverb(audio, send, effects.room(ROOM_DECAY_S, ROOM_PREDELAY_S))
    effects.limit_and_fade(audio, CEILING_DB, FADE_S)
    return audio


def piano_credit(soundfont: Path | None = None) -> Credit:
    return soundfont_credit(soundfont) if soundfont else BUILT_IN


def _steps(time_us: np.ndarray) -> np.ndarray:
    return time_us * SAMPLE_RATE // (US_PER_S * STEP)


def _pedal(piece: Piece, controller: int, n_steps: int) -> np.ndarray:
    """Its value at each step. The pedals of all channels act as one piano's."""
    pedals = piece.pedals
    own = select(pedals, (pedals.controller == controller) & (pedals.channel != DRUM_CHANNEL))
    n_steps_each = np.diff(np.minimum(_steps(own.time_us), n_steps), prepend=0, append=n_steps)
    return np.repeat(np.append(0.0, own.value), n_steps_each)


def _releases(notes: Notes, is_sostenuto: np.ndarray) -> np.ndarray:
    """The step at which neither its key nor the sostenuto pedal holds a note's damper."""
    onsets, releases = _steps(notes.onset_us), _steps(notes.onset_us + notes.duration_us)
    changes = np.flatnonzero(np.diff(is_sostenuto[:-1], prepend=False, append=False))
    for pressed, lifted in changes.reshape(-1, 2):
        releases[(onsets <= pressed) & (pressed < releases) & (releases < lifted)] = lifted
    return releases


def _restrikes(pitches: np.ndarray, onsets: np.ndarray, never: int) -> np.ndarray:
    """The step at which each note's key is next struck, which stops its string."""
    order, restrikes = np.argsort(pitches, kind="stable"), np.full(len(pitches), never)
    is_again = pitches[order[1:]] == pitches[order[:-1]]
    restrikes[order[:-1][is_again]] = onsets[order[1:][is_again]]
    return restrikes


def _ring_samples(pitch: int) -> int:
    """Until a held key has fallen by some 45 dB."""
    return round(min(max(7 * 1.5 ** ((60 - pitch) / 12), 2.5), 10) * SAMPLE_RATE)


def _key_sound(pitch: int, velocity: int, n_samples: int, font: SoundFont | None) -> np.ndarray:
    if font:
        wave, pan = sampled(font, 0, False, pitch, velocity, n_samples).wave, 0.0
    else:
        # One seed for a key gives its forces the same phases, so that they blend.
        wave = PIANO.wave(pitch, velocity / 127, n_samples, np.random.default_rng(pitch))
        pan = WIDTH * min(max((pitch - 64) / 44, -1), 1)
    level = effects.amplitude(NOTE_DB + TREBLE_DB_PER_OCTAVE * max(pitch - 60, 0) / 12)
    powers = [float(side @ side) / GAUGE + 1e-14 for side in wave[:GAUGE].T]
    powers = [sum(powers) / 2] * 2 if font else powers  # a font has placed its keys already
    for side, share, power in zip(wave.T, (1 - pan, 1 + pan), powers, strict=True):
        side *= np.float32(FULL_SCALE * level * math.sqrt(share / power))
        if n_samples > SHORT_SOUND:
            side[-SAMPLE_RATE:] *= np.linspace(1, 0, SAMPLE_RATE, dtype=np.float32)
    return wave.clip(-32767, 32767, out=wave).astype(np.int16)  # half the memory


_kept_key_sound = lru_cache(88 * len(TOUCHES) * 2)(_key_sound)


@kernel
def _add_note(
    bus: np.ndarray,
    wave: np.ndarray,
    gain: float,
    damping: np.ndarray,
    fall: float,
    release: int,
    restrike: int,
) -> None:
    """Stereo, interleaved. From the step `release` on, the gain falls as the dampers press."""
    size = 2 * STEP
    for step in range(min(len(wave), len(bus)) // size):
        if step >= restrike:
            gain *= math.exp(-SIXTY_DB * STEP / (RESTRIKE_S * SAMPLE_RATE))
        elif step >= release and damping[step]:
            gain *= math.exp(-fall * damping[step])
        into, part, level = bus[step * size :], wave[step * size :], np.float32(gain)
        for i in range(size):
            into[i] += level * np.float32(part[i])
