"""What the speaker reads for the voice bank: every Mandarin syllable, and English in all contexts."""

import random
from itertools import product

from . import english, ipa, mandarin
from .phones import ENGLISH_VOWELS, PHONES, ZH, Phone, sound_phones

Word = list[Phone]
ENGLISH_WORDS_PER_LINE = 8
MANDARIN_WORDS_PER_LINE = 5
CODA_CLUSTERS = (  # noqa: SIM905
    "nd nt nz ns ndz nts ndʒ ntʃ nθ ŋk ŋz ŋks ŋd mp mz md mf ld lt lz lf lp lv lk lm ls lθ ldz st "
    "sk sp sts ft fs vz vd zd ks kt kst ps pt ts dz bz bd ɡz ɡd ʃt tʃt dʒd θs ðz"
).split()
BEFORE_R = ("ɑ", "ɔ", "ɛ", "ɪ")
COMMON_WORDS = """
the you I and to a my me in of it that is love your all on be for with we so when but I'm no know
will are like just do one don't what can now there heart oh time go day this if have up down out
was see come never way night can't they he she her his our from as at not say make let it's baby
want feel got life here how take eyes away ever you're I'll only through where dream dreams old
little sweet world need home back long tell more light could would then again been why hold had
give right think some by gone always blue sun moon star stars sky sing song dear girl boy man
around every good things thing still find true smile kiss arms hand hands mind cry call look keep
over under morning evening tonight today tomorrow forever together alone lonely happy mother
father river water rain wind fire gold silver shine shining bright dark cold warm high low far near
hear said them their those these who than too two three first last years young new well were
should maybe nothing something someone everything because before after until without into about
believe remember beautiful darling honey heaven angel lord glory soul peace joy free friend
friends place face name word words road street town land sea shore mountain valley flowers rose
spring summer winter snow trees green white red black walk run dance play fall falling rise stand
stay leave wait waiting turn change break close open sleep wake live die born lost found made came
went thought knew told much such each other another very many any yes please wish hope while
"""


def script() -> list[list[Word]]:
    """Lines of words, the same on every run."""
    draw = random.Random(0)
    lines = _mandarin_lines(draw)
    words = ["".join(english.word_phones(word)) for word in COMMON_WORDS.split()]
    words += _made_up_words(draw)
    draw.shuffle(words)
    lines += _grouped(words, ENGLISH_WORDS_PER_LINE)
    lines += _mandarin_lines(draw)  # a second take, with other neighbours
    return [[sound_phones(word) for word in line] for line in lines]


def _mandarin_lines(draw: random.Random) -> list[list[str]]:
    syllables = mandarin_syllables()
    draw.shuffle(syllables)
    return _grouped([" ".join(pair) for pair in _grouped(syllables, 2)], MANDARIN_WORDS_PER_LINE)


def _grouped(items: list[str], size: int) -> list[list[str]]:
    return [items[at : at + size] for at in range(0, len(items), size)]


def mandarin_syllables() -> list[str]:
    """In the level first tone, which is the nearest to singing."""
    characters = (
        bytes(code).decode("gb2312", "ignore") for code in product(range(176, 248), range(161, 255))
    )
    readings = mandarin.readings(" ".join(characters))
    return sorted({sound[:-1] + "1" for sound in readings if sound})


def _made_up_words(draw: random.Random) -> list[str]:
    """Every consonant before and after every vowel, and every cluster."""
    consonants = [p for p in PHONES if p not in (*ENGLISH_VOWELS, "_") and not p.startswith(ZH)]
    onsets = ["", *(c for c in consonants if c not in "ŋʒ")]
    codas = ["", *(c for c in consonants if c not in "hwjɹ")]
    vowels = [v for v in ENGLISH_VOWELS if v not in "oə"]
    written = {vowel: "ˈ" + vowel + "ː" * (vowel in "iuɜ") for vowel in vowels}
    words = []
    for vowel in vowels:
        before = draw.sample(onsets, len(onsets))
        after = draw.sample(codas, len(codas)) + draw.sample(codas, len(codas))
        words += [a + written[vowel] + b for a, b in zip(before, after, strict=False)]
    for onset in sorted(ipa.CLUSTERS) * 3:
        vowel = "u" if onset.endswith("j") else draw.choice(vowels)
        words.append(onset + written[vowel] + draw.choice(CODA_CLUSTERS))
    for onset in onsets:
        words.append(f"{onset}ˈɔɹ{draw.choice(codas)}")
        words.append(f"{onset}{written[draw.choice(BEFORE_R)]}ɹ{draw.choice(codas)}")
    for medial in [c for c in consonants if c != "ŋ"] * 3:  # weak vowels, and VCV within a word
        ending = draw.choice(("ə", "ɚ", "i", "ɪŋ")) if len(words) % 3 else "ə" + draw.choice(codas)
        words.append(draw.choice(onsets) + written[draw.choice(vowels)] + medial + ending)
    return words
