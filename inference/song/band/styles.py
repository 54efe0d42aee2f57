"""From a few words of English or Chinese to a style of the band."""

import math
import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cache

from .style_files import DRUMS, Part, Style, data_file, load_style, part_of, style_file, style_names

__all__ = ["Style", "style_names", "understand"]

DEFAULT_STYLE = "pop"
MAX_REGISTER_SHIFT = 5  # semitones
RHYTHM_ROLES = ("chords", "strum", "arpeggio", "power chords")
HAN = "\u3400-\u9fff"
CLAUSE_END = ",.;:!?。、\n"

Meanings = dict[str, list[str]]  # by kind: style, hint, mood, instrument, without, with, only


@dataclass
class _Wishes:
    styles: list[tuple[str, str]] = field(default_factory=list)  # (name, the words that said it)
    moods: list[str] = field(default_factory=list)
    wanted: list[list[str]] = field(default_factory=list)  # any of each list will do
    unwanted: dict[str, list[str]] = field(default_factory=dict)  # by the words that said it
    is_only: bool = False
    ignored: list[str] = field(default_factory=list)


@cache
def understand(text: str, own_style: Style | None = None) -> Style:
    """The last style named, or else the writer's own, adjusted by the moods and instruments."""
    wishes, instruments = _wishes(text), data_file("instruments")
    suggested = (instruments[names[0]].get("suggests") for names in wishes.wanted)
    if wishes.styles:
        style = load_style(wishes.styles[-1][0])
    else:
        style = own_style or load_style(next(filter(None, suggested), DEFAULT_STYLE))
    name, said = style.name, [style.name, *wishes.moods]

    parts, kept = list(style.parts), []
    for names in wishes.wanted:
        present = [part.instrument for part in parts if part.instrument in names]
        kept.append((present or names)[0])
        parts = _featuring(parts, kept[-1])
    banned = {name for names in wishes.unwanted.values() for name in names} - set(kept)
    if wishes.is_only and kept:
        banned = set(instruments) - set(kept)
        said.append(f"only {' and '.join(dict.fromkeys(kept))}")
    else:
        said += [f"with {instrument}" for instrument in kept if instrument not in name]
    said += [f"no {words}" for words in wishes.unwanted]
    parts = _without(parts, banned)

    moods = [data_file("words")["moods"][mood] for mood in wishes.moods]
    touch = math.prod(mood.get("touch", 1) for mood in moods)
    shift = sum(mood.get("register", 0) for mood in moods)
    shift = max(-MAX_REGISTER_SHIFT, min(shift, MAX_REGISTER_SHIFT))
    return replace(
        style,
        parts=tuple(
            replace(
                p, touch=p.touch * touch, top=p.top + shift * (p.plays not in ("drums", "bass"))
            )
            for p in parts
        ),
        swing=[style.swing, *(mood["swing"] for mood in moods if "swing" in mood)][-1],
        energy=sum(mood.get("energy", 0) for mood in moods),
        description=", ".join(dict.fromkeys(said)),
        ignored=tuple(
            dict.fromkeys([*(w for other, w in wishes.styles if other != name), *wishes.ignored])
        ),
    )


def _wishes(text: str) -> _Wishes:
    wishes, is_negated = _Wishes(), False
    phrases = _phrases(text)
    names_a_style = any("style" in meanings for _, meanings in phrases)
    for i, (words, meanings) in enumerate(phrases):
        if words in CLAUSE_END or "with" in meanings or "without" in meanings:
            is_negated = "without" in meanings
        elif "only" in meanings:
            before = i > 0 and "instrument" in phrases[i - 1][1]
            following = next((m for _, m in phrases[i + 1 :] if "fillers" not in m), {})
            is_guitar_solo = words == "solo" and names_a_style  # as in "rock with a guitar solo"
            if "instrument" in following or (before and not is_guitar_solo):
                wishes.is_only, is_negated = True, False
            else:
                wishes.ignored.append(words)
        elif "instrument" in meanings and is_negated:
            names = meanings["instrument"]
            wishes.unwanted[words if words.isascii() else names[0]] = names
        elif "instrument" in meanings:
            wishes.wanted.append(meanings["instrument"])
        elif "fillers" in meanings:
            continue
        elif is_negated and meanings.get("mood") == ["swung"]:
            wishes.moods.append("straight")
        elif is_negated or not meanings:
            wishes.ignored.append(f"not {words}" if is_negated else words)
            is_negated = False
        elif "style" in meanings or ("hint" in meanings and not names_a_style):
            wishes.styles.append(((meanings.get("style") or meanings["hint"])[0], words))
        elif "mood" in meanings:
            wishes.moods.append(meanings["mood"][0])
        else:
            wishes.ignored.append(words)
    wishes.moods = list(dict.fromkeys(wishes.moods))
    return wishes


