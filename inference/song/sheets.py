"""The plan and the syllables as tables that a writer edits, in a text editor or a spreadsheet."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from ...music.section_labels import NAMES, label_of
from ...music.song import Song, Syllable
from ...support.errors import NotelakeError
from ...support.tables import csv_bytes, from_cell, read_rows
from .plan import MAX_STEP_BARS, Step

PLAN_COLUMNS = ("section", "bars", "from_score_bar", "start_s", "end_s", "style")
SYLLABLE_COLUMNS = ("line", "first_note", "notes", "start_s", "syllable", "sound")


def plan_table(steps: Sequence[Step], song: Song) -> bytes:
    """`song` is the score as these steps lay it out."""
    rows = []
    for step, section in zip(steps, song.sections, strict=True):
        start_s, end_s = (f"{song.timeline.seconds(q):.3f}" for q in song.span_q(section))
        from_bar = "" if step.from_bar is None else step.from_bar + 1
        rows.append((step.label, step.n_bars, from_bar, start_s, end_s, step.style))
    return csv_bytes([PLAN_COLUMNS, *rows])


def read_plan(data: bytes, name: str) -> list[Step]:
    steps = []
    for where, cells in _rows(data, name, "section"):
        if (label := label_of(cells.get("section", ""))) is None:
            raise NotelakeError(
                f'{where}: "{cells.get("section", "")}" is not a section. Use {", ".join(NAMES)}.'
            )
        n_bars = _number(cells, "bars", where, 0, MAX_STEP_BARS)
        from_bar = (
            _number(cells, "from_score_bar", where) - 1 if "from_score_bar" in cells else None
        )
        steps += [Step(label, n_bars, from_bar, cells.get("style", ""))] * bool(n_bars)
    return steps


def syllable_table(song: Song) -> bytes:
    starts_s = song.timeline.seconds(song.melody.start_q)
    rows = (
        (
            s.line + 1,
            s.first_note + 1,
            s.n_notes,
            f"{starts_s[s.first_note]:.3f}",
            s.text + "-" * (not s.ends_word),
            s.sound,
        )
        for s in song.syllables
    )
    return csv_bytes([SYLLABLE_COLUMNS, *rows])


def read_syllables(data: bytes, name: str, song: Song) -> tuple[Syllable, ...]:
    """A sound is left blank, to be found again, if only the spelling beside it was changed."""
    n_notes, before = len(song.melody.pitch), {s.first_note: s for s in song.syllables}
    found: list[tuple[Syllable, str]] = []
    for where, cells in _rows(data, name, "syllable"):
        first = _number(cells, "first_note", where, 1, n_notes) - 1
        length = _number(cells, "notes", where, 1, n_notes - first)
        text, sound = cells.get("syllable", ""), cells.get("sound", "")
        if not text.strip("-") and not sound:
            raise NotelakeError(f"{where}: there is no syllable. Delete the row to sing a vowel.")
        syllable = Syllable(
            first, length, text.strip("-"), _number(cells, "line", where), text[-1:] != "-", sound
        )
        old = before.get(first)
        if old and old.sound == sound and _letters(old.text) != _letters(text):
            syllable = replace(syllable, sound="")
        found.append((syllable, where))
    found.sort(key=lambda pair: pair[0].first_note)
    for (a, _), (b, where) in pairwise(found):
        if b.first_note < a.first_note + a.n_notes:
            raise NotelakeError(
                f'{where}: note {b.first_note + 1} already has the syllable "{a.text}".'
            )
    lines = enumerate(groupby((syllable for syllable, _ in found), lambda s: s.line))
    return tuple(replace(s, line=n) for n, (_, line) in lines for s in line)


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


def _rows(data: bytes, name: str, key_column: str) -> list[tuple[str, dict[str, str]]]:
    return [
        (f"{name}, row {row.number}", {key: from_cell(cell) for key, cell in row.cells.items()})
        for row in read_rows(data, name, [key_column])
    ]


def _number(
    cells: dict[str, str], column: str, where: str, least: int = 1, most: int = 99_999
) -> int:
    text = cells.get(column, "")
    if (
        not re.fullmatch(r"\d{1,6}([.,]0*)?", text)
        or not least <= (n := int(re.split("[.,]", text)[0])) <= most
    ):
        limit = f" to {most}" * (most < 99_999)
        raise NotelakeError(
            f'{where}: {column} is "{text}". It must be a whole number from {least}{limit}.'
        )
    return n
