"""What the composer hears of words: stress in English, tone in Mandarin, and where words end."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...music.pronouncing import english_ipa, pinyin_of
from ...music.song import HAN, Syllable, lyric_lines
from .lead import ENDS_CLAUSE, ENDS_WORD, IN_WORD, STRONG, WEAK

STRESS, TONE, ENDS = range(3)
CHARACTER = re.compile(f"[{HAN}]")
LATIN_WORD = re.compile(r"[a-z]+(?:'[a-z]*)?")
VOWEL = re.compile(r"([ˈˌ]?)(?:[aeɔ]ɪ|[oa]ʊ|[iɪɛæɑɔʊuʌəɚɐᵻɜoa]|[nl]\u0329)")
CLAUSE_END = re.compile(r"[,.;:!?，。、；：！？—]\W*$")


def prosody_of(syllables: Sequence[Syllable], is_english: bool = True) -> np.ndarray:
    """[syllable, 3]: STRESS, TONE and ENDS. Only if `is_english` are Latin letters read."""
    rows: list[tuple[int, int, int]] = []
    for line in lyric_lines(syllables):
        tones = iter(_tones(line))
        for word in _words(line):
            stresses = _stresses(_spelling(word)) if is_english else ()
            is_elided = len(stresses) == len(word) + 1 and WEAK in stresses[1:]  # ev'ry, heaven
            if is_elided:
                at = stresses.index(WEAK, 1)
                stresses = stresses[:at] + stresses[at + 1 :]
            for i, syllable in enumerate(word):
                tone, stress = next(tones), stresses[i] if len(stresses) == len(word) else 0
                # Chinese is written without spaces, so nothing tells where its words end.
                ends = 0 if tone else ENDS_WORD if syllable.ends_word else IN_WORD
                rows.append(
                    (stress, tone, ENDS_CLAUSE if CLAUSE_END.search(syllable.text) else ends)
                )
    return np.array(rows, int).reshape(-1, 3)


def divided(syllables: Sequence[Syllable]) -> tuple[Syllable, ...]:
    """Many files give an English word whole, on its first note. Its syllables then take a note each."""
    found: list[Syllable] = []
    for word in _words(syllables):
        whole, n = word[0], len(_stresses(_spelling(word)))
        if len(word) == 1 and 1 < n <= whole.n_notes:
            first, texts = whole.first_note, [whole.text, *[""] * (n - 1)]
            word = [Syllable(first + i, 1, texts[i], whole.line, False) for i in range(n)]
            word[-1] = replace(word[-1], n_notes=whole.n_notes - n + 1, ends_word=True)
        found += word
    return tuple(found)


def _words(syllables: Sequence[Syllable]) -> Iterator[list[Syllable]]:
    word: list[Syllable] = []
    for syllable in syllables:
        word.append(syllable)
        if syllable.ends_word or syllable is syllables[-1]:
            yield word
            word = []


def _spelling(word: list[Syllable]) -> str:
    found = LATIN_WORD.search("".join(s.text for s in word).lower().replace("’", "'"))
    return found[0] if found else ""


def _tones(line: list[Syllable]) -> list[int]:
    characters = [found[0] if (found := CHARACTER.search(s.text)) else "" for s in line]
    if not any(characters):
        return [0] * len(line)
    text = "".join(character or " " for character in characters)
    readings = pinyin_of(text)
    return [int(r[-1]) if c and r[1:] else 0 for c, r in zip(characters, readings, strict=True)]


@lru_cache(maxsize=50_000)
def _stresses(word: str) -> tuple[int, ...]:
    """Between two others, as espeak-ng leaves a word such as "the" unstressed only in a phrase."""
    if not word:
        return ()
    phrase = english_ipa(f"cats {word} cats")
    marks = VOWEL.findall(phrase)[1:-1]
    if len(marks) == 1:  # a secondary stress is that of "your" or "could"
        return (STRONG if marks[0] == "ˈ" and word != "i" else WEAK,)
    return tuple(STRONG if mark else WEAK for mark in marks)
