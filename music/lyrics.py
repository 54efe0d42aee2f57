"""Lyrics as people type them, into stanzas."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..support.errors import NotelakeError
from .kana import LETTERS as KANA
from .section_labels import label_of
from .song import HAN, UNSUNG_LABELS

MAX_LYRICS_CHARACTERS = 50_000
TAG = re.compile(r"[#*\s]*(?:\[([^]]*)]|<([^>]*)>|【([^】]*)】|\{([^}]*)}|\(([^)]*)\))[*:\s]*")
BARE_TAGS = ("verse", "chorus", "refrain", "bridge", "intro", "outro")
TIMES = re.compile(r"[\s(\[]*(?<![a-z])(?:[x×*] ?([2-9])|([2-9]) ?[x×])[)\]]*$", re.I)
LRC_TIME = re.compile(r"\[(\d+):(\d+)(?:[.:,](\d+))?]")
LRC_FIELD = re.compile(
    rf"{LRC_TIME.pattern}|<\d+:\d+\.\d+>|^\[(?:ti|ar|al|au|by|re|ve|id|offset|length):.*]$", re.I
)
FENCE = re.compile(r"^```\w*$")  # around a pasted block
CHORD = r"[A-G][#b]?(?:m|maj|min|dim|aug|sus|add|\d)*(?:/[A-G][#b]?)?"
CHORD_LINE = re.compile(rf"[\s|]*{CHORD}(?P<more>[\s|]+{CHORD})*[\s|]*")
HEADING = re.compile(
    r"#|(?:title|artist|album|composer|key|capo|tempo|(?:lyrics|words|music|written) by"
    r"|歌名|歌手|演唱|原唱|[专專][辑輯]|[作填编編]?[词詞曲]|[制製]作人?)\s*:",
    re.I,
)
BYLINE = re.compile(r"(?i:(?:lyrics|words|music|written|and|composed) )*[Bb]y [A-Z]")
AS_TITLE = re.compile(r"《.*》|(?!.* [a-z]\w{3})[A-Z].*[^,.!]")  # Only Small Words lack a Capital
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


@dataclass
class _Tagged:
    """A tag, and what follows it up to the next."""

    tag: Stanza = field(default_factory=Stanza)
    n_times: int = 1
    paragraphs: list[list[Line]] = field(default_factory=lambda: [[]])

    @property
    def lines(self) -> list[Line]:
        return [line for paragraph in self.paragraphs for line in paragraph]


def parse_lyrics(text: str, name: str = "The lyrics") -> tuple[list[Stanza], list[str]]:
    """The stanzas, and notices of what is not sung.

    A tag holds until the next. Without tags, empty lines part the stanzas.
    """
    if len(text) > MAX_LYRICS_CHARACTERS:
        raise NotelakeError(f"{name} is over the limit of {MAX_LYRICS_CHARACTERS:,} characters.")
    parts, skipped = _tagged_parts(text)
    skipped |= _drop_title(parts)
    stanzas: list[Stanza] = []
    for part in parts:
        stanzas += _stanzas(part, stanzas) * part.n_times
    if not any(stanza.lines for stanza in stanzas):
        raise NotelakeError(
            f"{name}: there are no words to sing. A score without lyrics is sung on a vowel."
        )
    numbers = ", ".join(map(str, sorted(skipped)[:8])) + ", ..." * (len(skipped) > 8)
    notice = f"{name}: not sung, as a heading, chords or an unknown tag: line {numbers}."
    return stanzas, [notice] * bool(skipped)


def words_of_line(line: str) -> list[str]:
    """Each with its punctuation. A Chinese character is a word."""
    return WORD.findall(line)


def lyrics_text(stanzas: Sequence[Stanza]) -> str:
    blocks = []
    for stanza in stanzas:
        tag = [f"[{stanza.label}{f': {stanza.style}' * bool(stanza.style)}]"] * bool(stanza.label)
        blocks.append("\n".join([*tag, *(line.text for line in stanza.lines)]) + "\n")
    return "\n".join(blocks)


def _tagged_parts(text: str) -> tuple[list[_Tagged], set[int]]:
    """Also gives the numbers of the lines that are not sung."""
    lines = [(number, _plain(typed)) for number, typed in _in_sung_order(text)]
    has_chords = any((found := CHORD_LINE.fullmatch(line)) and found["more"] for _, line in lines)
    parts, skipped = [_Tagged()], set()
    for number, line in lines:
        while tag := _tag(line):
            stanza, n_times, line = tag
            if stanza.label is None:
                skipped.add(number)
            if stanza.label or parts[-1].lines:
                parts.append(_Tagged(stanza, n_times))
        line, n_times = _repeated(line)
        if HEADING.match(line) or (has_chords and CHORD_LINE.fullmatch(line)):
            skipped.add(number)
        elif any(map(str.isalnum, line)):
            parts[-1].paragraphs[-1] += [Line(number, line)] * n_times
        elif number not in skipped:
            parts[-1].paragraphs.append([])
    return parts, skipped


def _in_sung_order(text: str) -> list[tuple[int, str]]:
    """Each line with its number. An LRC file may write a line once, under all its times."""
    lines = list(enumerate(text.splitlines(), 1))
    if not any(re.match(rf"\s*({LRC_TIME.pattern}\s*){{2}}", line) for _, line in lines):
        return lines
    timed, times_s = [], [0.0]
    for number, line in lines:
        stamps = LRC_TIME.findall(line)
        times_s = [60 * int(m) + float(f"{s}.{part}") for m, s, part in stamps] or times_s[:1]
        timed += [(time_s, number, line) for time_s in times_s]
    return [(number, line) for _, number, line in sorted(timed)]


def _drop_title(parts: list[_Tagged]) -> set[int]:
    """Take a title from the top, and give the numbers of its lines.

    The first line is one if a byline follows, if it stands alone above a tag, or if it is set as a
    title, apart from a paragraph of several lines.
    """
    opening, paragraphs = parts[0].lines, [each for each in parts[0].paragraphs if each]
    is_above_tag = len(parts) > 1 and parts[1].tag.label and any(p.lines for p in parts[1:])
    ends_paragraph = len(opening) > 1 and any(each[-1] is opening[1] for each in paragraphs[:2])
    if ends_paragraph and (is_above_tag or opening[2:]) and BYLINE.match(opening[1].text):
        title = opening[:2]
    elif len(paragraphs) > 1 and len(paragraphs[0]) == 1 < len(paragraphs[1]):
        title = opening[:1] if AS_TITLE.fullmatch(opening[0].text) else []
    else:
        title = opening if is_above_tag and len(opening) == 1 else []
    parts[0].paragraphs = [[line for line in each if line not in title] for each in paragraphs]
    return {line.number for line in title}


def _stanzas(part: _Tagged, earlier: list[Stanza]) -> list[Stanza]:
    label, lines = part.tag.label, part.lines
    if label is None:
        paragraphs = [paragraph for paragraph in part.paragraphs if paragraph]
        is_double_spaced = len(paragraphs) > 0.75 * len(lines)
        return [Stanza(lines=each) for each in ([lines] if is_double_spaced else paragraphs)]
    if lines or label in UNSUNG_LABELS:
        return [replace(part.tag, lines=lines)]
    # "[Chorus]" alone: sing it again.
    same = [stanza for stanza in earlier if stanza.label == label]
    return [replace(last, style=part.tag.style or last.style) for last in same[-1:]]


def _plain(line: str) -> str:
    line = unicodedata.normalize("NFKC", line).translate(
        {ord("’"): "'", ord("‘"): "'", ord("&"): " and "}
    )
    line = "".join(c for c in line if c.isspace() or unicodedata.category(c) not in ("Cf", "Cc"))
    line = FURIGANA.sub(r"\1", line.replace("〜", "~") if re.search(f"[{KANA}]", line) else line)
    return " ".join(
        re.sub(rf"\[{CHORD}]", "", LRC_FIELD.sub("", FENCE.sub("", line.strip()))).split()
    )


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
    if is_bare_word and line.lower() not in BARE_TAGS:
        return None  # "Break" or "Lift" may well be sung
    if label is None and (not match or match[5] is not None):
        return None  # words in round brackets are sung
    if not rest_alone:
        n_times, rest = n_times * n_more, ""
    return Stanza(label, "".join(style).strip() if label else ""), n_times, rest.strip()
