"""Singing corpora that list each recording's phonemes and notes in one table, beside `wavs/`."""

import math
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..music.keys import NOTE_NAME, midi_pitch, plain_signs
from ..music.label_files import Label
from ..support.errors import NotelakeError
from ..support.text import decode
from .listing import Listing

TABLE = r"transcriptions?\.(?:csv|tsv|xlsx|txt)"
# The columns of the form without a header, which gives every phoneme a note.
BARRED_COLUMNS = ("name", "text", "ph_seq", "ph_notes", "ph_note_dur", "ph_dur", "ph_slur")
NOTE = re.compile(rf"({NOTE_NAME})(\d)(?:([-+]\d+)|/.*)?")  # C4, C4-12 in cents, or C#4/Db4
VOWEL = re.compile("[aeiouvAEIOU]|N$")


class Transcribed(NamedTuple):
    name: str
    phonemes: list[Label]
    notes: list[Label]  # each begins with its vowel; none if the table gives none


def attach(listing: Listing, folder: str, table: str) -> dict[str, str]:
    """Label the recordings that a table names. Gives their names by their paths.

    A row that cannot be used is counted, and the first such is named.
    """
    found, faults = {}, []
    for number, cells in _rows(listing, table):
        try:
            name, phonemes, notes = _transcribed(cells)
            places = (f"{folder}{inside}{name}" for inside in ("wavs/", "wav/", ""))
            if not (path := next(filter(None, map(listing.recordings.get, places)), None)):
                raise NotelakeError(f"{folder}wavs has no recording called {name}.")
            if path in found and listing.inner_labels[path, "phonemes"] != phonemes:
                raise NotelakeError(f"An earlier row has other phonemes for {name}.")
        except NotelakeError as error:
            faults.append(f"Row {number}: {error}")
            continue
        found[path] = name
        listing.inner_labels[path, "phonemes"] = phonemes
        if notes:
            listing.inner_labels[path, "vocal_notes"] = notes
    if faults:
        listing.notices.append(
            f"{len(faults)} of the {len(faults) + len(found)} rows of {table} could not be used. {faults[0]}"
        )
    return found


def _rows(listing: Listing, table: str) -> Iterator[tuple[int, dict[str, str]]]:
    if not table.lower().endswith(".txt"):
        yield from ((row.number, row.cells) for row in listing.index(table, ["ph_seq"]))
        return
    lines = [line.strip().split("|") for line in decode(listing.read(table)).splitlines()]
    if any(len(cells) == len(BARRED_COLUMNS) for cells in lines):  # speech corpora use the name too
        listing.roles[table] = ("index", None)
        for number, cells in enumerate(lines, 1):
            if len(cells) > 1:
                yield number, dict(zip(BARRED_COLUMNS, map(str.strip, cells), strict=False))


def _transcribed(cells: dict[str, str]) -> Transcribed:
    name = re.sub(r"\.(wav|flac)$", "", cells.get("name", ""), flags=re.I)
    phonemes = _timed(cells, "ph_seq", "ph_dur")
    if not name or not phonemes:
        raise NotelakeError("It needs a name, a ph_seq and a ph_dur.")
    if "ph_notes" not in cells:
        return Transcribed(name, phonemes, _notes(_timed(cells, "note_seq", "note_dur")))
    pitches, slurs = _timed(cells, "ph_notes", "ph_dur"), _timed(cells, "ph_slur", "ph_dur")
    notes = [note for note, own in zip(pitches, phonemes, strict=True) if VOWEL.match(own.text)]
    joined: list[Label] = []
    for phoneme, slur in zip(phonemes, slurs, strict=True):
        is_held_on = slur.text == "1" and joined and joined[-1].text == phoneme.text
        joined.append(phoneme._replace(start_s=joined.pop().start_s) if is_held_on else phoneme)
    return Transcribed(name, joined, _notes(notes))


def _timed(cells: dict[str, str], names_column: str, lengths_column: str) -> list[Label]:
    names, lengths = (cells.get(column, "").split() for column in (names_column, lengths_column))
    if len(names) != len(lengths):
        raise NotelakeError(
            f"{names_column} has {len(names)} entries, and {lengths_column} {len(lengths)}."
        )
    spans = pairwise(accumulate(map(_seconds, lengths), initial=0.0))
    return [Label(round(a, 6), round(b, 6), n) for (a, b), n in zip(spans, names, strict=True)]


def _seconds(text: str) -> float:
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise NotelakeError(f'"{text}" is not a length in seconds.')
    return seconds


def _notes(named: list[Label]) -> list[Label]:
    notes = []
    for label in named:
        if match := NOTE.fullmatch(plain_signs(label.text)):
            pitch = midi_pitch(match[1], int(match[2])) + int(match[3] or 0) / 100
            notes.append(label._replace(text="", value=pitch))
        elif label.text.lower() != "rest":
            raise NotelakeError(f'"{label.text}" is not a note such as C#4, or rest.')
    return notes