def _phrases(text: str) -> list[tuple[str, Meanings]]:
    """The longest known phrase at each place. Chinese has no spaces, so it goes by character."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    tokens, lexicon = _tokens(plain), _lexicon()
    longest = max(map(len, lexicon))
    phrases: list[tuple[str, Meanings]] = []
    at = 0
    while at < len(tokens):
        spans = (tokens[at : at + n] for n in range(longest, 0, -1))
        known = next((span for span in spans if span in lexicon), ())
        words = ("" if re.match(f"[{HAN}]", tokens[at]) else " ").join(known or [tokens[at]])
        meanings = lexicon.get(known, {})
        if not meanings and phrases and not phrases[-1][1]:
            joined = phrases[-1][0] + words
            if re.fullmatch(f"[{HAN}]+", joined):  # one unknown word, not several characters
                words = phrases.pop()[0] + words
        phrases.append((words, meanings))
        at += len(known) or 1
    return phrases


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(re.findall(rf"[{HAN}{CLAUSE_END}]|[^\W{HAN}]+", text))


@cache
def _lexicon() -> dict[tuple[str, ...], Meanings]:
    words = data_file("words")
    entries = [(kind, kind, words[kind]) for kind in ("without", "with", "only", "fillers")]
    entries += [("mood", name, mood["words"]) for name, mood in words["moods"].items()]
    for name, instrument in data_file("instruments").items():
        spellings = [name, *instrument["words"]]
        entries.append(("instrument", name, spellings + [f"{word}s" for word in spellings]))
    for name in style_names():
        hints = style_file(name).get("hints", [])
        entries.append(("hint", name, hints))
        entries.append(
            ("style", name, [w for w in (name, *style_file(name)["words"]) if w not in hints])
        )
    lexicon: dict[tuple[str, ...], Meanings] = {}
    for kind, name, phrases in entries:
        for phrase in phrases:
            lexicon.setdefault(_tokens(phrase), {}).setdefault(kind, []).append(name)
    return lexicon


def _featuring(parts: list[Part], instrument: str) -> list[Part]:
    """An instrument that was asked for plays throughout, in its own part if the style has none."""
    if instrument == "drums":
        has_kit = any(
            part.plays == "drums" and part.top == DRUMS["kick"] and part.patterns[0]
            for part in parts
        )
        kit = [part for part in load_style(DEFAULT_STYLE).parts if part.plays == "drums"]
        return parts if has_kit else [part for part in parts if part.plays != "drums"] + kit
    own = _own_part(instrument)
    if any(
        p.instrument == instrument and (p.plays != "lead" or own.plays == "lead") for p in parts
    ):
        return [_throughout(part) if part.instrument == instrument else part for part in parts]
    if own.plays in ("lead", "bass"):  # a band has one of each
        parts = [part for part in parts if part.plays != own.plays]
    return [*parts, own]


def _without(parts: list[Part], banned: set[str]) -> list[Part]:
    """Those who remain take over the chords, the bass line and the tune."""
    left = [part for part in parts if part.instrument not in banned]
    if len(left) == len(parts):
        return parts
    chordal = [part for part in left if part.plays in RHYTHM_ROLES]
    if not chordal:
        spare = [n for n in ("piano", "acoustic guitar", "electric piano") if n not in banned]
        if spare and not any(part.plays == "pad" for part in left):
            chordal = [_own_part(spare[0])]
            left = chordal + left
        chordal = chordal or [part for part in left if part.plays == "pad"]
    if not chordal:
        return left
    main = chordal[0]
    left = [_throughout(part) if part is main else part for part in left]
    is_reduced = len({part.instrument for part in left} - {"drums"}) == 1
    for part in parts:
        is_missing = all(other.plays != part.plays for other in left)
        if is_missing and (part.plays == "lead" or (part.plays == "bass" and is_reduced)):
            lift = 7 * (part.plays == "bass")
            left.append(replace(part, instrument=main.instrument, top=part.top + lift))
    return left


def _own_part(instrument: str) -> Part:
    return part_of(
        {"instrument": instrument, **data_file("instruments")[instrument]["part"]}, instrument
    )


def _throughout(part: Part) -> Part:
    lowest = next(filter(None, part.patterns), ())
    return replace(part, patterns=tuple(pattern or lowest for pattern in part.patterns))
