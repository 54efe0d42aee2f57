"""English words as singers say them: espeak-ng's reading, with the habits of lyrics on top."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import chain, pairwise
from typing import Any

from ....music.pronouncing import english_ipa
from . import ipa

WEAK_WORDS = frozenset(
    "a am an and are as at be been but by can could did do does em for from had has have he he'd "  # noqa: SIM905
    "he'll he's her him his i i'd i'll i'm i've if in is it it's its me my nor of on or our shall "
    "she she'd she'll she's should so than that the thee their them they they'd they'll they're "
    "thy til till tis to twas us was we we'd we'll we're we've were will with would ya ye you "
    "you'd you'll you're you've your".split()
)
# Where espeak-ng spells a word out, clips it as in speech, or takes the reading that is rarer in songs.
SUNG_AS = {
    "a": "ə", "la": "lˈɑː", "yeah": "jˈɛ", "em": "əm", "cause": "kˈɔːz", "th": "ðə", "thro": "θɹˈuː",
    "gonna": "ɡˈʌnə", "into": "ˈɪntuː", "live": "lˈɪv", "your": "jɔːɹ", "you're": "jɔːɹ",
    "n": "ən", "de": "də", "ma": "mˈɑː", "ya": "jə", "ev'ry": "ˈɛvɹi", "ba": "bˈɑː",
    "shh": "ʃ", "wont": "wˈoʊnt", "ive": "aɪv", "im": "aɪm",
}  # fmt: skip
HOMOGRAPHS = frozenset(
    "close lives read use wind winds wound lead tear bow present record desert content".split()  # noqa: SIM905
)
_SPELLED_VOWEL = re.compile(r"(?:(?<!q)u|[aeio]|y(?![aeiou])|(?<=[^aeiou])y)+")
_ELISION = re.compile(r"(?<=[a-z][vwmdtnlfkpgsh])'(?=n$|n[^t]|r(?!e$))")  # heav'n, flow'rs


def spelling(word: str) -> str:
    """In lower case and without the punctuation around it, but for a dropped g."""
    text = re.sub("[’‘`´]", "'", unicodedata.normalize("NFKC", word.replace("´", "'")).lower())
    text = re.sub(r"[^\w'&]+|_", " ", re.sub(r"(?<=\d),(?=\d{3})", "", text)).strip()
    return text.lstrip("' ") if text.endswith("in'") else text.strip("' ")


def word_phones(word: str, before: Sequence[str] = ()) -> list[str]:
    """`before` is the line so far, which tells "to close" from "so close"."""
    text = spelling(word)
    if not text:
        return []
    if text in HOMOGRAPHS:
        return ipa.phones(english_ipa(" ".join([*map(spelling, before[-2:]), text])).split()[-1])
    found = [phone for part in text.split() for phone in _part_phones(part)]
    return found if any(map(ipa.is_vowel, found)) else [*found[:1], "ə", *found[1:]]


def _part_phones(text: str) -> list[str]:
    if text in SUNG_AS:
        return ipa.phones(SUNG_AS[text])
    if re.fullmatch("h*m{2,}h*|hm", text):
        return ["h", "ə", "m"]
    if text.endswith("in'"):
        return [*_part_phones(text[:-1] + "g")[:-1], "n"]
    text = re.sub(r"([a-z])\1{2,}", r"\1\1", _ELISION.sub("e", text))  # ooooh
    sound = re.sub("(?<=[dtzv])nt$", "ənt", english_ipa(text).replace("ʔ", "t"))  # didn't
    known = (*ipa.VOWELS, *ipa.CONSONANTS, *ipa.ALIASES, ipa.STRESS_MARKS, "\u0329")
    sound = "".join(symbol for symbol in sound if symbol in "".join(known) + " ")
    return [phone for part in sound.split() for phone in ipa.phones(part)]


def n_syllables(word: str, phones: list[str]) -> int:
    """The fewest that are natural, since a syllable can take more notes: "fire" has one."""
    text, count = spelling(word), sum(map(ipa.is_vowel, phones))
    if _ELISION.search(text) and text.count("'") == 1:
        return max(1, min(count, len(_SPELLED_VOWEL.findall(text))))
    if re.search("[iy]re[ds]?$|ours?$|[aeiou]{2}le?[ds]?$|[aeiou]le[ds]?$", text):
        count -= any(ipa.is_vowel(a) and b in ("ə", "ɚ") for a, b in pairwise(phones[-4:]))
    return count - bool(re.search("llions?$|nions?$|iors?$|iours$", text) and count > 2)


def divide(phones: list[str], texts: Sequence[str]) -> list[list[str]]:
    """The word's sounds, shared among exactly the syllables that the score gives it."""
    parts = ipa.syllables(phones)
    while len(parts) > len(texts):
        at = min(range(1, len(parts)), key=lambda at: _prominence(parts, at))
        parts[at - 1 : at + 1] = [parts[at - 1] + parts[at]]
    while len(parts) < len(texts):
        parts = _with_one_more(parts, [spelling(text) for text in texts])
    return parts


