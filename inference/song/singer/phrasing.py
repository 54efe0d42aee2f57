"""A song as the singer plans it: phrases between breaths, each a run of held vowels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

import numpy as np

from ....music.song import Song
from ....support.errors import NotelakeError
from .phones import BANK_ALPHABET, Alphabet, Phone

# Shorter gaps are sung through: between lines, between the words of a line, and within a word.
LINE_REST_S, WORD_REST_S, SYLLABLE_REST_S = 0.1, 0.25, 0.7
REST_PER_CONSONANT_S = 0.04  # and so is one that the next consonants would fill
BREATH_S = 0.3  # taken from the last note of a line when the score leaves no rest
BREATH_SHARE = 0.3  # of that note, at most
LONGEST_BREATH_S = 9.0  # without a line's end, the singer breathes after a long note
LONG_NOTE_S = 0.7
SAME_TIME_S = 1e-6

Word = tuple[tuple[Phone, ...], int]  # its phones, and the place of the one that is held


@dataclass(frozen=True)
class Sung:
    """A vowel that begins on the beat, with the consonants around it."""

    phones: tuple[Phone, ...]
    held: int  # the vowel's place in `phones`
    start_s: float
    end_s: float
    ends_word: bool
    ends_line: bool


@dataclass(frozen=True)
class Phrase:
    syllables: list[Sung]
    free_from_s: float  # when the phrase before it ends
    note_starts_s: np.ndarray
    note_ends_s: np.ndarray
    pitch: np.ndarray


def phrases(song: Song, octave: int, alphabet: Alphabet = BANK_ALPHABET) -> list[Phrase]:
    starts_s, ends_s = map(song.timeline.seconds, song.melody[:2])
    found, run, free_from_s = [], [], 0.0
    syllables = list(_syllables(song, starts_s, ends_s, alphabet))
    for sung, following in zip_longest(syllables, syllables[1:]):
        run.append(sung)
        last = np.searchsorted(starts_s, sung.end_s - SAME_TIME_S) - 1
        breath_s = _breath_s(run, following, starts_s[last]) if following else 0.0
        if breath_s is None:
            continue
        run[-1] = replace(sung, end_s=sung.end_s - breath_s)
        notes = slice(np.searchsorted(starts_s, run[0].start_s, "right") - 1, last + 1)
        pitch = song.melody.pitch[notes] + 12.0 * octave
        note_ends_s = np.append(starts_s[notes][1:], run[-1].end_s)
        found.append(Phrase(run, free_from_s, starts_s[notes], note_ends_s, pitch))
        run, free_from_s = [], run[-1].end_s
    return found


def _breath_s(run: list[Sung], following: Sung, last_note_start_s: float) -> float | None:
    """What a breath after `run` takes from its last note, or None where the singer goes on."""
    sung, onset_s = run[-1], REST_PER_CONSONANT_S * following.held
    rest_s = following.start_s - sung.end_s - onset_s
    note_s = sung.end_s - max(sung.start_s, last_note_start_s)
    is_winded = sung.end_s - run[0].start_s > LONGEST_BREATH_S and note_s > LONG_NOTE_S
    if sung.ends_line or (is_winded and sung.ends_word):
        taken_s = min(max(BREATH_S - rest_s, 0), BREATH_SHARE * note_s)
        return taken_s if rest_s + taken_s >= LINE_REST_S else None
    return 0.0 if rest_s >= (WORD_REST_S if sung.ends_word else SYLLABLE_REST_S) else None


def _syllables(
    song: Song, starts_s: np.ndarray, ends_s: np.ndarray, alphabet: Alphabet
) -> Iterator[Sung]:
    ah = (alphabet.open_vowel,)

    def wordless(notes: range) -> Iterator[Sung]:
        return (Sung(ah, 0, starts_s[at], ends_s[at], True, False) for at in notes)

    next_note = 0
    for syllable, following in zip_longest(song.syllables, song.syllables[1:]):
        first, end = syllable.first_note, syllable.first_note + syllable.n_notes
        place = f'"{syllable.text}" in line {syllable.line + 1} of the lyrics'
        if not next_note <= first < end <= len(starts_s):
            raise NotelakeError(f"{place} has no notes of its own. Fit the lyrics again.")
        try:
            words = [
                _with_held(own, alphabet)
                for own in map(alphabet.spell, syllable.sound.split())
                if own
            ]
        except NotelakeError as error:
            raise NotelakeError(f"{place}: {error}") from None
        yield from wordless(range(next_note, first))
        *others, last = _spread(words or [(ah, 0)], starts_s[first:end], ends_s[first:end])
        yield from others
        ends_line = not following or following.line != syllable.line
        yield replace(last, ends_word=syllable.ends_word, ends_line=ends_line)
        next_note = end
    yield from wordless(range(next_note, len(starts_s)))


def _spread(words: list[Word], starts_s: np.ndarray, ends_s: np.ndarray) -> Iterator[Sung]:
    """Words that share notes share their time evenly. After a rest, the vowel is taken up again."""
    rests = np.flatnonzero(starts_s[1:] - ends_s[:-1] >= SYLLABLE_REST_S)
    spans = list(zip(starts_s[[0, *rests + 1]], ends_s[[*rests, -1]], strict=True))
    edges_s = np.linspace(*spans[0], len(words) + 1)
    for word, span in zip(words[:-1], pairwise(edges_s), strict=False):
        yield Sung(*word, *span, True, False)
    phones, held = words[-1]
    for at, span in enumerate([(edges_s[-2], edges_s[-1]), *spans[1:]]):
        first, end = held if at else 0, len(phones) if at == len(spans) - 1 else held + 1
        yield Sung(phones[first:end], held - first, *span, False, False)


def _with_held(phones: list[Phone], alphabet: Alphabet) -> Word:
    """A sound without a vowel is hummed, or else given a neutral one."""
    vowels = [at for at, phone in enumerate(phones) if phone.name in alphabet.vowels]
    hummed = [at for at, phone in enumerate(phones) if phone.name in alphabet.hummed]
    if not vowels and not hummed:
        return (*phones, alphabet.neutral_vowel), len(phones)
    return tuple(phones), ([at for at in vowels if phones[at].is_strong] or vowels or hummed)[0]
