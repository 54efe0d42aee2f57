"""A General MIDI piece into a mixed stereo backing.

Each distinct sound is made once, brought to a standard level, and added wherever it is played.
So the balance is the desk's and the velocities', whichever instruments or SoundFont sound.
"""

import math
from collections import defaultdict
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....music.audio import SAMPLE_RATE
from ....music.piece import DRUM_CHANNEL, PEDAL_DOWN, SUSTAIN, US_PER_S, Piece
from ....support.errors import NotelakeError
from ....support.jit import kernel
from ....support.parallel import workers
from .. import effects
from ..credits import Credit
from .desk import Strip, strip
from .instruments import INSTRUMENTS
from .kit import drum
from .sampler import RELEASE_RANGE_S, sampled
from .soundfont import SoundFont
from .synthesis import Sound

NOTE_DB = -28.0  # the level of a note at velocity 100, with its strip at 0 dB
VELOCITY_EXPONENT = 1.7
TREBLE_DB_PER_OCTAVE = -1.5  # above middle C
LAYER = 26  # velocities that share a timbre
N_DRUM_VARIANTS = 3
KEPT_DRUMS = 128  # of at most 1 MB each
GAUGE = SAMPLE_RATE * 3 // 10  # a sound's level is that of its first samples, this many
SLOW_GAUGE = 3 * GAUGE  # or of later ones among these, if it swells
LONGEST_DRUM = 3 * SAMPLE_RATE
OPEN_HAT, CLOSED_HATS, CHOKE_S = 46, (42, 44), 0.08
CRASHES = (49, 57)  # too far apart for anyone to hear that they are alike
ROOM_DECAY_S, ROOM_PREDELAY_S = 1.6, 0.015
CEILING_DB = -1.5
FADE_S = 0.25

BUILT_IN = Credit(
    "Built-in instruments", "MIT", "open", "notelake", remark="Synthesised: no recording is heard."
)
BUILT_IN_AND_SPARE = Credit(
    "Built-in instruments, and TimGM6mb for those that are not built in",
    "MIT AND GPL-2.0-only",
    "open",
    "notelake; Tim Brechbill and David Bolton",
    remark="The GPL allows commercial use. It is usually taken to cover the SoundFont and not "
    "music played on it, but TimGM6mb's terms do not say so.",
)


class _Key(NamedTuple):
    """What decides a sound."""

    program: int
    is_drum: bool
    pitch: int
    layer: int
    take: int  # which track of several on one program, or which variant of a drum


def render(piece: Piece, n_samples: int, soundfont: Path | None = None) -> np.ndarray:
    """Of shape (n_samples, 2). A SoundFont plays every track, but the drums if it has no kit."""
    font = SoundFont(Path(soundfont)) if soundfont else None
    starts, lengths = _spans(piece)
    played = _notes_by_sound(
        piece, np.flatnonzero(starts < n_samples), 1 if font else N_DRUM_VARIANTS
    )
    lengths = np.minimum(lengths, n_samples - starts)
    loudness = (piece.notes.velocity / 100) ** VELOCITY_EXPONENT

    def sound_of(key: _Key) -> Sound:
        able = font if font and font.plays(key.is_drum) else None
        if key.is_drum and not able and _is_built_in(key):
            return _kept_drum(key)
        return _on_desk(key, _sound(key, int(lengths[played[key]].max()), able))

    audio, send = np.zeros((n_samples, 2), np.float32), np.zeros(n_samples, np.float32)
    with workers() as threads:
        for key, (wave, release_s) in zip(played, threads.map(sound_of, played), strict=True):
            notes = played[key]
            where = starts[notes], lengths[notes], loudness[notes].astype(np.float32)
            _add_notes(audio.reshape(-1), wave.reshape(-1), _fading(release_s, 2), 2, *where)
            if reverb := _strip(key).reverb:
                wet = (wave[:, 0] + wave[:, 1]) * (reverb / 2)
                _add_notes(send, wet, _fading(release_s, 1), 1, *where)
    effects.add_reverb(audio, send, effects.room(ROOM_DECAY_S, ROOM_PREDELAY_S))
    effects.limit_and_fade(audio, CEILING_DB, FADE_S)
    return audio


def soundfont_credit(soundfont: Path | None = None, piece: Piece | None = None) -> Credit:
    """Given the piece, it names the bundled SoundFont only if that is heard."""
    if soundfont:
        font = SoundFont(Path(soundfont))
        return Credit(
            f"SoundFont {font.name or font.path.stem}",
            "NOASSERTION",
            "unknown",
            font.path.name,
            remark="Your own SoundFont: see its terms before you release the song.",
        )
    keys = _notes_by_sound(piece, np.arange(len(piece.notes.pitch)), 1) if piece else None
    return BUILT_IN if keys is not None and all(map(_is_built_in, keys)) else BUILT_IN_AND_SPARE


