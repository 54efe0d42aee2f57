"""Kana lyrics as they are sung. A Japanese syllable's sound is hiragana."""

import re
from collections.abc import Sequence

from ....music import kana
from ....support.errors import NotelakeError

PARTICLES = {"は": "わ", "へ": "え"}
# A writer may give these a note of their own, or sing them at the end of the note before.
ELIDED_SOUNDS = re.compile("[んいう][ーっ]*")


def is_kana(text: str) -> bool:
    return bool(kana.LETTER.search(text))


def sound_of(text: str) -> str:
    """A space comes before each further consonant, so that くら on one note shares its time."""
    sound = ""
    for mora in kana.morae(text):
        names = kana.phonemes(mora)
        has_vowel = any(name in kana.VOWELS for name in kana.phonemes(sound))
        sound += " " * (has_vowel and len(names) > 1) + mora
    return sound


def word_sounds(texts: Sequence[str], has_whole_words: bool) -> list[str]:
    """For each syllable of a word. は and へ are particles where they end it, unless doubled.

    A line that is all single syllables, as in most scores, does not show where its words end.
    """
    sounds = [sound_of(text) for text in texts]
    last = "".join(kana.LETTER.findall(texts[-1])).rstrip(kana.LONG)
    if has_whole_words and last in PARTICLES and sounds[-2:-1] != [last]:
        sounds[-1] = sounds[-1].replace(last, PARTICLES[last])
    return sounds


def carried_on(sound: str, before: str) -> str:
    """ー or っ on a note of its own takes up the vowel of the sound before it."""
    if not (sound.startswith(kana.LONG) or sound == kana.DOUBLING):
        return sound
    held = [name for name in kana.phonemes(before) if name in kana.VOWELS or name == "N"]
    return kana.VOWELS.get(held[-1] if held else "a", kana.NASAL) + sound.lstrip(kana.LONG)


def sung_phonemes(sound: str) -> list[str]:
    """Within one note, おお and おう are one long o."""
    if other := re.search(f"[^{kana.LETTERS}]", sound):
        raise NotelakeError(f'The sound "{sound}" has "{other[0]}" among its kana.')
    found: list[str] = []
    for name in kana.phonemes(sound):
        if not found or (found[-1], name) not in ((name, name), ("o", "u")):
            found.append(name)
    return found
