"""What MusicXML writes around the notes: tempos, section names, repeats and jumps."""

import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from .repeats import Signs

UNITS_Q = {"breve": 8, "whole": 4, "half": 2, "quarter": 1, "eighth": 0.5, "16th": 0.25}
SLOWEST_PER_MINUTE, FASTEST_PER_MINUTE = 4, 2000
NUMBER = re.compile(r"\d+(?:\.\d+)?")
JUMP = re.compile(r"(?:(?P<capo>dc|dacapo)|ds|dalsegno)(?:al(?:fine|coda))?")


def texts_of(mark: Element) -> Iterator[str]:
    for element in mark.iterfind("direction-type/*"):
        if element.tag in ("words", "rehearsal") and element.text:
            yield element.text.strip()


def quarters_per_minute(mark: Element) -> float | None:
    """Of a direction or a sound. What is to be played beats what is printed."""
    tempos = [_first_number(sound.get("tempo", "")) for sound in mark.iter("sound")]
    for metronome in mark.iter("metronome"):
        unit_q = UNITS_Q.get(metronome.findtext("beat-unit", "").strip(), 0)
        dotted = 2 - 0.5 ** len(metronome.findall("beat-unit-dot"))
        tempos.append(_first_number(metronome.findtext("per-minute", "")) * unit_q * dotted)
    return next((t for t in tempos if SLOWEST_PER_MINUTE <= t <= FASTEST_PER_MINUTE), None)


def read_jumps(mark: Element, signs: Signs) -> None:
    """From a direction, a sound or a bar line: its symbols, its words, and what it asks to be played."""
    played = {name for s in mark.iter("sound") for name, value in s.items() if value != "no"}
    shown = {element.tag for element in mark.iter()}
    words = {re.sub(r"[\W_]", "", text.lower()) for text in texts_of(mark)}
    signs.has_segno |= "segno" in played | shown | words
    signs.is_fine |= "fine" in played | words
    signs.opens_repeat |= "forward-repeat" in played
    if "coda" in played | shown or "tocoda" in played or words & {"coda", "tocoda", "alcoda"}:
        signs.opens_coda = signs.leaves_for_coda = True  # the same sign stands at both places
    if jump := next(filter(None, map(JUMP.fullmatch, sorted(words))), None):
        signs.jumps_to = "capo" if jump["capo"] else "segno"
    elif played & {"dacapo", "dalsegno"}:
        signs.jumps_to = "capo" if "dacapo" in played else "segno"


def read_repeats(measures: Sequence[Element], bars: Sequence[Signs]) -> None:
    """Repeat signs and the brackets of endings, from the bar lines of one part."""
    numbers, first = (), 0
    for i, (measure, signs) in enumerate(zip(measures, bars, strict=False)):
        for line in measure.iterfind("barline"):
            for repeat in line.iterfind("repeat"):
                if repeat.get("direction") == "backward":
                    signs.n_plays = max(2, int(_first_number(repeat.get("times", ""))))
                else:
                    signs.opens_repeat = True
            for ending in line.iterfind("ending"):
                if ending.get("type") == "start" or not numbers:
                    numbers, first = _ending_numbers(ending), i
                for bracketed in bars[first : i + 1]:
                    bracketed.endings = numbers
                if ending.get("type") != "start":
                    numbers = ()
    _extend_first_endings(bars)


def _ending_numbers(ending: Element) -> tuple[int, ...]:
    typed = ending.get("number", "").strip() or ending.text or ""
    numbers = [int(digits) or 1 for digits in re.findall(r"\d{1,2}", typed)] or [1]
    return tuple(range(min(numbers), max(numbers) + 1) if "-" in typed else numbers)


def _extend_first_endings(bars: Sequence[Signs]) -> None:
    """A bracket is often drawn over an ending's first bar alone, and sometimes misnumbered."""
    numbers, first = (), 0
    for i, signs in enumerate(bars):
        if signs.endings or signs.opens_repeat:
            numbers, first = signs.endings, i
        if signs.n_plays:
            if numbers and 1 not in numbers and not any(bar.n_plays for bar in bars[:first]):
                numbers = (1,)
            if 1 in numbers:
                for inside in bars[first : i + 1]:
                    inside.endings = numbers
            numbers = ()


def _first_number(text: str) -> float:
    found = NUMBER.search(text)
    return float(found[0]) if found else 0.0
