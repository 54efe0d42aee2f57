"""Spoken phones fitted to a phrase: consonants ahead of the beat, and vowels held steady."""

from dataclasses import dataclass

import numpy as np

from ....features.voice.vocoder import FRAME_RATE, N_BANDS, VOWEL_LEVEL_DB, level_db
from .bank import Bank, typical_envelope
from .phones import GLIDING_VOWELS, SONORANTS, TONES, VOWELS, Phone
from .phrasing import Phrase
from .selection import Spell

CONSONANT_SHARE = 0.5  # of the time from one vowel to the next, at most
CONSONANT_S = (0.05, 0.16)
CODA_SHARE = 0.2  # a closing sonorant takes this much of a long note,
LONGEST_CODA_S = 0.25  # up to this
INHALE_S = (0.16, 0.35)
TRANSITION_STRETCH = 1.2
GLIDE_STRETCH = 2.0
PURITY = 0.5  # how far a long vowel moves from its spoken colour to the typical one
LEVELLING = 0.6  # the share of a spoken vowel's rise and fall that is taken out
MAX_LEVELLING_DB = 10.0
SONORANT_LEVEL_DB = -5.0  # below the vowels
SUNG_PERIODICITY = np.array([0.9995, 0.99, 0.93, 0.5, 0.0], np.float32)


@dataclass(frozen=True)
class Articulation:
    first_frame: int  # on the song's clock
    envelope_db: np.ndarray
    periodicity: np.ndarray


def articulate(bank: Bank, phrase: Phrase, spells: list[Spell]) -> Articulation:
    phones, held = held_places(phrase)
    spoken_s = np.array([len(spell.rows) for spell in spells]) / FRAME_RATE
    is_drawn_out = [
        it.name in VOWELS or (it.name in SONORANTS and not it.is_strong) for it in phones
    ]
    edges = fitted_edges(phrase, held, spoken_s.clip(*CONSONANT_S), is_drawn_out, CONSONANT_SHARE)
    levels_db = [level_db(spells[at].rows[:, :N_BANDS]).max() for at in held]
    gains_db = np.interp(np.arange(len(phones)), held, VOWEL_LEVEL_DB - np.array(levels_db))
    parts, is_held = [], np.isin(np.arange(len(phones)), held)
    for at, (phone, spell, count) in enumerate(zip(phones, spells, np.diff(edges), strict=True)):
        if is_held[at]:
            rows = _held(spell, count, phone, typical_envelope(bank, phone.name))
        else:
            rows = _at(spell.rows, (np.arange(count) + 0.5) * len(spell.rows) / max(count, 1) - 0.5)
        rows[:, :N_BANDS] += gains_db[at]
        parts.append(_sung(rows, phone, is_held[at]))
    rows = np.concatenate(parts)
    return Articulation(int(edges[0]), rows[:, :N_BANDS], rows[:, N_BANDS:])


def held_places(phrase: Phrase) -> tuple[list[Phone], np.ndarray]:
    """All its phones, and the places of those that begin on a beat."""
    firsts = np.cumsum([0, *(len(sung.phones) for sung in phrase.syllables)])
    held = firsts[:-1] + [sung.held for sung in phrase.syllables]
    return [phone for sung in phrase.syllables for phone in sung.phones], held


def inhale_s(phrase: Phrase, start_s: float, end_s: float) -> float:
    """Before a phrase that sounds between these times; 0 if there is no room or no need."""
    length_s = min(INHALE_S[1], start_s - phrase.free_from_s - 0.06)
    return length_s * (length_s >= INHALE_S[0] and end_s - start_s > 1)


