"""Lyrics as people type them, into stanzas."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..support.errors import NotelakeError
from .kana import LETTERS as KANA
from .section_labels import label_of
from .song import HAN, SUNG_LABELS, UNSUNG_LABELS

MAX_LYRICS_CHARACTERS = 50_000
TAG = re.compile(r"[#*\s]*(?:\[([^]]*)]|<([^>]*)>|【([^】]*)】|\{([^}]*)}|\(([^)]*)\))[*:\s]*")
TIMES = re.compile(r"[\s(\[]*(?<![a-z])(?:[x×*] ?([2-9])|([2-9]) ?[x×])[)\]]*$", re.I)
LRC_FIELD = re.compile(
    r"\[\d+:\d+(?:[.:]\d+)?]|<\d+:\d+\.\d+>|^\[(?:ti|ar|al|by|offset|length):.*]$"
)
CHORD = r"[A-G][#b]?(?:m|maj|min|dim|aug|sus|add|\d)*(?:/[A-G][#b]?)?"
CHORD_LINE = re.compile(rf"[\s|]*{CHORD}(?:[\s|]+{CHORD})+[\s|]*")
HEADING = re.compile(r"#|(?:title|(?:lyrics|words|music) by|歌名|作[词詞曲])\s*:", re.I)
WORD = re.compile(
    rf"[(\"“‘「《]*(?:[{HAN}][^\w\s(“‘「《]*|[{KANA}][{KANA}_~-]*[^\w\s(“‘「《]*"
    rf"|(?:(?![{HAN}{KANA}])[^\s,;—、。!?])+[,;—、。!?]*[)\"”’]*)"
)
FURIGANA = re.compile(rf"\|?(?<![{HAN}々])[{HAN}々]+[(《]([{KANA}]+)[)》]")


@dataclass(frozen=True)
class Line:
    number: int  # in the file
    text: str


@dataclass(frozen=True)
class Stanza:
    """One without lines asks for a section in which nobody sings."""

    label: str | None = None
    style: str = ""
    lines: list[Line] = field(default_factory=list)


def parse_lyrics(text: str, name: str = "The lyrics") -> tuple[list[Stanza], list[str]]:
    """The stanzas, and notices of what is not sung.

    A tag holds until the next. Without tags, empty lines part the stanzas.
    """
    if len(text) > MAX_LYRICS_CHARACTERS:
        raise NotelakeError(f"{name} is over the limit of {MAX_LYRICS_CHARACTERS:,} characters.")
    stanzas: list[tuple[Stanza, int]] = [(Stanza(), 1)]  # with the number of times each is sung
    skipped = []
    for number, typed in enumerate(text.splitlines(), 1):
        line = _plain(typed)
        while tag := _tag(line):
            stanza, n_times, line = tag
            if stanza.label is None:
                skipped.append(number)
            if stanza.label or stanzas[-1][0].lines:
                stanzas.append((stanza, n_times))
        line, n_times = _repeated(line)
        if HEADING.match(line) or CHORD_LINE.fullmatch(line):
            skipped.append(number)
        elif any(map(str.isalnum, line)):
            stanzas[-1][0].lines.extend([Line(number, line)] * n_times)

    whole: list[Stanza] = []
    for stanza, n_times in stanzas:
        if not stanza.lines and stanza.label in SUNG_LABELS:  # "[Chorus]" alone: sing it again
            earlier = [s for s in whole if s.label == stanza.label and s.lines]
            stanza = (
                replace(earlier[-1], style=stanza.style or earlier[-1].style) if earlier else stanza
            )
        if stanza.lines or stanza.label in UNSUNG_LABELS:
            whole += ([stanza] if stanza.label else _paragraphs(stanza, set(skipped))) * n_times
    if not any(stanza.lines for stanza in whole):
        raise NotelakeError(
            f"{name}: there are no words to sing. A score without lyrics is sung on a vowel."
        )
    numbers = ", ".join(map(str, skipped[:8])) + ", ..." * (len(skipped) > 8)
    notice = f"{name}: not sung, as a heading, chords or an unknown tag: line {numbers}."
    return whole, [notice] * bool(skipped)


def words_of_line(line: str) -> list[str]:
    """Each with its punctuation. A Chinese character is a word."""
    return WORD.findall(line)


def lyrics_text(stanzas: Sequence[Stanza]) -> str:
    blocks = []
    for stanza in stanzas:
        tag = [f"[{stanza.label}{f': {stanza.style}' * bool(stanza.style)}]"] * bool(stanza.label)
        blocks.append("\n".join([*tag, *(line.text for line in stanza.lines)]) + "\n")
    return "\n".join(blocks)


def _plain(line: str) -> str:
    line = unicodedata.normalize("NFKC", line).translate(
        {ord("’"): "'", ord("‘"): "'", ord("&"): " and "}
    )
    line = "".join(c for c in line if c.isspace() or unicodedata.category(c) not in ("Cf", "Cc"))
    line = FURIGANA.sub(r"\1", line.replace("〜", "~") if re.search(f"[{KANA}]", line) else line)
    return " ".join(re.sub(rf"\[{CHORD}]", "", LRC_FIELD.sub("", line.strip())).split())


def _repeated(text: str) -> tuple[str, int]:
    times = TIMES.search(text)
    return (text[: times.start()], int(times[1] or times[2])) if times else (text, 1)


def _tag(line: str) -> tuple[Stanza, int, str] | None:
    """The stanza that the line opens, how often it is sung, and the rest of the line."""
    if match := TAG.match(line):
        inside, rest = (
            next(part for part in match.groups() if part is not None),
            line[match.end() :],
        )
    else:
        inside, _, rest = line.partition(":")
    (inside, n_times), (rest_alone, n_more) = _repeated(inside.strip()), _repeated(rest.strip())
    name, *style = re.split(r":|\s[-–—|]\s", inside, maxsplit=1)
    label = label_of(name)
    is_bare_word = not match and ":" not in line and re.fullmatch(r"[a-z]+[.,!?]*", line, re.I)
    if is_bare_word and line.lower() not in (
        "verse",
        "chorus",
        "refrain",
        "bridge",
        "intro",
        "outro",
    ):
        return None  # "Break" or "Lift" may well be sung
    if label is None and (not match or match[5] is not None):
        return None  # words in round brackets are sung
    if not rest_alone:
        n_times, rest = n_times * n_more, ""
    return Stanza(label, "".join(style).strip() if label else ""), n_times, rest.strip()


def _paragraphs(stanza: Stanza, skipped: set[int]) -> list[Stanza]:
    paragraphs: list[list[Line]] = []
    for line in stanza.lines:
        between = range(paragraphs[-1][-1].number + 1, line.number) if paragraphs else [0]
        if set(between) - skipped:
            paragraphs.append([])
        paragraphs[-1].append(line)
    is_double_spaced = len(paragraphs) > 0.75 * len(stanza.lines)
    return [stanza] if is_double_spaced else [Stanza(lines=lines) for lines in paragraphs]
