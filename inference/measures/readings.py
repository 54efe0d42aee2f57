"""Japanese text as phonemes. Whisper writes kanji, so they are read by Janome's dictionary."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from ...music import kana

LONG_VOWELS = (("o", "u"), ("e", "i"))


def japanese_phonemes(text: str) -> list[str]:
    """What has no reading counts as one phoneme for each letter."""
    spoken = "".join(
        token.surface if token.phonetic == "*" else token.phonetic
        for token in _tokenizer().tokenize(text)
    )
    found = []
    for syllable in kana.syllables(spoken):
        found += kana.phonemes(syllable)
        found += [sign for sign in syllable if sign.isalnum() and not kana.LETTER.match(sign)]
    return without_length(found)


def without_length(phonemes: Iterable[str]) -> list[str]:
    """In song the notes decide a vowel's length, so oo, ou and o are the same."""
    found: list[str] = []
    for name in phonemes:
        if name != "cl" and not (found and (found[-1], name) in ((name, name), *LONG_VOWELS)):
            found.append(name)
    return found


@cache
def _tokenizer() -> Any:
    from janome.tokenizer import Tokenizer

    return Tokenizer()
