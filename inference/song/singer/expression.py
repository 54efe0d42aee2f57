"""What a singer adds to the written notes: portamento, vibrato, dynamics and small unsteadiness."""

from itertools import pairwise

import numpy as np

from ....features.voice.vocoder import FRAME_RATE
from .phones import TONES
from .phrasing import Phrase

SINGABLE_PITCHES = (24, 108)
GLIDE_S = 0.11
GLIDE_SHARE = 0.45  # of the shorter of two notes, at most
GLIDE_LEAD = 0.7  # the share of a glide that comes before the beat
OVERSHOOT = 0.08  # of the interval
MAX_OVERSHOOT_SEMITONES = 0.3
SCOOP_SEMITONES = 0.7
VIBRATO_HZ = 5.5
VIBRATO_SEMITONES = 0.45
VIBRATO_DELAY_S = 0.2
VIBRATO_GROWTH_S = 0.35
TREMOLO_DB_PER_SEMITONE = 1.5
DRIFT_SEMITONES = 0.07
JITTER_SEMITONES = 0.04
SHIMMER_DB = 0.3
DB_PER_SEMITONE = 0.25  # higher notes are louder
SWELL_DB = 2.0
TAPER_DB = 5.0
REPEAT_DIP_DB = 5.0
MELISMA_DIP_SHARE = 0.4
ATTACK_S = 0.025
RELEASE_S = 0.09
CONSONANT_RELEASE_S = 0.02  # a longer fade would swallow a final t or s


def pitch_and_gain(
    phrase: Phrase, times_s: np.ndarray, centre_pitch: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For each frame of a phrase, the MIDI pitch and a gain in dB."""
    note, count = _note_at(phrase, times_s), len(times_s)
    line = _line(phrase, times_s, note)
    wave = vibrato(phrase, times_s, VIBRATO_HZ, VIBRATO_SEMITONES, random)
    pitch = line + wave + unsteadiness(random, count)

    gain_db = DB_PER_SEMITONE * np.clip(line - centre_pitch, -12, 12)
    gain_db += TREMOLO_DB_PER_SEMITONE * wave + SHIMMER_DB * wander(random, count, 0.03)
    through = np.linspace(0, 1, count)
    gain_db += SWELL_DB * (np.sin(np.pi * through) - 0.6)
    taper_s = min(0.8, (phrase.note_ends_s[-1] - phrase.note_starts_s[-1]) / 2)
    gain_db -= TAPER_DB * taper_s / 0.8 * _ease(1 - (times_s[-1] - times_s) / taper_s)
    gain_db -= _dips_db(phrase, times_s, note)
    ends_in_tone = phrase.syllables[-1].phones[-1].name in TONES
    release_s = min(RELEASE_S if ends_in_tone else CONSONANT_RELEASE_S, taper_s / 2)
    edge_s = 0.5 / FRAME_RATE
    fade = _ease((times_s - times_s[0] + edge_s) / ATTACK_S)
    fade *= _ease((times_s[-1] - times_s + edge_s) / release_s)
    return pitch, gain_db + 20 * np.log10(fade)


def vibrato(
    phrase: Phrase, times_s: np.ndarray, hertz: float, semitones: float, random: np.random.Generator
) -> np.ndarray:
    """It grows in long notes, and stops before the next."""
    note, count = _note_at(phrase, times_s), len(times_s)
    since_s, left_s = times_s - phrase.note_starts_s[note], phrase.note_ends_s[note] - times_s
    cycles = np.cumsum(hertz * (1 + 0.05 * wander(random, count, 0.4))) / FRAME_RATE
    depth = _ease((since_s - VIBRATO_DELAY_S) / VIBRATO_GROWTH_S)
    depth *= np.where(note == note[-1], 1, _ease(left_s / GLIDE_S))
    depth *= semitones * (1 + 0.15 * wander(random, count, 0.3))
    return depth * np.sin(2 * np.pi * cycles)


def unsteadiness(random: np.random.Generator, count: int) -> np.ndarray:
    drift = DRIFT_SEMITONES * wander(random, count, 0.15)
    return drift + JITTER_SEMITONES * wander(random, count, 0.015)


def hertz_of(pitch: np.ndarray) -> np.ndarray:
    return 440 * 2 ** ((pitch.clip(*SINGABLE_PITCHES) - 69) / 12)


def _note_at(phrase: Phrase, times_s: np.ndarray) -> np.ndarray:
    return np.maximum(np.searchsorted(phrase.note_starts_s, times_s, "right") - 1, 0)


def _line(phrase: Phrase, times_s: np.ndarray, note: np.ndarray) -> np.ndarray:
    """The notes joined by glides that go a little too far and settle. The first is met from below."""
    lengths_s = phrase.note_ends_s - phrase.note_starts_s
    steps = np.diff(phrase.pitch, prepend=phrase.pitch[0] - SCOOP_SEMITONES)
    glides_s = np.minimum(
        GLIDE_S, GLIDE_SHARE * np.minimum(lengths_s, np.append(np.inf, lengths_s[:-1]))
    )
    leads = np.append(0.3, np.full(len(steps) - 1, GLIDE_LEAD))
    overshoots = np.clip(OVERSHOOT * steps, -MAX_OVERSHOOT_SEMITONES, MAX_OVERSHOOT_SEMITONES)
    line = phrase.pitch[note].copy()
    for ahead in (0, 1):
        at = np.minimum(note + ahead, len(steps) - 1)
        through = (times_s - phrase.note_starts_s[at]) / glides_s[at] + leads[at]
        settling = np.sin(np.pi * np.clip((through - 0.6) / 1.4, 0, 1)) ** 2
        change = steps[at] * (_ease(through) - 1 + ahead) + overshoots[at] * settling
        line += change * (at == note + ahead)
    return line


def _dips_db(phrase: Phrase, times_s: np.ndarray, note: np.ndarray) -> np.ndarray:
    """A repeated pitch or a new word with no consonant before it is marked by a short dip."""
    needs_dip = np.append(0, MELISMA_DIP_SHARE * (np.diff(phrase.pitch) == 0))
    for before, sung in pairwise(phrase.syllables):
        at = np.searchsorted(phrase.note_starts_s, sung.start_s + 1e-6) - 1
        needs_dip[at] = not sung.held and before.held == len(before.phones) - 1
    dips_db = np.zeros(len(times_s))
    for at in (note, np.minimum(note + 1, len(needs_dip) - 1)):
        nearness = np.exp(-(((times_s - phrase.note_starts_s[at] + 0.02) / 0.03) ** 2))
        dips_db = np.maximum(dips_db, REPEAT_DIP_DB * needs_dip[at] * nearness)
    return dips_db


def wander(random: np.random.Generator, count: int, step_s: float) -> np.ndarray:
    """A smooth random curve of about unit size, which turns every `step_s`."""
    places = np.arange(count) / (step_s * FRAME_RATE) + random.random()
    turns, at = random.standard_normal(int(places[-1]) + 2).clip(-2, 2), places.astype(int)
    return turns[at] + _ease(places - at) * (turns[at + 1] - turns[at])


def _ease(through: np.ndarray) -> np.ndarray:
    through = np.clip(through, 0, 1)
    return through**2 * (3 - 2 * through)
