"""A job, and the table in which people write jobs: a row each, with the commands' options as columns."""

import difflib
import os
import re
import unicodedata
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ...support.errors import NotelakeError
from ...support.provenance import Provenance
from ...support.tables import Frame, Row, Table, from_cell, name_of, rows_of
from ..song.settings import Settings
from .catalogue import COMPOSE, CONTINUE, SONG, TASKS

MAX_JOBS, MAX_TABLE_BYTES = 100_000, 64 << 20
WISHES = ("plan", "key", "tempo", "meter", "form", "chords")
SAMPLING = ("temperature", "top_p", "seed")
OPTIONS = {
    CONTINUE: ("prompt", "at", "seconds", "checkpoint", *WISHES, *SAMPLING),
    COMPOSE: ("bars", "checkpoint", *WISHES, *SAMPLING),
    SONG: ("prompt", *(each.name for each in fields(Settings) if each.name != "score")),
}
LABELS = ("task", "id", "title", "system", "output", "candidates")
COLUMNS = sorted({*LABELS, *(name for names in OPTIONS.values() for name in names)})
SYNONYMS = {"score": "prompt", "at_s": "at", "at_seconds": "at", "seconds_s": "seconds"}
TASK_WORDS = {"continuation": CONTINUE, "composition": COMPOSE} | {task: task for task in TASKS}
STARTER = "starter"

FILES = (
    *("prompt", "output", "plan", "lyrics", "vocal"),
    *("reference", "soundfont", "checkpoint", "style_file"),
)
FILES_OR_WORDS = ("chords", "harmonizer", "composer", "voice")
TIMES = ("at", "seconds", "vocal_start")
WHOLE = ("bars", "seed", "candidates", "transpose", "intro_bars", "octave", "steps")
FRACTIONAL = ("temperature", "top_p", "tempo", "bpm", "guidance")
SWITCHES = ("keep_bars", "reharmonize")
YES, NO = ("yes", "y", "true", "1", "1.0", "x"), ("no", "n", "false", "0", "0.0")
EMPTY = ("-", "n/a", "na", "nan", "none", "null")


@dataclass(frozen=True)
class Job:
    task: str
    options: dict[str, Any]  # as the task's command takes them. Files are absolute Paths.
    system: str = ""
    item: str = ""
    title: str = ""
    output: Path | None = None  # made elsewhere, and only to be measured
    candidates: int = 1  # how many to make, or from how many the output was picked
    cut: str | None = None
    source: Provenance | None = None  # of the prompt, the score or the human performance
    bar_lines_s: list[float] = field(default_factory=list)  # of the output, if they are known
    id: str = ""  # of its sample


def read_jobs(table: Table) -> tuple[list[Job], list[str]]:
    """Also gives notices. Files are looked for beside the table, and then in the current folder."""
    path = Path("the frame" if isinstance(table, Frame) else table)
    if not isinstance(table, Frame) and path.stat().st_size > MAX_TABLE_BYTES:
        raise NotelakeError(f"{table} is over the limit of {MAX_TABLE_BYTES >> 20} MiB.")
    rows, table = rows_of(table, ["task"]), name_of(table)
    if not rows:
        raise NotelakeError(f"{table} has no jobs under its header.")
    jobs, unused = [], set[str]()
    for row in rows:
        try:
            jobs.append(_job(row, path.parent, unused))
        except NotelakeError as error:
            raise NotelakeError(f"{table}, row {row.number}: {error}") from error
    return jobs, [f"Not used in {path.name}: {', '.join(sorted(unused))}."] * bool(unused)


def parse_number(text: str, column: str) -> float:
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").removeprefix("'")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", plain):
        raise NotelakeError(
            f'{column} is "{text}", which can be read in two ways. Leave out the comma, or write a point.'
        )
    if not re.fullmatch(r"[-+]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][-+]?\d\d?)?", plain):
        raise NotelakeError(f'{column} is "{text}". It must be a number.')
    return float(plain.replace(",", "."))


def _job(row: Row, home: Path, unused: set[str]) -> Job:
    cells = {
        SYNONYMS.get(column, column): from_cell(cell)
        for column, cell in row.cells.items()
        if cell.lower() not in EMPTY
    }
    task = TASK_WORDS.get((typed := cells.pop("task", "")).lower())
    if task is None:
        raise NotelakeError(f'the task is "{typed}". It must be continue, compose or song.')
    values = {}
    for column, cell in cells.items():
        if column in LABELS or column in OPTIONS[task]:
            values[column] = _value(column, cell, home)
        elif column in COLUMNS:
            unused.add(f"{column} for {task}")
        elif meant := difflib.get_close_matches(column, COLUMNS, 1, 0.8):
            raise NotelakeError(f"there is no column {column}. Did you mean {meant[0]}?")
        else:
            unused.add(f"the column {column}")
    if not 1 <= values.get("candidates", 1) <= MAX_JOBS:
        raise NotelakeError(f"candidates must be from 1 to {MAX_JOBS:,}.")
    labels = {
        "item" if name == "id" else name: values.pop(name) for name in LABELS if name in values
    }
    return Job(task, values, **labels)


def _value(column: str, cell: str, home: Path) -> Any:
    if column == "checkpoint" and cell.lower() == STARTER:
        return None
    if column == "checkpoint" and "://" in cell:
        return cell
    if column in FILES or column in FILES_OR_WORDS:
        found = _found(cell, home)
        return found or (cell if column in FILES_OR_WORDS else (home / cell).absolute())
    if column in TIMES:
        return _seconds(cell, column)
    if column in SWITCHES:
        if cell.lower() not in YES + NO:
            raise NotelakeError(f'{column} is "{cell}". It must be yes or no.')
        return cell.lower() in YES
    if column in WHOLE:
        number = parse_number(cell, column)
        if not number.is_integer() or re.fullmatch(r"[1-9]\d{0,2}\.000", cell):  # or a thousand
            raise NotelakeError(f'{column} is "{cell}". It must be a whole number.')
        return int(number)
    if column == "meter" and re.match(r"\d{4}-\d\d-\d\d|\d\d?-[A-Za-z]{3}$", cell):
        raise NotelakeError(
            f'meter is "{cell}": the spreadsheet took it for a date. Format the column as text.'
        )
    return (
        parse_number(cell, column) if column in FRACTIONAL else unicodedata.normalize("NFC", cell)
    )


def _found(cell: str, home: Path) -> Path | None:
    spellings = (cell, *(unicodedata.normalize(f, cell.replace("\\", "/")) for f in ("NFC", "NFD")))
    places = (Path(folder, os.path.expanduser(name)) for folder in (home, "") for name in spellings)
    return next((place.absolute() for place in places if os.path.exists(place)), None)


def _seconds(cell: str, column: str) -> float:
    """As 75.5, 75.5 s or 1:15.5."""
    if clock := re.fullmatch(r"(\d{1,4}):([0-5]\d(?:[.,]\d+)?)", cell):
        return 60 * int(clock[1]) + float(clock[2].replace(",", "."))
    if cell.count(":") > 1:  # a spreadsheet reads 1:15 as an hour and a quarter
        raise NotelakeError(f'{column} is "{cell}", a time of day. Write it in seconds.')
    return parse_number(re.sub(r"\s*s(ec(ond)?s?)?$", "", cell), column)
