"""Rows of text that begin with a time, as annotation tools, spreadsheets and people write them."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..support.errors import NotelakeError
from ..support.tables import column_name

NUMBER = re.compile(r"-?(\d+:){0,2}(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?|nan", re.I)
DATA = re.compile(r"\d[.,]\d|[\t,;]\s*\d+\s*$")  # which no title or heading has
# A comment, but not a spreadsheet's #VALUE!; the fence of a pasted block; or separators alone.
NO_ROW = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A).*|```\w*|[\s,;\"]*)")
THOUSANDS = re.compile(r"\d \d{3},")  # 1 046,5
UNIT = re.compile(r"(_in)?_(s|secs?|seconds|ms|hz)$")
HEADINGS = {
    "start": r"(start|onset|begin)(_?time)?|time(stamp)?|from|seconds",
    "end": r"(end|offset|stop)(_?time)?|to",
    "length": r"dur(ation)?|length",
    "value": r"chords?|key|label|section|phoneme|beat|position|pitch|midi|note|f0|hz|freq(uency)?|value",
    "caption": r"caption|description",
}
BEGINNINGS = {1: "a time", 2: "a time and a number", 3: "two times and a number"}


class RowError(NotelakeError):
    def __init__(self, line: int, fault: str) -> None:
        super().__init__(f"Line {line}: {fault}")
        self.line, self.fault = line, fault


class TimedRow(NamedTuple):
    line: int
    numbers: list[float]  # those that it begins with
    words: list[str]  # its other cells


@dataclass(frozen=True)
class _Header:
    separator: str
    places: dict[str, int]  # by the names in HEADINGS
    is_in_ms: bool

    def row(self, number: int, line: str) -> TimedRow:
        """In the order of a file without a header. Other columns are dropped if the value's is known."""
        cells = dict(enumerate(_split(line, self.separator)))
        named = {name: cells.pop(place, "") for name, place in self.places.items()}
        times = []
        for name in ("start", "end" if "end" in named else "length"):
            if name in named:
                if not NUMBER.fullmatch(cell := named[name]):
                    raise RowError(number, f'its {name} is "{cell}", which is not a time.')
                time_s = _number(cell) / (1000 if self.is_in_ms else 1)
                times.append(round(time_s + times[0], 9) if name == "length" else time_s)
        others = [] if "value" in named and self.separator != " " else list(cells.values())
        rest = _row(number, [named.get("value", ""), named.get("caption", ""), *others])
        return rest._replace(numbers=times + rest.numbers)


def timed_rows(text: str, n_numbers: int) -> list[TimedRow]:
    """Each begins with at least so many numbers. Titles and comments are passed over."""
    rows = list(_rows(text, n_numbers))
    if not rows:
        raise NotelakeError("No line starts with a time in seconds.")
    return rows


def is_timed(text: str) -> bool:
    """Whether it has a header of times, or a line that begins with a time or two numbers."""
    beginning = re.compile(r"\W*(\d+[.,:]\d|\d+\W*[\s,;]\W*\d)")
    return any(beginning.match(line) or _header(line) for _, line in _lines(text))


def _lines(text: str) -> Iterator[tuple[int, str]]:
    lines = enumerate(unicodedata.normalize("NFKC", text).splitlines(), 1)
    return ((number, line.strip(" ")) for number, line in lines if not NO_ROW.fullmatch(line))


def _rows(text: str, n_numbers: int) -> Iterator[TimedRow]:
    header, first, n_empty_columns = None, None, 0
    for number, line in _lines(text):
        if header and (header.separator in line or first):
            if not re.search(r"\d", line) and (not first or _header(line)):  # units, or it again
                continue
            row = header.row(number, line)
        else:
            cells = _split(line, _separator(line))
            row, n_empty = _row(number, cells), next((i for i, c in enumerate(cells) if c), 0)
            if not (first or row.numbers or DATA.search(line)):
                header = _header(line) or header
                continue
            header = None
            if first and n_empty != n_empty_columns:
                raise RowError(number if n_empty > n_empty_columns else first, "it has no time.")
            n_empty_columns = n_empty
        if len(row.numbers) < n_numbers or not 0 <= row.numbers[0] < math.inf:
            raise RowError(number, f'"{line[:40]}" does not start with {BEGINNINGS[n_numbers]}.')
        first = first or number
        yield row


def _header(line: str) -> _Header | None:
    """If the line names a column of times and one more that is known."""
    separator = next((s for s in "\t;," if s in line), " ")
    names = [column_name(cell) for cell in _split(line, separator)]
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        for heading, pattern in HEADINGS.items():
            if re.fullmatch(pattern, UNIT.sub("", name)):
                places.setdefault(heading, place)
    is_title = separator == " " and (places.get("start") != 0 or len(places) < len(names))
    if "start" not in places or len(places) < 2 or is_title:
        return None
    return _Header(separator, places, names[places["start"]].endswith("_ms"))


def _separator(line: str) -> str:
    """A comma parts cells only where nothing else does; elsewhere it may be a decimal comma."""
    numbers = re.match(r'[\d\s.,;:"eE+-]*', line)[0]  # type: ignore[index]
    has_spaces = re.search(r"\d +\S", line[: len(numbers) + 1])
    if ";" in numbers:
        return ";"
    if "\t" in numbers and (not has_spaces or THOUSANDS.search(numbers)):
        return "\t"
    return " " if has_spaces else ","


def _split(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ") if separator == " " else line
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise NotelakeError(f"It is not a table of text: {error}.") from error
    return [cell.strip() for cell in cells]


def _row(number: int, cells: list[str]) -> TimedRow:
    cells = list(filter(None, cells))
    n = next((i for i, cell in enumerate(cells) if not NUMBER.fullmatch(cell)), len(cells))
    return TimedRow(number, [_number(cell) for cell in cells[:n]], cells[n:])


def _number(cell: str) -> float:
    """Times may have minutes and hours before them."""
    value = 0.0
    for part in cell.replace(",", ".").split(":"):
        value = 60 * value + float(part)
    return value
