"""Japanese kana as syllables, and as the phonemes that singing corpora are labelled with."""

import re
import unicodedata

from ..support.errors import NotelakeError

LETTERS = r"\u3041-\u3096\u30a1-\u30f6\u30fc\uff66-\uff9f\u3099\u309a"  # for a regex class
LETTER = re.compile(f"[{LETTERS}]")
LONG, DOUBLING, NASAL = "ー", "っ", "ん"
VOWELS = dict(zip("aiueo", "あいうえお", strict=True))
SMALL_VOWELS = dict(zip("ぁぃぅぇぉゎ", "aiueoa", strict=True))
SMALL_GLIDES = dict(zip("ゃゅょ", "auo", strict=True))
ROWS = {
    "": "あいうえお", "k": "かきくけこ", "g": "がぎぐげご", "s": "さしすせそ", "z": "ざじずぜぞ",
    "t": "たちつてと", "d": "だぢづでど", "n": "なにぬねの", "h": "はひふへほ", "b": "ばびぶべぼ",
    "p": "ぱぴぷぺぽ", "m": "まみむめも", "r": "らりるれろ",
}  # fmt: skip
IRREGULAR = {
    "し": "shi", "じ": "ji", "ち": "chi", "つ": "tsu", "ぢ": "ji", "づ": "zu", "ふ": "fu", "や": "ya",
    "ゆ": "yu", "よ": "yo", "わ": "wa", "ゐ": "i", "ゑ": "e", "を": "o", "ゔ": "vu", "ゕ": "ka",
    "ゖ": "ke", "ゃ": "ya", "ゅ": "yu", "ょ": "yo",
}  # fmt: skip
ROMAN = {
    letter: consonant + vowel
    for consonant, row in ROWS.items()
    for letter, vowel in zip(row, VOWELS, strict=True)
}
ROMAN |= IRREGULAR | SMALL_VOWELS
PALATAL = {"sh": "sh", "ch": "ch", "j": "j", "y": "y", "f": "hy", "v": "by", "s": "sh", "z": "j"}
PALATAL |= {"ts": "ch", "w": "y"}
_SMALL = "".join([*SMALL_VOWELS, *SMALL_GLIDES])
_MORA = re.compile(f"[^{LONG}{DOUBLING}{NASAL}][{_SMALL}]?|.")
_TO_HIRAGANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)}


def hiragana(text: str) -> str:
    """Only the kana of a text, whether full or half in width."""
    return "".join(LETTER.findall(unicodedata.normalize("NFKC", text))).translate(_TO_HIRAGANA)


def syllables(word: str) -> list[str]:
    """As typed. ー, っ, small kana and punctuation stay with the letter before them."""
    found, has_letter = [""], False
    for character in unicodedata.normalize("NFKC", word):
        opens = hiragana(character) not in ("", LONG, DOUBLING, *_SMALL)
        found += [""] * (opens and has_letter)
        found[-1] += character
        has_letter |= opens
    return found


def morae(text: str) -> list[str]:
    return _MORA.findall(hiragana(text))


def phonemes(text: str) -> list[str]:
    """ん is N and っ is cl. ー adds nothing: a vowel lasts as long as its note."""
    return [phoneme for mora in morae(text) for phoneme in _mora_phonemes(mora)]


def _mora_phonemes(mora: str) -> list[str]:
    if mora in (LONG, DOUBLING, NASAL):
        return {LONG: [], DOUBLING: ["cl"], NASAL: ["N"]}[mora]
    if mora[0] not in ROMAN:
        raise NotelakeError(f"The mark {mora[0]} follows no kana that can take it.")
    letter, small = mora[0], mora[1:]
    consonant, vowel = ROMAN[letter][:-1], ROMAN[letter][-1]
    palatal, other = PALATAL.get(consonant, consonant + "y"), SMALL_VOWELS.get(small, vowel)
    if small in SMALL_GLIDES:
        return [palatal, SMALL_GLIDES[small]]
    if other == vowel:
        found = [consonant, vowel]
    elif (vowel, other) == ("i", "e"):
        found = [palatal, other]
    elif letter in "うくぐ":
        found = [consonant, "w", other]
    elif letter in "ふつすずゔ" or mora in ("てぃ", "でぃ", "とぅ", "どぅ"):
        found = [consonant, other]
    else:
        found = [consonant, vowel, other]
    return list(filter(None, found))
