"""From written words to syllables and their sounds: IPA, pinyin or hiragana."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ....music import kana
from ....music.song import Song, Syllable
from ....support.errors import NotelakeError
from . import english, ipa, japanese, mandarin

# Where one note carries several words, a score parts them by a space or an undertie.
_WORD = re.compile(
    rf"{mandarin.CHARACTER.pattern}|(?:[{kana.LETTERS}][^\w\s‿~]*)+"
    rf"|(?:(?!{mandarin.CHARACTER.pattern})[^\s‿_~{kana.LETTERS}])+"
)


@dataclass(frozen=True)
class Spoken:
    text: str
    sound: str
    is_stressed: bool


def split_words(text: str) -> list[str]:
    """Each Chinese character counts as a word."""
    return _WORD.findall(text)


def syllabify(words: Sequence[str]) -> list[list[Spoken]]:
    """The syllables of each word of one line. A word is English, kana, or one Chinese character."""
    line = []
    for word, sounds in zip(words, line_sounds(words), strict=True):
        if not sounds:
            line.append([])
        elif japanese.is_kana(word):
            pairs = zip(kana.syllables(word), sounds, strict=True)
            line.append([Spoken(text, sound, False) for text, sound in pairs])
        elif mandarin.PINYIN.fullmatch(sounds[0]):
            texts = english.hyphenate(word, len(sounds)) if len(sounds) > 1 else [word]
            pairs = zip(texts, sounds, strict=True)
            line.append([Spoken(t, s, s[-1] != mandarin.NEUTRAL_TONE) for t, s in pairs])
        else:
            line.append(_english_syllables(word, sounds))
    return line


def _english_syllables(word: str, phones: list[str]) -> list[Spoken]:
    texts = english.hyphenate(word, english.n_syllables(word, phones))
    sounds = ["".join(part) for part in english.divide(phones, texts)]
    if len(sounds) == 1:
        return [Spoken(word, sounds[0], english.spelling(word) not in english.WEAK_WORDS)]
    return [
        Spoken(text, sound, any(mark in sound for mark in ipa.STRESS_MARKS))
        for text, sound in zip(texts, sounds, strict=True)
    ]


def line_sounds(words: Sequence[str]) -> list[list[str]]:
    """For each word, its English phones, or its syllables in pinyin or hiragana."""
    for word in words:
        _check_script(word)
    kanji = mandarin.CHARACTER.search("".join(words))
    if kanji and any(map(japanese.is_kana, words)):
        raise NotelakeError(
            f'"{kanji[0]}" stands among kana, and a kanji can be read in several ways. Write it in '
            "kana, or put its reading after it in brackets: 空(そら)."
        )
    pinyin: list[list[str]] = [[] for _ in words]
    if kanji:
        words = [w if re.search("[A-Za-z]", w) else w.translate(mandarin.DIGITS) for w in words]
        readings = iter(mandarin.readings("".join(words)))
        pinyin = [[sound for _ in word if (sound := next(readings))] for word in words]
    sounds = []
    for at, word in enumerate(words):
        if mandarin.CHARACTER.search(word) and not pinyin[at]:
            raise NotelakeError(f'No Mandarin reading is known for "{word}". Use a homophone.')
        if japanese.is_kana(word):
            sounds.append([japanese.sound_of(text) for text in kana.syllables(word)])
        else:
            sounds.append(pinyin[at] or english.word_phones(word, words[:at]))
    for at, word in enumerate(words[:-1]):
        if english.spelling(word) == "the" and any(map(ipa.is_vowel, sounds[at + 1][:1])):
            sounds[at] = ["ð", "i"]
    return sounds


def _check_script(word: str) -> None:
    for letter in filter(str.isalpha, unicodedata.normalize("NFKC", word)):
        script = unicodedata.name(letter, "unknown").split()[0]
        is_known = mandarin.CHARACTER.match(letter) or japanese.is_kana(letter)
        if script not in ("LATIN", "MODIFIER") and not is_known:
            raise NotelakeError(
                f'"{word}" is in {script.title()} script, and the singer knows English, '
                "Mandarin and Japanese kana only. Spell it as it sounds in English."
            )


def pronounce(song: Song) -> Song:
    """Fill every empty `sound`. Each word is divided as the score divides it."""
    syllables = []
    for _, group in groupby(song.syllables, lambda syllable: syllable.line):
        line = list(group)
        for syllable, sound in zip(line, _syllable_sounds(line), strict=True):
            before = syllables[-1].sound if syllables else ""
            sound = japanese.carried_on(syllable.sound or sound, before)
            syllables.append(replace(syllable, sound=sound))
    return replace(song, syllables=tuple(syllables))


def _syllable_sounds(line: list[Syllable]) -> list[str]:
    # A word whose sounds are all given is not read, so that it may be in any script.
    words = [word for word in _words(line) if not all(line[at].sound for at, _ in word)]
    found: list[list[str]] = [[] for _ in line]
    spelled = ["".join(text for _, text in word) for word in words]
    has_whole_words = any(len(word) > 1 for word in _words(line))
    for word, sounds in zip(words, line_sounds(spelled), strict=True):
        if japanese.is_kana(word[0][1]):
            parts = japanese.word_sounds([text for _, text in word], has_whole_words)
            for (at, _), part in zip(word, parts, strict=True):
                found[at].append(part)
        elif sounds and mandarin.PINYIN.fullmatch(sounds[0]):
            found[word[0][0]] += sounds
        elif sounds:
            parts = english.divide(sounds, [text for _, text in word])
            for (at, _), part in zip(word, parts, strict=True):
                found[at].append("".join(part))
    return [" ".join(sounds) for sounds in found]


def _are_two_words(before: str, after: str) -> bool:
    is_chinese = bool(mandarin.CHARACTER.search(before + after))
    return is_chinese or japanese.is_kana(before) != japanese.is_kana(after)


def _words(line: list[Syllable]) -> Iterator[list[tuple[int, str]]]:
    """Each word as its pieces, with the place in the line of the syllable that holds each."""
    word: list[tuple[int, str]] = []
    for at, syllable in enumerate(line):
        for i, piece in enumerate(split_words(syllable.text)):
            if word and (i or _are_two_words(word[-1][1], piece)):
                yield word
                word = []
            word.append((at, piece))
        if word and (syllable.ends_word or at == len(line) - 1):
            yield word
            word = []
