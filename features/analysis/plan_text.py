"""A plan as a table that people edit: a row for each bar. An empty cell is left to the model."""

import math
import re
import unicodedata
from collections.abc import Callable

import numpy as np

from ...music.chords import parse_chord, symbol
from ...music.keys import C_MAJOR, parse_key
from ...support.errors import NotelakeError
from ...support.provenance import check_format
from ...support.tables import csv_bytes, from_cell, read_rows
from . import plan_contract as contract
from .plan_contract import COLUMN, FIELDS, KEYS, RELATIONS, VERSION, Plan
from .results import ROLES

MAX_BARS = 100_000
WORDS = {"role": ROLES, "relation": RELATIONS, "is_last": ("no", "yes")}
CHORD_FIELDS = ("root", "quality", "bass")
COLUMNS = (
    *("bar", "beats", "division", "tempo", "key", "chord_1", "chord_2"),
    *("density", "register", "spread", "dynamics", "pedal", "tension"),
    *("phrase_bar", "role", "motif", "relation", "of_bar", "semitones", "is_last"),
)


def plan_bytes(plan: Plan, tempos: np.ndarray | None = None) -> bytes:
    """`tempos` are exact, where the plan has only the nearest level."""
    numbers, rows = contract.numbers_of(plan), []
    numbers["tempo"] = numbers["tempo"] if tempos is None else tempos
    for bar in range(len(plan.values)):
        known = {
            name: float(column[bar])
            for name, column in numbers.items()
            if not np.isnan(column[bar])
        }
        cells = {
            name: WORDS[name][int(n)] if name in WORDS else f"{n:g}" for name, n in known.items()
        }
        key = KEYS[int(known["key"])] if "key" in known else None
        cells |= {"bar": str(bar + 1), "key": str(key or "")}
        for half in (half for half in (1, 2) if f"root_{half}" in known):
            chord = contract.chord_of(*(known.get(f"{name}_{half}", 0) for name in CHORD_FIELDS))
            cells[f"chord_{half}"] = symbol(chord, key or C_MAJOR)
        cells["of_bar"] = f"{bar + 1 - known['lag']:g}" if "lag" in known else ""
        rows.append(
            [
                int(c) if re.fullmatch(r"-\d+", c) else c
                for c in (cells.get(name, "") for name in COLUMNS)
            ]
        )
    return csv_bytes([[f"notelake plan version {VERSION}"], COLUMNS, *rows])


def read_plan(data: bytes, name: str) -> Plan:
    """All that is written counts as certain."""
    numbers = read_plan_numbers(data, name)
    return contract.plan_from(numbers, dict.fromkeys(numbers, np.ones(len(numbers["key"]))))


def read_plan_numbers(data: bytes, name: str) -> dict[str, np.ndarray]:
    """As written, and NaN elsewhere. Columns and bars may be left out."""
    if stated := re.search(rb"plan\W+version\W+(\d+)", data[:400].replace(b"\0", b""), re.I):
        check_format(int(stated[1]), VERSION, f"{name} is a plan")
    bars: dict[int, dict[str, float]] = {}
    bar = 0
    for row in read_rows(data, name, ["bar"]):
        cells = {column: from_cell(cell) for column, cell in row.cells.items() if cell != "?"}
        try:
            if unknown := cells.keys() - set(COLUMNS):
                raise NotelakeError(
                    f"there is no column {min(unknown)}. A plan has {', '.join(COLUMNS)}."
                )
            previous, bar = bar, int(_number(cells.get("bar", str(bar + 1)), "bar", 1, MAX_BARS))
            if bar <= previous:
                raise NotelakeError(
                    f"bar {bar} comes after bar {previous}. Number the bars upwards, or not at all."
                )
            bars[bar] = _numbers(cells, bar)
        except NotelakeError as error:
            raise NotelakeError(f"{name}, row {row.number}: {error}") from error
    if not bars:
        raise NotelakeError(f"{name} has no bars.")
    numbers = {field.name: np.full(bar, np.nan) for field in FIELDS}
    for number, known in bars.items():
        for field_name, value in known.items():
            numbers[field_name][number - 1] = value
    return numbers


def _numbers(cells: dict[str, str], bar: int) -> dict[str, float]:
    found: dict[str, float] = {}
    for column, cell in cells.items():
        if column.startswith("chord_"):
            names = (f"{name}_{column[-1]}" for name in CHORD_FIELDS)
            found |= zip(names, contract.chord_numbers(parse_chord(cell)), strict=True)
        elif column == "of_bar":
            found["lag"] = bar - _number(cell, column, max(1, bar - contract.LONGEST_LAG), bar - 1)
        elif column != "bar":
            found[column] = _reader(column)(cell)
    if "lag" in found and found.setdefault("relation", 1) == 0:
        raise NotelakeError("a bar that is new cannot also be of an earlier bar.")
    return found


def _reader(column: str) -> Callable[[str], float]:
    def word(cell: str) -> float:
        plain = {"true": "yes", "false": "no"}.get(cell.lower(), cell.lower())
        if plain not in WORDS[column]:
            raise NotelakeError(
                f'{column} is "{cell}". It must be one of {", ".join(WORDS[column])}.'
            )
        return WORDS[column].index(plain)

    if column == "key":
        return lambda cell: KEYS.index(parse_key(cell))
    least, most = (0, 127) if column == "dynamics" else FIELDS[COLUMN[column]].levels[[0, -1]]
    return word if column in WORDS else lambda cell: _number(cell, column, least, most)


def _number(cell: str, column: str, least: float, most: float) -> float:
    plain = unicodedata.normalize("NFKC", cell).replace(",", ".").replace("−", "-")
    number = (
        float(plain) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", plain) else math.nan
    )
    if not least <= number <= most:
        raise NotelakeError(
            f'{column} is "{cell}". It must be a number from {least:g} to {most:g}.'
        )
    return number
