"""MusicXML into the written bars of its sung part."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ..support.errors import NotelakeError
from .chords import NO_CHORD, Chord
from .keys import Key, key_of_signature, midi_pitch
from .musicxml_chords import chord_of, is_symbol
from .musicxml_file import Part, number_in, parts_of
from .musicxml_marks import quarters_per_minute, read_jumps, read_repeats, texts_of
from .repeats import Signs
from .section_labels import label_of
from .timeline import Meter, bar_length_q

IMPOSSIBLE = "MusicXML with impossible notes, meters or tempos"
MAX_BAR_Q = 255
# Writers type the verse's number, and the line of a held syllable, into its text.
NOT_SUNG = re.compile(r"^\s*\d(?:[.)]\s*|\s+(?=\D))|_")

Lyric = tuple[str, bool]  # its text, and whether it ends a word


@dataclass(frozen=True)
class WrittenNote:
    offset_q: float
    length_q: float
    pitch: int
    is_tied_over: bool  # from the note before
    lyrics: dict[int, Lyric]  # by verse, from 1


@dataclass
class WrittenBar:
    meter: Meter
    length_q: float  # as written, which a pickup makes shorter than the meter
    key: Key | None
    notes: list[WrittenNote]
    chords: list[tuple[float, Chord | None]] = field(default_factory=list)
    tempos: list[tuple[float, float]] = field(default_factory=list)
    label: str | None = None
    signs: Signs = field(default_factory=Signs)


class _Stem(NamedTuple):
    """The notes, or the rest, that one voice has at one time."""

    offset_q: float
    length_q: float
    staff: int
    voice: int
    heads: list[Element]
    lyrics: list[Element]


@dataclass
class _Measure:
    """One bar of one part, with the signatures that hold in it."""

    meter: Meter = (4, 4)
    key: Key | None = None  # as written
    semitones: int = 0  # from written to sounding pitch
    stems: list[_Stem] = field(default_factory=list)
    marks: list[tuple[float, Element]] = field(default_factory=list)  # each with its offset


def written_bars(data: bytes, part: str | None) -> list[WrittenBar]:
    """`part` is a name or a number. An error gives the reason alone."""
    parts = parts_of(data)
    sung = _sung_part(parts, part)
    try:
        measures = list(_measures(sung))
        bars = _bars(measures)
        read_repeats(sung.measures, [bar.signs for bar in bars])
        # Chords, tempos and words may stand over any part.
        for own in (measures, *(_measures(other) for other in parts if other is not sung)):
            for measure, bar in zip(own, bars, strict=False):
                _read_marks(measure, bar)
    except (ValueError, ArithmeticError, LookupError) as error:
        raise NotelakeError(f"{IMPOSSIBLE} ({error})") from error
    return bars


def _sung_part(parts: list[Part], wanted: str | None) -> Part:
    def count(part: Part, path: str) -> int:
        return sum(len(measure.findall(path)) for measure in part.measures)

    if wanted is not None:
        names = ", ".join(f"{n} ({part.name or 'unnamed'})" for n, part in enumerate(parts, 1))
        asked = wanted.strip().casefold()
        parts = [part for n, part in enumerate(parts, 1) if asked in (str(n), part.name.casefold())]
        if not parts:
            raise NotelakeError(f'no part "{wanted}" among {names}')
    if len(parts) > 1:
        parts = [part for part in parts if count(part, "note[pitch]")]
        parts.sort(key=lambda part: -count(part, "note[pitch][lyric]"))
    if not parts:
        raise NotelakeError("no notes")
    return parts[0]


def _measures(part: Part) -> Iterator[_Measure]:
    """Follows the cursor, which notes advance and `backup` turns back for the next voice."""
    measure, per_quarter = _Measure(), 1.0
    for written in part.measures:
        measure = _Measure(measure.meter, measure.key, measure.semitones)
        at_q, grace_lyrics = 0.0, []
        for element in written:
            length_q = number_in(element, "duration") / per_quarter
            if element.tag == "attributes":
                per_quarter = number_in(element, "divisions") or per_quarter
                _read_attributes(element, measure)
            elif element.tag == "backup":
                at_q = max(at_q - length_q, 0.0)
            elif element.tag == "forward":
                at_q += length_q
            elif element.tag != "note":
                offset_q = at_q + number_in(element, "offset") / per_quarter
                measure.marks.append((round(offset_q, 9), element))
            elif element.find("grace") is not None:
                grace_lyrics += element.findall("lyric")
            elif element.find("chord") is not None and measure.stems:
                measure.stems[-1].heads.append(element)
                measure.stems[-1].lyrics.extend(element.findall("lyric"))
            else:
                staff, voice = (_ordinal(element.findtext(name)) for name in ("staff", "voice"))
                lyrics, grace_lyrics = element.findall("lyric") + grace_lyrics, []
                measure.stems.append(
                    _Stem(round(at_q, 9), length_q, staff, voice, [element], lyrics)
                )
                at_q += length_q
            if not 0 <= at_q <= MAX_BAR_Q:
                raise ValueError(f"a bar of {at_q:g} quarter notes")
        yield measure


def _ordinal(text: str | None) -> int:
    """The last number in a name: voices and verses are called `2`, or `part1verse2`."""
    if text and text.isdecimal():
        return int(text)
    return int((re.findall(r"\d+", text or "") or [1])[-1])


def _read_attributes(attributes: Element, measure: _Measure) -> None:
    if (time := attributes.find("time[beats]")) is not None:
        measure.meter = _meter(time)
    if (key := attributes.find("key[fifths]")) is not None:
        is_minor = key.findtext("mode", "").strip().lower() in ("minor", "aeolian")
        measure.key = key_of_signature(round(number_in(key, "fifths")), is_minor)
    if (by := attributes.find("transpose")) is not None:
        measure.semitones = round(number_in(by, "chromatic") + 12 * number_in(by, "octave-change"))


def _meter(time: Element) -> Meter:
    """3+2/8 is 5/8, and 2/4 + 3/8 is 7/8."""
    counts = [sum(map(int, (beats.text or "").split("+"))) for beats in time.iterfind("beats")]
    units = [int(unit.text or "") for unit in time.iterfind("beat-type")]
    unit = max(units)
    count = sum(n * unit // own for n, own in zip(counts, units, strict=True))
    if not (0 < count < 256 and 0 < unit <= 128 and unit.bit_count() == 1):
        raise ValueError(f"a meter of {count}/{unit}")
    return count, unit


def _bars(measures: list[_Measure]) -> list[WrittenBar]:
    """Of the staff with most words, and in each bar of its first voice that has any."""
    sounding = [[stem for stem in measure.stems if _is_sounded(stem)] for measure in measures]
    stems = [stem for own in sounding for stem in own]
    n_worded = Counter(stem.staff for stem in stems if stem.lyrics)
    staff = max(sorted({stem.staff for stem in stems}), key=n_worded.__getitem__, default=1)
    numbers = sorted({number for s in stems if s.staff == staff for number in _lyrics(s)})
    verses = {number: verse for verse, number in enumerate(numbers, 1)}
    bars = []
    for measure, own in zip(measures, sounding, strict=True):
        own = [stem for stem in own if stem.staff == staff]
        voice = min([s.voice for s in own if s.lyrics] or [s.voice for s in own], default=1)
        notes = [_note(stem, measure.semitones, verses) for stem in own if stem.voice == voice]
        key = measure.key and measure.key.transposed(measure.semitones)
        bars.append(WrittenBar(measure.meter, _length_q(measure), key, notes))
        bars[-1].signs.n_verses = max((verse for n in notes for verse in n.lyrics), default=0)
    return bars


def _length_q(measure: _Measure) -> float:
    """A whole rest alone fills a bar of any meter, whatever length it is given."""
    length_q = max((stem.offset_q + stem.length_q for stem in measure.stems), default=0.0)
    if length_q == 4 and all(
        stem.length_q == 4 and stem.heads[0].find("rest") is not None for stem in measure.stems
    ):
        return bar_length_q(measure.meter)
    return round(length_q, 9)


def _is_sounded(stem: _Stem) -> bool:
    """Cue notes are silent, but some programs write the small notes of a second verse so."""
    is_silent = stem.heads[0].find("cue") is not None and not stem.lyrics
    return stem.length_q > 0 and stem.heads[0].find("pitch") is not None and not is_silent


def _note(stem: _Stem, semitones: int, verses: dict[int, int]) -> WrittenNote:
    """Of several notes on one stem, the highest."""
    heads = [(_pitch(head), head) for head in stem.heads if head.find("pitch") is not None]
    pitch, top = max(heads, key=lambda head: head[0])
    if not 0 <= pitch + semitones < 128:
        raise ValueError(f"a pitch of {pitch + semitones}")
    is_tied_over = any(tie.get("type") == "stop" for tie in top.findall("tie"))
    lyrics = {verses[number]: lyric for number, lyric in _lyrics(stem).items()}
    return WrittenNote(stem.offset_q, stem.length_q, pitch + semitones, is_tied_over, lyrics)


def _pitch(head: Element) -> int:
    pitch = head.find("pitch")
    assert pitch is not None
    natural = midi_pitch(pitch.findtext("step", "").strip(), round(number_in(pitch, "octave", 4)))
    return natural + math.floor(number_in(pitch, "alter") + 0.5)  # a quarter tone goes up


def _lyrics(stem: _Stem) -> dict[int, Lyric]:
    """By the number of their line."""
    lyrics: dict[int, Lyric] = {}
    for place, lyric in enumerate(stem.lyrics, 1):
        typed = "".join(
            " " if part.tag == "elision" else part.text or ""
            for part in lyric
            if part.tag in ("text", "elision")
        )
        text = NOT_SUNG.sub("", typed).strip()
        if re.search(r"\w", text):
            places = [syllabic.text for syllabic in lyric.findall("syllabic")] or ["single"]
            ends_word = places[-1] not in ("begin", "middle") and not text.endswith("-")
            number = _ordinal(lyric.get("number", str(place)))
            lyrics.setdefault(number, (" ".join(text.strip("-").split()), ends_word))
    return lyrics


def _read_marks(measure: _Measure, bar: WrittenBar) -> None:
    """Chords and tempos count only if no earlier part gave the bar any."""
    chords: dict[float, Chord | None] = {}
    tempos: dict[float, float] = {}
    for offset_q, mark in measure.marks:
        if mark.tag == "harmony" and is_symbol(mark):
            chord = chord_of(mark)
            chords.setdefault(offset_q, chord and chord.transposed(measure.semitones))
        elif mark.tag in ("direction", "sound", "barline"):
            read_jumps(mark, bar.signs)
            if per_minute := quarters_per_minute(mark):
                tempos[max(offset_q, 0.0)] = per_minute
            for text in texts_of(mark):
                if len(text) > 1 and NO_CHORD.fullmatch(text):
                    chords.setdefault(offset_q, None)
                elif "coda" not in text.lower():  # which is a sign, and not always the outro
                    bar.label = label_of(text) or bar.label
    bar.chords = bar.chords or sorted(chords.items(), key=lambda item: item[0])
    bar.tempos = bar.tempos or sorted(tempos.items())
