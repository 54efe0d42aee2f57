"""The phonemes that a voice can learn, as singing corpora label them, each with its language.

Japanese is as in PJS, Mandarin as in Opencpop, and English is ARPAbet.
"""

import re
from collections.abc import Iterable

SILENCE, BREATH, OTHER = "SP", "AP", "?"
PAUSES = {
    **dict.fromkeys(("sp", "pau", "sil", "<sp>", "ep"), SILENCE),
    **dict.fromkeys(("ap", "br", "bre", "breath", "<ap>"), BREATH),
}
LANGUAGES = {"ja": "Japanese", "zh": "Mandarin", "en": "English"}
_VOWELS = {
    "ja": "a i u e o",
    "zh": "a ai an ang ao e ei en eng er i ia ian iang iao ie in ing iong iu o ong ou u ua uai uan "
    "uang ui un uo v van ve vn",
    "en": "aa ae ah ao aw ax ay eh er ey ih iy ow oy uh uw",
}
_CONSONANTS = {
    "ja": "N cl b by ch d dy f g gy h hy j k ky m my n ny p py r ry s sh t ts ty v w y z",
    "zh": "b c ch d f g h j k l m n p q r s sh t w x y z zh",
    "en": "b ch d dh dx f g hh jh k l m n ng p q r s sh t th v w y z zh",
}
# The model hears a phoneme's neighbours, so it needs no second name for a variant.
SPELLINGS = {"zh/i0": "zh/i", "zh/ir": "zh/i", "zh/E": "zh/e", "zh/En": "zh/an", "ja/q": "ja/cl"}


def in_language(language: str, names: str) -> tuple[str, ...]:
    return tuple(f"{language}/{name}" for name in names.split())


VOWELS = frozenset(name for it in _VOWELS.items() for name in in_language(*it))
HUMMED = frozenset(("ja/N", *in_language("en", "m n ng l r")))
_SPOKEN = sorted({*VOWELS, *(name for it in _CONSONANTS.items() for name in in_language(*it))})
SYMBOLS = (SILENCE, BREATH, OTHER, *_SPOKEN)
NUMBERS = {name: number for number, name in enumerate(SYMBOLS)}
# What a rare phoneme shares with a common one: ky with k, and each k with the others.
STEMS = tuple(re.sub(r"^ja/(.)y$|^../", r"\1", name) for name in SYMBOLS)
STEM_NUMBERS = {name: STEMS.index(stem) for name, stem in zip(SYMBOLS, STEMS, strict=True)}


def symbol(label: str, language: str) -> str:
    """A label may name its own language, as in `ja/a`. Stress, tone and letter case may differ."""
    own, _, name = label.rpartition("/")
    plain = name.lower().rstrip("0123456789")
    if plain in PAUSES:
        return PAUSES[plain]
    for spelling in (f"{own or language}/{name}", f"{own or language}/{plain}"):
        if (found := SPELLINGS.get(spelling, spelling)) in NUMBERS:
            return found
    return OTHER


def known_shares(labels: Iterable[tuple[str, int]]) -> dict[str, float]:
    """For each language, the share of these labels, with their counts, that it has."""
    sung = [(label, n) for label, n in labels if symbol(label, "") not in (SILENCE, BREATH)]
    total = max(1, sum(n for _, n in sung))
    return {
        language: sum(n for label, n in sung if symbol(label, language) != OTHER) / total
        for language in LANGUAGES
    }
