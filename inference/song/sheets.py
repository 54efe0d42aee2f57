"""The plan and the syllables as tables that a writer edits, in a text editor or a spreadsheet."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from ...music.section_labels import NAMES, label_of
from ...music.song import Song, Syllable, lyric_lines
from ...support.errors import NotelakeError
from ...support.tables import csv_bytes, from_cell, read_rows
from .fitting import letters_of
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
        n_bars = whole_number(cells, "bars", where, 0, MAX_STEP_BARS)
        from_bar = (
            whole_number(cells, "from_score_bar", where) - 1 if "from_score_bar" in cells else None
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


def read_syllables(
    data: bytes, name: str, n_notes: int, written: Sequence[Syllable]
) -> tuple[Syllable, ...]:
    """A sound is left blank, to be found again, if only the spelling beside it was changed.

    `written` is what the table held before any edit.
    """
    before = {s.first_note: s for s in written}
    found: list[tuple[Syllable, str]] = []
    for where, cells in _rows(data, name, "syllable"):
        first = whole_number(cells, "first_note", where, 1, n_notes) - 1
        length = whole_number(cells, "notes", where, 1, n_notes - first)
        text, sound = cells.get("syllable", ""), cells.get("sound", "")
        if not text.strip("-") and not sound:
            raise NotelakeError(f"{where}: there is no syllable. Delete the row to sing a vowel.")
        syllable = Syllable(
            first,
            length,
            text.strip("-"),
            whole_number(cells, "line", where),
            text[-1:] != "-",
            sound,
        )
        old = before.get(first)
        if old and old.sound == sound and letters_of(old.text) != letters_of(text):
            syllable = replace(syllable, sound="")
        found.append((syllable, where))
    found.sort(key=lambda pair: pair[0].first_note)
    for (a, _), (b, where) in pairwise(found):
        if b.first_note < a.first_note + a.n_notes:
            raise NotelakeError(
                f'{where}: note {b.first_note + 1} already has the syllable "{a.text}". '
                "Give that fewer notes, or start this one later."
            )
    return _in_lines(syllable for syllable, _ in found)


def with_new_words(
    edited: Sequence[Syllable], written: Sequence[Syllable], now: Sequence[Syllable]
) -> tuple[Syllable, ...]:
    """An edited table, in which the rows that the lyrics have changed since are replaced."""

    def place(syllable: Syllable) -> tuple[int, int, str]:
        return syllable.first_note, syllable.n_notes, letters_of(syllable.text)

    def notes(syllable: Syllable) -> range:
        return range(syllable.first_note, syllable.first_note + syllable.n_notes)

    changed = set(map(place, written)) ^ set(map(place, now))
    gone = changed & set(map(place, written))
    kept = [s for s in edited if place(s) not in gone]
    taken = {note for s in kept for note in notes(s)}
    added = [s for s in now if place(s) in changed and taken.isdisjoint(notes(s))]
    merged = sorted(kept + added, key=lambda s: s.first_note)
    if not changed or not now:
        return _in_lines(merged)
    line_starts = [line[0].first_note for line in lyric_lines(now)]
    return _in_lines(replace(s, line=bisect_right(line_starts, s.first_note)) for s in merged)


def _in_lines(syllables: Iterable[Syllable]) -> tuple[Syllable, ...]:
    """With their lines numbered from 0."""
    return tuple(replace(s, line=n) for n, line in enumerate(lyric_lines(syllables)) for s in line)


def _rows(data: bytes, name: str, key_column: str) -> list[tuple[str, dict[str, str]]]:
    return [
        (f"{name}, row {row.number}", {key: from_cell(cell) for key, cell in row.cells.items()})
        for row in read_rows(data, name, [key_column])
    ]


def whole_number(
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
