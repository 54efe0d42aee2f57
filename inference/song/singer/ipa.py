"""The English sounds that the singer knows, and how a string of IPA divides into them."""

import re
import unicodedata
from itertools import pairwise

from ....support.errors import NotelakeError

STRESS_MARKS = "ˈˌ"
DIPHTHONGS = ("eɪ", "aɪ", "ɔɪ", "oʊ", "aʊ")
VOWELS = (*DIPHTHONGS, "iː", "uː", "ɑː", "ɔː", "oː", "ɜː", *"iɪɛæɑɔʊuʌəɚɐᵻ")
VOICELESS = ("tʃ", *"ptkfθsʃhxʔ")
SONORANTS = tuple("mnŋlɹwj")
CONSONANTS = (*VOICELESS, *SONORANTS, "dʒ", *"bdɡvðzʒɾ")
CLUSTERS = frozenset(
    "pl pɹ pj bl bɹ bj tɹ tw dɹ dw kl kɹ kw kj ɡl ɡɹ ɡw fl fɹ fj vj θɹ ʃɹ hj mj "  # noqa: SIM905
    "sp st sk sm sn sl sw spl spɹ stɹ skɹ skw".split()
)
# What a keyboard or another dictionary writes for the same sound.
ALIASES = {
    "g": "ɡ", "r": "ɹ", "ɫ": "l", "ɬ": "l", "ʍ": "w", "ʧ": "tʃ", "ʤ": "dʒ", "a": "ɑː", "aː": "ɑː",
    "e": "eɪ", "eː": "eɪ", "o": "oʊ", "əʊ": "oʊ", "ɒ": "ɑː", "ɝ": "ɜː", "ɜ": "ɜː",
}  # fmt: skip
_PHONE = re.compile(
    "|".join(sorted((*VOWELS, *CONSONANTS, *ALIASES), key=len, reverse=True)) + "|."
)


def phones(sound: str) -> list[str]:
    """A stress mark moves onto its vowel, as espeak-ng has it."""
    found, stress = [], ""
    plain = unicodedata.normalize("NFD", sound).replace("'", "ˈ").replace(":", "ː")
    for symbol in _PHONE.findall(re.sub("(.)\u0329", r"ə\1", plain)):  # a syllabic consonant
        phone: str = ALIASES.get(symbol) or symbol
        if phone in STRESS_MARKS:
            stress = phone
        elif phone in VOWELS:
            found.append(stress + phone)
            stress = ""
        elif phone in CONSONANTS:
            found.append(phone)
        elif phone not in "ːʲʰ./" and not unicodedata.combining(phone[0]):
            raise NotelakeError(
                f'The singer cannot sing "{symbol}" in the sound "{sound}". Write pinyin with a '
                f"tone number, as in ni3, or IPA from these: {' '.join((*VOWELS, *CONSONANTS))}"
            )
    return found


def bare(phone: str) -> str:
    return phone.lstrip(STRESS_MARKS)


def is_vowel(phone: str) -> bool:
    return bare(phone) in VOWELS


def syllables(word: list[str]) -> list[list[str]]:
    """One for each vowel. Singers hold the vowel and give the next syllable all that can open it."""
    vowels = [at for at, phone in enumerate(word) if is_vowel(phone)]
    starts = [0]
    for before, vowel in pairwise(vowels):
        starts.append(next(at for at in range(before + 1, vowel + 1) if _can_open(word[at:vowel])))
    return [word[start:end] for start, end in zip(starts, [*starts[1:], len(word)], strict=True)]


def _can_open(onset: list[str]) -> bool:
    return onset != ["ŋ"] if len(onset) < 2 else "".join(onset) in CLUSTERS
