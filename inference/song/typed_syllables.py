"""The words of a typed line into syllables, with the writer's own hyphens and holds."""

import re
from dataclasses import replace

from ...music import kana
from .placing import Unit
from .singer import japanese
from .singer.pronunciation import Spoken, syllabify

HOLD = re.compile(r"[_~]")  # typed after a syllable, once for each further note that it takes
PART = re.compile(r"[^-_~]*\w(?<!_)[^-_~\w]*(?:[_~]*[^-_~\w]+)*|[_~]")  # between hyphens, or a hold
# "every", "heaven" and "flower" are often sung a syllable short.
ELIDED_SOUNDS = re.compile(r"[^ˈˌ]?[əɚᵻɪ][lnɹmŋ]?[zdts]{0,2}")
SILENT_E = re.compile(r"(?<=[aeiouy])([^aeiouy]+)e[sd]?\b")
CLAUSE_END = re.compile(r"[,.;:!?。、—]\W*$")


def units_of_words(words: list[str], line: int) -> list[Unit]:
    words = [word for word in words if any(map(str.isalnum, word)) or HOLD.search(word)]
    bare = [re.sub(r"[-_~]", "", word) for word in words]
    units: list[Unit] = []
    for word, spoken in zip(words, syllabify(bare), strict=True):
        if not (own := _as_typed(word, spoken, line)):
            own = _as_spoken(word, spoken, line)
            if units or own:  # a line cannot begin with a hold
                own += [Unit("", line, "")] * len(HOLD.findall(word))
        if own:
            ends = "clause" if CLAUSE_END.search(word) else "word"
            units += [*own[:-1], replace(own[-1], ends=ends)]
    return units


def _as_typed(word: str, spoken: list[Spoken], line: int) -> list[Unit]:
    """Hyphens divide a word as the writer wants it sung. None if they only join whole words."""
    is_kana = japanese.is_kana(word)
    if is_kana and HOLD.search(word) and "-" not in word:
        word = "-".join(kana.syllables(word))
    parts = PART.findall(word)
    n_typed = sum(not HOLD.fullmatch(part) for part in parts)
    if n_typed < max(2, len(spoken) - 1) or not all(map(_is_one_syllable, parts)):
        return []
    has_stresses = n_typed == len(spoken) and not is_kana
    stresses = iter([syllable.is_stressed for syllable in spoken] if has_stresses else [])
    return [
        Unit("", line, "")
        if HOLD.fullmatch(part)
        else Unit(HOLD.sub("", part), line, "", next(stresses, None))
        for part in parts
    ]


def _as_spoken(word: str, spoken: list[Spoken], line: int) -> list[Unit]:
    is_kana, units = japanese.is_kana(word), []
    elided = japanese.ELIDED_SOUNDS if is_kana else ELIDED_SOUNDS
    for i, syllable in enumerate(spoken):
        is_english = not (syllable.sound[-1].isdigit() or is_kana)
        is_stressed = syllable.is_stressed if is_english else None
        is_elidable = i > 0 and bool(elided.fullmatch(syllable.sound))
        units.append(Unit(syllable.text, line, "", is_stressed, is_elidable))
    return units


def _is_one_syllable(part: str) -> bool:
    return len(re.findall(r"[aeiouy]+", SILENT_E.sub(r"\1", part.lower()))) <= 1