def fitted_edges(
    phrase: Phrase, held: np.ndarray, own_s: np.ndarray, is_drawn_out: list[bool], share: float
) -> np.ndarray:
    """The frame at which each phone begins, and the phrase's end.

    Between two vowels, the other phones have their own lengths, within `share` of the time.
    """
    lengths_s = own_s.copy()
    beats_s = np.array([*(sung.start_s for sung in phrase.syllables), phrase.syllables[-1].end_s])
    # With no time before the first note, as at the very start of a song, its vowel comes late.
    onset_s, free_s = lengths_s[: held[0]].sum(), beats_s[0] - phrase.free_from_s
    delay_s = np.clip(onset_s - free_s, 0, (beats_s[1] - beats_s[0]) / 4)
    if onset_s:
        lengths_s[: held[0]] *= min(1, (free_s + delay_s) / onset_s)
    beats_s[0] += delay_s
    for vowel, following, span_s in zip(
        held, [*held[1:], len(own_s)], np.diff(beats_s), strict=True
    ):
        between = lengths_s[vowel + 1 : following]
        if len(between):
            if is_drawn_out[vowel + 1]:
                between[0] = max(between[0], min(CODA_SHARE * span_s, LONGEST_CODA_S))
            # A soft limit: consonants keep their length in slow music, and yield in quick.
            room_s = span_s * (share + 0.05 * min(len(between) - 1, 2))
            between *= room_s / (room_s**4 + between.sum() ** 4) ** 0.25
        lengths_s[vowel] = span_s - between.sum()
    edges_s = beats_s[0] - lengths_s[: held[0]].sum() + np.append(0, np.cumsum(lengths_s))
    return np.maximum.accumulate(np.rint(edges_s * FRAME_RATE).astype(int).clip(0))


def _held(spell: Spell, count: int, phone: Phone, typical_db: np.ndarray) -> np.ndarray:
    """The way into the vowel and out of it keep nearly their pace, and its middle takes the rest."""
    n_spoken, middle = len(spell.rows), spell.middle
    out_stretch = GLIDE_STRETCH if phone.name in GLIDING_VOWELS else TRANSITION_STRETCH
    way_in, way_out = middle * TRANSITION_STRETCH, (n_spoken - middle) * out_stretch
    squeeze = min(1, 0.9 * count / (way_in + way_out))
    knots = (0, way_in * squeeze, count - way_out * squeeze, count)
    frames = np.arange(count) + 0.5
    rows = _at(
        spell.rows, np.interp(frames, knots, (0, middle - 0.5, middle + 0.5, n_spoken)) - 0.5
    )
    centre = spell.rows[middle - 1 : middle + 1, :N_BANDS].mean(0)
    purity = PURITY * min(1, (knots[2] - knots[1]) / (0.15 * FRAME_RATE))
    weight = np.interp(frames, knots, (0, purity, purity, 0)).astype(np.float32)
    rows[:, :N_BANDS] += weight[:, None] * (typical_db + level_db(centre) - centre)
    return rows


def _sung(rows: np.ndarray, phone: Phone, is_held: bool) -> np.ndarray:
    """Even in level and clean in tone, where speech fades and creaks."""
    envelope_db, periodicity = rows[:, :N_BANDS], rows[:, N_BANDS:]
    if phone.name in TONES:
        wanted_db = VOWEL_LEVEL_DB + (0 if is_held or phone.name in VOWELS else SONORANT_LEVEL_DB)
        short_db = np.clip(wanted_db - level_db(envelope_db), 0, MAX_LEVELLING_DB)
        envelope_db += LEVELLING * short_db[:, None]
        periodicity[:] = SUNG_PERIODICITY
    else:
        # Noise reaches a periodicity of 0.4 by chance.
        periodicity[:] = np.clip((periodicity - 0.4) / 0.3, 0, 1) * SUNG_PERIODICITY
        periodicity[:] = np.minimum.accumulate(periodicity, 1)
    return rows


def _at(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    places = places.clip(0, len(rows) - 1)
    before = places.astype(int)
    after = np.minimum(before + 1, len(rows) - 1)
    return rows[before] + (places - before).astype(np.float32)[:, None] * (
        rows[after] - rows[before]
    )
