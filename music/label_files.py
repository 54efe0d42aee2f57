"""Timed labels of a recording or a MIDI file, as annotation tools and people write them."""

import csv
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..support.errors import NotelakeError
from .chord_files import parse_chart
from .chords import harte
from .keys import parse_key
from .section_labels import label_of

NUMBER = re.compile(r"-?(\d+:)?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?|nan", re.I)
DATA = re.compile(r"\d[.,]\d|[\t,;]\s*\d+\s*$")  # which no title or heading has
STARTS = {1: "a time", 2: "a time and a number", 3: "two times and a number"}
MAX_PITCH_HZ = 5000
HTK_PER_S, LONGEST_S = 1e7, 3600
IN_CONTEXT = re.compile(r"[^-]+-([^+]+)\+.*")  # a full-context label of HTS
END_NAMES = ("end", "silence", "start")  # where no section is


class Label(NamedTuple):
    """An end is infinite where the label holds until the recording stops."""

    start_s: float
    end_s: float
    text: str = ""
    value: float = 0.0


def parse_beats(text: str) -> list[Label]:
    """Seconds, and optionally the beat's place in its bar. The value is 1 for a downbeat."""
    beats = {}
    for _, numbers, words in _rows(text, 1):
        # Audacity writes the time twice.
        places = (
            numbers[2:] if numbers[1:2] == numbers[:1] and (numbers[2:] or words) else numbers[1:]
        )
        is_downbeat = places[:1] == [1]
        beats[numbers[0]] = float(is_downbeat or any(re.match("db|down", w, re.I) for w in words))
    return [Label(time_s, time_s, "", beats[time_s]) for time_s in sorted(beats)]


def parse_chords(text: str) -> list[Label]:
    try:
        timed = parse_chart(text, "").timed
    except NotelakeError as error:
        raise NotelakeError(re.sub(r"^, l", "L", str(error)).lstrip(": ")) from error
    if not timed:
        raise NotelakeError('Its lines are not a start, an end and a chord, as in "0 2.5 A:min7".')
    return [Label(start_s, end_s, harte(chord)) for start_s, end_s, chord in timed]


def parse_keys(text: str) -> list[Label]:
    if not re.search(r"\d", text):
        return [Label(0, math.inf, str(parse_key(text)))]
    return _spans(text, lambda words: str(parse_key(" ".join(words))))


def parse_sections(text: str) -> list[Label]:
    """The text is the label, and after a tab any caption."""

    def name(words: list[str]) -> str:
        for n in range(min(len(words), 3), 0, -1):
            if label := label_of(" ".join(words[:n])):
                return "\t".join([label, " ".join(words[n:])]).strip()
        if " ".join(words).lower() in END_NAMES:
            return ""
        raise NotelakeError(f'"{" ".join(words)}" is not a section, such as verse or chorus.')

    return [label for label in _spans(text, name) if label.text]


def parse_pitch(text: str) -> list[Label]:
    """Seconds and hertz, with nothing positive where nobody sings."""
    rows = [(numbers[0], numbers[1] if numbers[1] > 0 else 0.0) for _, numbers, _ in _rows(text, 2)]
    if max(hertz for _, hertz in rows) > MAX_PITCH_HZ:
        raise NotelakeError("Its second column is not a pitch in hertz.")
    return [Label(time_s, time_s, "", hertz) for time_s, hertz in sorted(rows)]


def parse_notes(text: str) -> list[Label]:
    """Start, end and MIDI pitch."""
    notes = []
    for line, (start_s, end_s, pitch, *_), _ in _rows(text, 3):
        if not (start_s < end_s and 12 <= pitch < 128):
            raise NotelakeError(f"Line {line} is not a start, an end and a MIDI pitch.")
        notes.append(Label(start_s, end_s, "", pitch))
    return sorted(notes)


def parse_phonemes(text: str) -> list[Label]:
    """Start, end and phoneme, in seconds or in HTK's units of 100 ns."""
    rows = sorted(_rows(text, 2), key=lambda row: row[1][:2])
    last = max(numbers[1] for _, numbers, _ in rows)
    if LONGEST_S < last < HTK_PER_S / 2:
        raise NotelakeError("Its times are neither seconds nor HTK's units of 100 ns.")
    per_s, phonemes = HTK_PER_S if last > LONGEST_S else 1, []
    for line, (start, end, *_), words in rows:
        if not (words and start <= end):
            raise NotelakeError(f"Line {line} is not a start, an end and a phoneme.")
        phonemes.append(Label(start / per_s, end / per_s, IN_CONTEXT.sub(r"\1", words[0])))
    return phonemes


def parse_caption(text: str) -> list[Label]:
    return [Label(0, math.inf, " ".join(text.split()))] * bool(text.strip())


PARSERS: dict[str, Callable[[str], list[Label]]] = {
    "beats": parse_beats,
    "chords": parse_chords,
    "keys": parse_keys,
    "sections": parse_sections,
    "vocal_pitch": parse_pitch,
    "vocal_notes": parse_notes,
    "phonemes": parse_phonemes,
    "captions": parse_caption,
}


def _spans(text: str, name: Callable[[list[str]], str]) -> list[Label]:
    """Rows of start, end and words, or of start and words."""
    rows = sorted(_rows(text, 1), key=lambda row: row[1][0])
    labels = []
    for (line, numbers, words), next_s in zip(
        rows, [*(row[1][0] for row in rows[1:]), math.inf], strict=True
    ):
        try:
            end_s = numbers[1] if len(numbers) > 1 and numbers[1] > numbers[0] else next_s
            labels.append(Label(numbers[0], min(end_s, next_s), name(words)))
        except NotelakeError as error:
            raise NotelakeError(f"Line {line}: {error}") from error
    return [label for label in labels if label.end_s > label.start_s]


def _rows(text: str, n_numbers: int) -> Iterator[tuple[int, list[float], list[str]]]:
    """Each line's number, leading numbers and other cells. Titles and headings are passed over."""
    n_rows = 0
    for number, line in enumerate(unicodedata.normalize("NFKC", text).splitlines(), 1):
        cells = _cells(line.strip())
        n = next((i for i, cell in enumerate(cells) if not NUMBER.fullmatch(cell)), len(cells))
        if n >= n_numbers and 0 <= (numbers := [_number(cell) for cell in cells[:n]])[0] < np.inf:
            n_rows += 1
            yield number, numbers, cells[n:]
        elif n or (cells and not line.lstrip().startswith("#") and (n_rows or DATA.search(line))):
            raise NotelakeError(
                f'Line {number} ("{line.strip()[:40]}") does not start with {STARTS[n_numbers]}.'
            )
    if not n_rows:
        raise NotelakeError("No line starts with a time in seconds.")


def _cells(line: str) -> list[str]:
    """A comma parts cells only where nothing else does; elsewhere it may be a decimal comma."""
    head = re.match(r'[\d\s.,;:"eE+-]*', line)[0]  # type: ignore[index]
    separator = next(
        (s for s in "\t;" if s in head), " " if re.search(r"\d +\S", line[: len(head) + 1]) else ","
    )
    line = line.replace("\t", " ") if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def _number(cell: str) -> float:
    minutes, _, seconds = cell.replace(",", ".").rpartition(":")
    return 60 * int(minutes or 0) + float(seconds)
