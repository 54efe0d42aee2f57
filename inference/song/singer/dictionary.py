"""A syllable's sound in the phonemes that a trained voice has learned."""

import re
from collections.abc import Collection
from functools import partial

from ....features.voice.phonemes import HUMMED, VOWELS
from ....support.errors import NotelakeError
from . import japanese, mandarin
from .phones import Alphabet, Phone, language_of, sound_phones

ARPABET = {
    "i": "iy", "ɪ": "ih", "eɪ": "ey", "ɛ": "eh", "æ": "ae", "ɑ": "aa", "ɔ": "ao", "o": "ao",
    "oʊ": "ow", "ʊ": "uh", "u": "uw", "ʌ": "ah", "ə": "ax", "ɜ": "er", "aɪ": "ay", "aʊ": "aw",
    "ɔɪ": "oy", "ɡ": "g", "tʃ": "ch", "dʒ": "jh", "θ": "th", "ð": "dh", "ʃ": "sh", "ʒ": "zh",
    "h": "hh", "ŋ": "ng", "ɹ": "r", "j": "y",
}  # fmt: skip
# For the rare phonemes that a small corpus may lack.
STAND_INS = {
    "ja/v": "b", "ja/cl": "", "ja/f": "h", "en/ax": "ah", "en/zh": "sh", "en/ao": "aa",
    "en/uh": "uw", "en/oy": "ow iy", "zh/iong": "i ong", "zh/er": "e", "zh/o": "uo",
    **{f"ja/{first}y": f"{first} y" for first in "bdghkmnprt"},
}  # fmt: skip
OPEN_VOWELS = {"ja": "ja/a", "zh": "zh/a", "en": "en/aa"}
PINYIN_PARTS = re.compile("([zcs]h|[^aeiouv]?)(.*)")


def alphabet_of(learned: Collection[str], language: str) -> Alphabet:
    """Notes without words are sung on the "ah" of `language`, or on any vowel that was learned."""
    holdable = VOWELS.intersection(learned) or HUMMED.intersection(learned)
    vowel = min(holdable, key=lambda it: (it != OPEN_VOWELS[language], it))
    spell = partial(_learned_phones, learned)
    return Alphabet(spell, VOWELS, HUMMED, Phone(vowel, True), Phone(vowel, False))


def _learned_phones(learned: Collection[str], sound: str) -> list[Phone]:
    language, found = language_of(sound), []
    for name, is_strong in _phones(sound, language):
        own = f"{language}/{name}"
        names = [name] if own in learned else STAND_INS.get(own, name).split()
        phones = [Phone(f"{language}/{each}", is_strong) for each in names]
        if any(phone.name not in learned for phone in phones):
            raise NotelakeError(
                f'The voice never heard the phoneme "{name}" in training. Use another word, or '
                "train on recordings that have it."
            )
        found += phones
    return found


def _phones(sound: str, language: str) -> list[tuple[str, bool]]:
    if language == "ja":
        return [(name, name != "N") for name in japanese.sung_phonemes(sound)]
    phones = sound_phones(sound)  # which refuses what is neither pinyin nor IPA
    if language == "en":
        return [(ARPABET.get(name, name), is_strong) for name, is_strong in phones]
    spelled = re.sub("(?<=[jqxy])u|(?<=[ln])u(?=e)", "v", mandarin.toneless(sound))
    return [(part, True) for part in PINYIN_PARTS.findall(spelled)[0] if part]
