"""Timed labels of a recording or a MIDI file, as annotation tools and people write them."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from ..support.errors import NotelakeError
from .chord_files import timed_chords
from .chords import harte
from .keys import parse_key
from .section_labels import label_of
from .timed_rows import RowError, is_timed, timed_rows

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
    for _, numbers, words in timed_rows(text, 1):
        # Audacity writes the time twice.
        places = (
            numbers[2:] if numbers[1:2] == numbers[:1] and (numbers[2:] or words) else numbers[1:]
        )
        is_downbeat = places[:1] == [1]
        beats[numbers[0]] = float(is_downbeat or any(re.match("db|down", w, re.I) for w in words))
    return [Label(time_s, time_s, "", beats[time_s]) for time_s in sorted(beats)]


def parse_chords(text: str) -> list[Label]:
    if not is_timed(text):
        raise NotelakeError('Its lines are not a start, an end and a chord, as in "0 2.5 A:min7".')
    return [Label(start_s, end_s, harte(chord)) for start_s, end_s, chord in timed_chords(text)]


def parse_keys(text: str) -> list[Label]:
    """Timed keys, or one key alone, perhaps under a title or after `Key:`."""
    if is_timed(text) or re.search(r"^\s*\d", text, re.M):
        return _spans(text, lambda words: str(parse_key(" ".join(words))))
    *_, last = ["", *filter(str.strip, text.splitlines())]
    key = parse_key(re.sub(r"^key\b\W*", "", last.strip(' \t,;"'), flags=re.I))
    return [Label(0, math.inf, str(key))]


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
    rows = [
        (numbers[0], numbers[1] if numbers[1] > 0 else 0.0) for _, numbers, _ in timed_rows(text, 2)
    ]
    if max(hertz for _, hertz in rows) > MAX_PITCH_HZ:
        raise NotelakeError("Its second column is not a pitch in hertz.")
    return [Label(time_s, time_s, "", hertz) for time_s, hertz in sorted(rows)]


def parse_notes(text: str) -> list[Label]:
    """Start, end and MIDI pitch."""
    notes = []
    for line, (start_s, end_s, pitch, *_), _ in timed_rows(text, 3):
        if not (start_s < end_s and 12 <= pitch < 128):
            raise RowError(line, "it is not a start, an end and a MIDI pitch.")
        notes.append(Label(start_s, end_s, "", pitch))
    return sorted(notes)


def parse_phonemes(text: str) -> list[Label]:
    """Start, end and phoneme, in seconds or in HTK's units of 100 ns."""
    rows = sorted(timed_rows(text, 2), key=lambda row: row[1][:2])
    last = max(numbers[1] for _, numbers, _ in rows)
    if LONGEST_S < last < HTK_PER_S / 2:
        raise NotelakeError("Its times are neither seconds nor HTK's units of 100 ns.")
    per_s, phonemes = HTK_PER_S if last > LONGEST_S else 1, []
    for line, (start, end, *_), words in rows:
        if not (words and start <= end):
            raise RowError(line, "it is not a start, an end and a phoneme.")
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
    rows = sorted(timed_rows(text, 1), key=lambda row: row[1][0])
    labels = []
    for (line, numbers, words), next_s in zip(
        rows, [*(row[1][0] for row in rows[1:]), math.inf], strict=True
    ):
        try:
            end_s = numbers[1] if len(numbers) > 1 and numbers[1] > numbers[0] else next_s
            labels.append(Label(numbers[0], min(end_s, next_s), name(words)))
        except NotelakeError as error:
            raise RowError(line, str(error)) from error
    return [label for label in labels if label.end_s > label.start_s]
