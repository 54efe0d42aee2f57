"""Chinese characters as pinyin, and pinyin as initials and finals."""

import re
import unicodedata
from functools import cache
from typing import Any

from ....music.pronouncing import pinyin_of

CHARACTER = re.compile("[\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]")
PINYIN = re.compile("[a-zü:]+[0-5]", re.IGNORECASE)
NEUTRAL_TONE = "5"
DIGITS = str.maketrans("0123456789", "零一二三四五六七八九")
# Interjections with no vowel, or one that no other syllable has, are sung as their neighbours.
NEAREST = {"n": "en", "ng": "en", "m": "mu", "hm": "hen", "hng": "heng", "ê": "ei"}


def readings(line: str) -> list[str]:
    """One for each character of the line: pinyin with a tone number, or "" where there is none."""
    # The phrases that settle polyphones are listed in simplified characters only.
    simple = _simplifier().convert(line).replace("著", "着" if _is_traditional(line) else "著")
    simple = simple if len(simple) == len(line) else line
    found = pinyin_of(simple)
    sounds = [sound if PINYIN.fullmatch(sound.replace("ê", "e")) else "" for sound in found]
    return [sound and NEAREST.get(sound[:-1], sound[:-1]) + sound[-1] for sound in sounds]


def toneless(sound: str) -> str:
    """With ü as v, and as u where pinyin drops the dots."""
    plain = unicodedata.normalize("NFC", sound).lower()[:-1].replace("u:", "v").replace("ü", "v")
    return re.sub("(?<=[jqxy])v", "u", plain)


def initial_and_final(syllable: str) -> tuple[str, str]:
    """In full, so that equal sounds are written alike: "you" is ("", "iou") and "ju" is ("j", "v")."""
    initial = re.match("[zcs]h|[bpmfdtnlgkhjqxrzcs]|", syllable)
    cut = initial.end() if initial else 0
    final = re.sub("^yu|(?<=[jqx])u", "v", syllable)[cut:]
    final = re.sub("^wu?", "u", re.sub("^yi?", "i", final))
    return syllable[:cut], {"iu": "iou", "ui": "uei", "un": "uen", "ue": "ve"}.get(final, final)


def _is_traditional(line: str) -> bool:
    return _simplifier().convert(line) != line


@cache
def _simplifier() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