def _prominence(parts: list[list[str]], at: int) -> tuple[bool, bool, bool, int]:
    vowel = next(filter(ipa.is_vowel, parts[at]))
    has_onset = vowel != parts[at][0]
    return vowel[0] in ipa.STRESS_MARKS, has_onset, vowel not in ("ə", "ɚ"), at


def _with_one_more(parts: list[list[str]], texts: list[str]) -> list[list[str]]:
    last, whole = parts[-1], list(chain(*parts))
    if texts[-1].endswith("ed") and last[-1] in ("d", "t") and not ipa.is_vowel(last[-2]):
        return ipa.syllables([*whole[:-1], "ɪ", "d"])  # bless-ed
    for at in range(1, len(parts)):  # ev-er-y
        onset = parts[at - 1][-1:] + parts[at][:2]
        for i, (first, second) in enumerate(pairwise(onset)):
            if not ipa.is_vowel(first) and second in ("ɹ", "l", "n") and first not in ipa.SONORANTS:
                cut = sum(map(len, parts[:at])) + i
                return ipa.syllables([*whole[:cut], "ə", *whole[cut:]])
    # The vowel is held into the next syllable: lo-ove.
    held = [at for at, text in enumerate(texts[1 : len(parts) + 1]) if _SPELLED_VOWEL.match(text)]
    at = held[0] if held else len(parts) - 1
    vowel = next(i for i, phone in enumerate(parts[at]) if ipa.is_vowel(phone))
    rest = [ipa.bare(parts[at][vowel]), *parts[at][vowel + 1 :]]
    return [*parts[:at], parts[at][: vowel + 1], rest, *parts[at + 1 :]]


def hyphenate(word: str, count: int) -> list[str]:
    """Exactly `count` pieces that join to the word; a number may have too few digits for all."""
    match = re.search(r"\w.*\w|\w", word)
    start, core = (match.start(), match[0]) if match else (0, word)
    cuts = [int(at) for at in _hyphenator().positions(core)] if count > 1 else []
    if len(cuts) != count - 1:
        cuts = _cuts_between_vowels(core, count)
    edges = [0, *(start + cut for cut in cuts), len(word)]
    return [word[a:b] for a, b in pairwise(edges)]


def _cuts_between_vowels(core: str, count: int) -> list[int]:
    plain = "".join(unicodedata.normalize("NFD", letter)[0].lower()[0] for letter in core)
    vowels = [match.span() for match in _SPELLED_VOWEL.finditer(plain)]
    while len(vowels) > count:  # a silent e, or else the last
        silent = [span for span in vowels[1:] if plain[slice(*span)] == "e"]
        vowels.remove((silent or vowels)[-1])
    while len(vowels) < count and (wide := [span for span in vowels if span[1] - span[0] > 1]):
        (start, end), at = wide[-1], vowels.index(wide[-1])
        middle = start + 1 + (plain[start:end] in ("eei", "ayi", "oyi", "oya", "aye"))
        vowels[at : at + 1] = [(start, middle), (middle, end)]
    if len(vowels) < count:
        return [-(-len(core) * at // count) for at in range(1, count)]
    cuts = []
    for (_, end), (start, _) in pairwise(vowels):
        has_pair = re.search("(?:[cpstw]h|[bcfgp][lr]|[dt]r|qu)$", plain[end:start])
        cuts.append(max(end, start - (2 if has_pair else 1)))
    return cuts


@cache
def _hyphenator() -> Any:
    import pyphen

    return pyphen.Pyphen(lang="en_US")
