"""The phones of the voice bank, and how a written sound turns into them.

Mandarin's phones begin with "zh.", since none of them is quite its English neighbour. The bank
has no Japanese, which is sung with the nearest phones of the other two.
"""

from collections.abc import Callable
from typing import NamedTuple

from ....support.errors import NotelakeError
from . import ipa, japanese, mandarin

PAUSE = "_"
ZH = "zh."
ENGLISH_VOWELS = (*ipa.DIPHTHONGS, *"iɪɛæɑɔoʊuʌəɜ")
MERGED = {"ɐ": "ə", "ᵻ": "ɪ", "ɚ": "ɜ", "ɾ": "t", "ʔ": "t", "x": "k"}
INITIALS = {
    "b": "p", "p": "pʰ", "m": "m", "f": "f", "d": "t", "t": "tʰ", "n": "n", "l": "l", "g": "k",
    "k": "kʰ", "h": "x", "j": "tɕ", "q": "tɕʰ", "x": "ɕ", "zh": "tʂ", "ch": "tʂʰ", "sh": "ʂ",
    "r": "ɻ", "z": "ts", "c": "tsʰ", "s": "s",
}  # fmt: skip
FINALS = {
    "a": "a", "ai": "ai", "an": "æ N", "ang": "ɑ ŋ", "ao": "au", "e": "ɤ", "ei": "ei", "en": "ə N",
    "eng": "ʌ ŋ", "er": "ɚ", "i": "i", "ia": "j a", "ian": "j ɛ N", "iang": "j ɑ ŋ", "iao": "j au",
    "ie": "j e", "in": "i N", "ing": "i ŋ", "io": "j o", "iong": "j ʊ ŋ", "iou": "j ou", "o": "w o",
    "ong": "ʊ ŋ", "ou": "ou", "u": "u", "ua": "w a", "uai": "w ai", "uan": "w æ N", "uang": "w ɑ ŋ",
    "uei": "w ei", "uen": "w ə N", "ueng": "w ʌ ŋ", "uo": "w o", "v": "y", "van": "ɥ ɛ N",
    "ve": "ɥ e", "vn": "y N",
}  # fmt: skip
BUZZED_I = {"z": "ɿ", "c": "ɿ", "s": "ɿ", "zh": "ʅ", "ch": "ʅ", "sh": "ʅ", "r": "ʅ"}
FOR_JAPANESE = {
    "a": "zh.a", "i": "zh.i", "u": "zh.u", "e": "ɛ", "o": "zh.o", "N": "n", "cl": "", "g": "ɡ",
    "sh": "zh.ɕ", "ch": "zh.tɕʰ", "j": "dʒ", "ts": "zh.ts", "r": "zh.l", "y": "j",
}  # fmt: skip


def _zh(names: str) -> tuple[str, ...]:
    return tuple(ZH + name for name in names.split())


GLIDING_VOWELS = (*ipa.DIPHTHONGS, *_zh("ai ei au ou ɚ"))
VOWELS = frozenset((*ENGLISH_VOWELS, *GLIDING_VOWELS, *_zh("a æ ɑ ɤ ə ʌ i ɛ e o ʊ u y ɿ ʅ")))
SONORANTS = frozenset((*ipa.SONORANTS, *_zh("m n N ŋ l ɻ j w ɥ")))
TONES = VOWELS | SONORANTS  # the phones that carry a pitch throughout
# Phones that leave a like mark on their neighbours, and so can stand in for one another there.
KIN = (
    ("p", "b", *_zh("p pʰ")), ("f", "v", *_zh("f")), ("m", *_zh("m")), ("θ", "ð"),
    ("t", "d", *_zh("t tʰ")), ("s", "z", *_zh("s ts tsʰ")), ("n", "ŋ", *_zh("n N ŋ")),
    ("ʃ", "ʒ", "tʃ", "dʒ", *_zh("ʂ tʂ tʂʰ ɕ tɕ tɕʰ")), ("k", "ɡ", *_zh("k kʰ")),
    ("h", PAUSE, *_zh("x")), ("l", *_zh("l")), ("ɹ", "ɜ", *_zh("ɻ ɚ ʅ")),
    ("j", "i", "ɪ", "eɪ", *_zh("j ɥ i y ei e")), ("w", "u", "ʊ", "oʊ", "o", "ɔɪ", *_zh("w u ʊ ou o")),
    ("ɑ", "ɔ", "aɪ", "aʊ", "æ", *_zh("a ɑ æ ai au")), ("ə", "ʌ", "ɛ", *_zh("ə ʌ ɤ ɛ ɿ")),
)  # fmt: skip
PHONES = tuple(phone for family in KIN for phone in family)


class Phone(NamedTuple):
    name: str
    # A stressed vowel, or a consonant that opens its syllable: the t of "top", but not of "pot".
    is_strong: bool


def sound_phones(sound: str) -> list[Phone]:
    """`sound` is as in `Syllable.sound`; spaces part the words that share a note."""
    found = []
    for part in sound.split():
        spell = {"zh": _pinyin_phones, "ja": _kana_phones, "en": _ipa_phones}[language_of(part)]
        found += spell(part)
    return found


class Alphabet(NamedTuple):
    """The phones of one voice."""

    spell: Callable[[str], list[Phone]]  # one word's sound
    vowels: frozenset[str]
    hummed: frozenset[str]
    open_vowel: Phone  # for notes without words
    neutral_vowel: Phone


BANK_ALPHABET = Alphabet(sound_phones, VOWELS, SONORANTS, Phone("ɑ", True), Phone("ə", False))


def language_of(sound: str) -> str:
    """Of one word's sound."""
    return "zh" if mandarin.PINYIN.fullmatch(sound) else "ja" if japanese.is_kana(sound) else "en"


def _kana_phones(sound: str) -> list[Phone]:
    found = []
    for name in japanese.sung_phonemes(sound):
        parts = [name[:-1], "y"] if len(name) > 1 and name.endswith("y") else [name]
        found += [Phone(own, name != "N") for p in parts if (own := FOR_JAPANESE.get(p, p))]
    return found


def _ipa_phones(sound: str) -> list[Phone]:
    written = ipa.phones(sound)
    names = [MERGED.get(name, name) for name in (ipa.bare(it).rstrip("ː") for it in written)]
    last_vowel = max((at for at, name in enumerate(names) if name in VOWELS), default=0)
    found = []
    for at, name in enumerate(names):
        is_strong = written[at] not in ("ə", "ɐ", "ᵻ", "ɚ") if name in VOWELS else at < last_vowel
        found.append(Phone("o" if names[at : at + 2] == ["ɔ", "ɹ"] else name, is_strong))
    return found


def _pinyin_phones(sound: str) -> list[Phone]:
    syllable = mandarin.toneless(sound)
    initial, final = mandarin.initial_and_final(syllable)
    if final not in FINALS or (initial and initial not in INITIALS):
        raise NotelakeError(f'The singer cannot sing "{sound}": it is not a syllable of pinyin.')
    rhyme = BUZZED_I[initial] if final == "i" and initial in BUZZED_I else FINALS[final]
    names = _zh(f"{INITIALS.get(initial, '')} {'o' if syllable == 'o' else rhyme}")
    return [Phone(name, name not in _zh("N ŋ")) for name in names]