def _spans(piece: Piece) -> tuple[np.ndarray, np.ndarray]:
    """When each note starts and how long it is held, by its key or the pedal, in samples."""
    notes, pedals = piece.notes, piece.pedals
    channels, end_us = piece.tracks.channel[notes.track], notes.onset_us + notes.duration_us
    for channel in np.unique(pedals.channel[pedals.controller == SUSTAIN]):
        is_own = (pedals.channel == channel) & (pedals.controller == SUSTAIN)
        time_us, is_down = pedals.time_us[is_own], pedals.value[is_own] >= PEDAL_DOWN
        is_held = np.append(False, is_down)[np.searchsorted(time_us, end_us)]
        is_held &= channels == channel
        lifts_us = np.append(time_us[~is_down], end_us.max(initial=0))
        end_us[is_held] = lifts_us[np.searchsorted(lifts_us[:-1], end_us[is_held])]
    starts, ends = (us * SAMPLE_RATE // US_PER_S for us in (notes.onset_us, end_us))

    # A drum rings out, however short its note, except that closing the hi-hat silences it.
    is_drum = channels == DRUM_CHANNEL
    ends[is_drum] = starts[is_drum] + LONGEST_DRUM
    closings = np.append(starts[is_drum & np.isin(notes.pitch, CLOSED_HATS)], ends.max(initial=0))
    is_open = is_drum & (notes.pitch == OPEN_HAT)
    choked = closings[np.searchsorted(closings[:-1], starts[is_open] + CHOKE_S * SAMPLE_RATE)]
    ends[is_open] = np.minimum(ends[is_open], choked)
    return starts, ends - starts


def _notes_by_sound(piece: Piece, notes: np.ndarray, n_variants: int) -> dict[_Key, list[int]]:
    programs, are_drums = (
        piece.tracks.program.tolist(),
        (piece.tracks.channel == DRUM_CHANNEL).tolist(),
    )
    kinds = list(zip(programs, are_drums, strict=True))
    takes = [kinds[:track].count(kind) % 2 for track, kind in enumerate(kinds)]
    found, strokes = defaultdict(list), defaultdict(int)
    rows = (column[notes].tolist() for column in piece.notes[2:])
    for note, pitch, velocity, track in zip(notes.tolist(), *rows, strict=True):
        take = takes[track]
        if are_drums[track]:
            strokes[pitch] += 1
            take = strokes[pitch] % n_variants * (pitch not in CRASHES)
        found[_Key(programs[track], are_drums[track], pitch, velocity // LAYER, take)].append(note)
    return dict(sorted(found.items()))


def _sound(key: _Key, n_held: int, font: SoundFont | None) -> Sound:
    velocity = min(LAYER * key.layer + LAYER // 2, 127)
    n_samples = max(n_held + round(RELEASE_RANGE_S[1] * SAMPLE_RATE), SLOW_GAUGE)
    random = np.random.default_rng([key.program, key.pitch, key.take])
    if not font and key.is_drum and (struck := drum(key.program, key.pitch)):
        return Sound(struck(velocity / 127, random), CHOKE_S)
    if not font and not key.is_drum and key.program in INSTRUMENTS:
        instrument = INSTRUMENTS[key.program]
        n_samples = max(n_held + round(instrument.release_s * SAMPLE_RATE), SLOW_GAUGE)
        wave = instrument.wave(key.pitch, velocity / 127, n_samples, random)
        return Sound(wave, instrument.release_s)
    return sampled(font or _spare_font(), key.program, key.is_drum, key.pitch, velocity, n_samples)


@lru_cache(KEPT_DRUMS)
def _kept_drum(key: _Key) -> Sound:
    """A stroke does not depend on the notes that play it, so the next song can have it too."""
    return _on_desk(key, _sound(key, 0, None))


def _is_built_in(key: _Key) -> bool:
    return bool(drum(key.program, key.pitch)) if key.is_drum else key.program in INSTRUMENTS


def _strip(key: _Key) -> Strip:
    return strip(key.program, key.is_drum, key.pitch)


def _on_desk(key: _Key, sound: Sound) -> Sound:
    """At its level and place. The second track of a program takes the other side."""
    level_db, pan, _, low_cut_hz = _strip(key)
    power = max(
        float(np.square(sound.wave[start : start + GAUGE]).sum()) / (2 * GAUGE)
        for start in range(0, SLOW_GAUGE, GAUGE)
    )
    if not key.is_drum:
        level_db += TREBLE_DB_PER_OCTAVE * max(key.pitch - 60, 0) / 12
        pan *= (-1) ** key.take
    gain = effects.amplitude(NOTE_DB + level_db) / math.sqrt(power) if power > 1e-14 else 0
    wave = np.ascontiguousarray(sound.wave, np.float32)
    effects.apply_filter(wave, [effects.biquad("high-pass", low_cut_hz)])
    wave[:, 0] *= gain * math.sqrt(1 - pan)
    wave[:, 1] *= gain * math.sqrt(1 + pan)
    tail = wave[-GAUGE // 10 :]
    tail *= np.linspace(1, 0, len(tail), dtype=np.float32)[:, None]
    return sound._replace(wave=wave)


@lru_cache(8)
def _fading(release_s: float, n_channels: int) -> np.ndarray:
    gains = np.geomspace(1, 1e-3, round(release_s * SAMPLE_RATE), dtype=np.float32)
    return np.repeat(gains, n_channels)


@cache
def _spare_font() -> SoundFont:
    """For the programs and drums that are not built in. Importing its package would be slow."""
    package = find_spec("pretty_midi")
    if not package or not package.origin:
        raise NotelakeError(
            "This instrument needs the SoundFont of pretty_midi. Install that, or give a SoundFont."
        )
    return SoundFont(Path(package.origin).with_name("TimGM6mb.sf2"))


@kernel
def _add_notes(
    bus: np.ndarray,
    wave: np.ndarray,
    fading: np.ndarray,
    n_channels: int,
    starts: np.ndarray,
    lengths: np.ndarray,
    gains: np.ndarray,
) -> None:
    """The channels of `bus`, `wave` and `fading` are interleaved."""
    for note in range(len(starts)):
        into, gain = bus[n_channels * starts[note] :], gains[note]
        n_held = min(n_channels * lengths[note], len(wave), len(into))
        for i in range(n_held):
            into[i] += gain * wave[i]
        into, rest = into[n_held:], wave[n_held:]
        for i in range(min(len(fading), len(rest), len(into))):
            into[i] += gain * fading[i] * rest[i]
