"""MusicXML, through music21, into its written bars."""

import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from music21 import bar, expressions, harmony, key, meter, note, repeat, spanner, stream, tempo
from music21.musicxml.xmlToM21 import MusicXMLImporter

from ..support.errors import NotelakeError
from .chords import NO_CHORD, Chord
from .keys import Key, key_of_signature
from .repeats import Signs
from .section_labels import label_of
from .timeline import Meter

MAX_XML_BYTES = 32 << 20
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


def written_bars(data: bytes, part: str | None) -> tuple[list[WrittenBar], str]:
    """The bars of the sung part, and the title. An error gives the reason alone."""
    score = _parse(data)
    sung = _sung_part(list(score.parts), part)
    bars = _bars(sung)
    # Chords, tempos and words may stand over any staff.
    for staff in (sung, *(other for other in score.parts if other is not sung)):
        for written, measure in zip(bars, staff.getElementsByClass(stream.Measure), strict=False):
            _read_marks(measure, written)
    _read_order(sung, bars)
    return bars, (score.metadata and score.metadata.bestTitle) or ""


def _parse(data: bytes) -> stream.Score:
    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                names = [n for n in archive.namelist() if re.search(r"\.(music)?xml$", n, re.I)]
                names = [n for n in names if not n.startswith(("META-INF", "__MACOSX"))]
                with archive.open(
                    min(names, key=lambda n: n.count("/"), default="a score")
                ) as file:
                    data = file.read(MAX_XML_BYTES + 1)
        if len(data) > MAX_XML_BYTES:
            raise NotelakeError(f"over the limit of {MAX_XML_BYTES >> 20} MiB")
        root = ElementTree.fromstring(data.lstrip())
    except (
        zipfile.BadZipFile,
        zlib.error,
        KeyError,
        ValueError,
        SyntaxError,
        RuntimeError,
    ) as error:
        raise NotelakeError(f"damaged MusicXML ({error})") from error
    if root.tag != "score-partwise":
        raise NotelakeError("not a partwise MusicXML score")
    score = stream.Score()
    try:
        with warnings.catch_warnings(action="ignore"):
            MusicXMLImporter().xmlRootToScore(root, score)
    except Exception as error:  # music21 lets errors of every kind through
        raise NotelakeError(f"MusicXML that music21 cannot read ({error})") from error
    return score


def _pitched(holder: stream.Stream) -> list[Any]:
    notes = holder.recurse().notes
    return [
        n for n in notes if n.pitches and n.quarterLength and not isinstance(n, harmony.Harmony)
    ]


def _sung_part(parts: list[stream.Part], wanted: str | None) -> stream.Part:
    names = [f"{n} ({part.partName or 'unnamed'})" for n, part in enumerate(parts, 1)]
    if wanted is not None:
        asked = wanted.strip().lower()
        parts = [p for n, p in enumerate(parts, 1) if asked in (str(n), (p.partName or "").lower())]
        if not parts:
            raise NotelakeError(f'no part "{wanted}" among {", ".join(names)}')
    if not (parts := [part for part in parts if _pitched(part)]):
        raise NotelakeError("no notes")
    return max(parts, key=lambda part: sum(bool(n.lyrics) for n in _pitched(part)))


def _bars(part: stream.Part) -> list[WrittenBar]:
    instrument = part.getInstrument(returnDefault=False)
    is_transposing = part.atSoundingPitch is False and instrument and instrument.transposition
    shift = int(instrument.transposition.semitones) if is_transposing else 0  # type: ignore[union-attr]
    counts = Counter(lyric.number for n in _pitched(part) for lyric in n.lyrics if lyric.text)
    verses = {number: verse for verse, number in enumerate(sorted(counts), 1)}
    bars, written_meter, signature = [], (4, 4), None
    for measure in part.getElementsByClass(stream.Measure):
        for found in measure.getElementsByClass(meter.TimeSignature):
            written_meter = (found.numerator, found.denominator)
        for found in measure.getElementsByClass(key.KeySignature):
            is_minor = getattr(found, "mode", "") == "minor"
            signature = key_of_signature(found.sharps or 0, is_minor).transposed(shift)
        voices = [_pitched(voice) for voice in measure.voices] or [_pitched(measure)]
        voice = max(voices, key=lambda notes: (any(n.lyrics for n in notes), bool(notes)))
        notes = [_note(n, shift, verses) for n in voice]
        timed = (n for n in measure.recurse().notesAndRests if not isinstance(n, harmony.Harmony))
        length_q = max((float(n.offset + n.quarterLength) for n in timed), default=0.0)
        bars.append(WrittenBar(written_meter, length_q, signature, notes))
        bars[-1].signs.n_verses = max((verse for n in notes for verse in n.lyrics), default=0)
    return bars


def _note(written: Any, shift: int, verses: dict[int, int]) -> WrittenNote:
    """Of several notes on one stem, the highest."""
    top = written if isinstance(written, note.Note) else max(written, key=lambda n: n.pitch.midi)
    lyrics = {}
    for lyric in written.lyrics:
        # Writers type the verse's number, and hyphens, into the syllable.
        text = re.sub(r"^\s*\d(?:[.)]\s*|\s+(?=\D))|_", "", lyric.text or "").strip()
        syllabic = (lyric.components or [lyric])[-1].syllabic
        if re.search(r"\w", text):
            ends_word = syllabic not in ("begin", "middle") and not text.endswith("-")
            lyrics[verses[lyric.number]] = (" ".join(text.strip("-").split()), ends_word)
    is_tied_over = bool(top.tie) and top.tie.type in ("stop", "continue")
    offset_q, length_q = float(written.offset), float(written.quarterLength)
    return WrittenNote(offset_q, length_q, top.pitch.midi + shift, is_tied_over, lyrics)


def _read_marks(measure: stream.Measure, written: WrittenBar) -> None:
    chords, tempos, signs = {}, {}, written.signs
    for mark in measure.recurse().getElementsNotOfClass((note.Note, note.Rest)):
        offset_q = float(mark.offset)
        if isinstance(mark, harmony.ChordSymbol):
            chords.setdefault(offset_q, _chord(mark))
        elif isinstance(mark, tempo.MetronomeMark) and (per_minute := mark.getQuarterBPM()):
            tempos[offset_q] = float(per_minute)
        elif isinstance(mark, repeat.Segno):
            signs.has_segno = True
        elif isinstance(mark, repeat.RepeatExpression):
            _read_words(mark.getText() or "", written)
        elif isinstance(mark, expressions.TextExpression | expressions.RehearsalMark):
            if NO_CHORD.fullmatch(text := str(mark.content or "").strip()) and len(text) > 1:
                chords.setdefault(offset_q, None)
            _read_words(text, written)
    written.chords = written.chords or sorted(chords.items(), key=lambda item: item[0])
    written.tempos = written.tempos or sorted(tempos.items())


def _read_words(text: str, written: WrittenBar) -> None:
    plain, signs = re.sub(r"[\W_]", "", text.lower()), written.signs
    if jump := re.fullmatch(r"(dc|dacapo|ds|dalsegno)(al(fine|coda))?", plain):
        signs.jumps_to = "capo" if jump[1] in ("dc", "dacapo") else "segno"
    elif plain in ("coda", "tocoda", "alcoda"):
        signs.opens_coda = signs.leaves_for_coda = True  # the same sign stands at both places
    else:
        signs.is_fine |= plain == "fine"
        written.label = label_of(text) or written.label


def _read_order(part: stream.Part, bars: list[WrittenBar]) -> None:
    measures = list(part.getElementsByClass(stream.Measure))
    for measure, written in zip(measures, bars, strict=True):
        left, right = measure.leftBarline, measure.rightBarline
        written.signs.opens_repeat = isinstance(left, bar.Repeat) and left.direction == "start"
        if isinstance(right, bar.Repeat) and right.direction == "end":
            written.signs.n_plays = max(2, right.times or 2)
    places = {id(measure): i for i, measure in enumerate(measures)}
    for bracket in (s for s in part.spannerBundle if isinstance(s, spanner.RepeatBracket)):
        spanned = [places[id(m)] for m in bracket.getSpannedElements() if id(m) in places]
        for written in bars[min(spanned, default=0) : max(spanned, default=-1) + 1]:
            written.signs.endings = tuple(n or 1 for n in bracket.numberRange)
    # A bracket is often drawn over an ending's first bar alone.
    ending, since = (), 0
    for i, signs in enumerate(written.signs for written in bars):
        if signs.endings or signs.opens_repeat:
            ending, since = signs.endings, i
        if signs.n_plays:
            for written in bars[since : i + 1] if 1 in ending else ():
                written.signs.endings = ending
            ending = ()


def _chord(symbol: Any) -> Chord | None:
    if isinstance(symbol, harmony.NoChord) or not symbol.pitches:
        return None
    kind = harmony.CHORD_ALIASES.get(symbol.chordKind) or str(symbol.chordKind)
    # music21 spells a flat as a minus, and knows no kind "other".
    types = {str(name): spelling for name, spelling in harmony.CHORD_TYPES.items()}
    spelled = str(types.get(kind, ["1,3,5"])[0]).replace("-", "b").split(",")
    degrees = {int(degree.lstrip("b#")): degree for degree in spelled[1:]}
    for change in symbol.chordStepModifications:
        if change.modType == "subtract":
            degrees.pop(change.degree, None)
        elif 1 < change.degree <= 13:
            step = change.interval.semitones if change.interval else 0
            step = -1 if change.degree == 7 and change.modType == "add" and step <= 0 else step
            degrees[change.degree] = f"{'#' * step}{'b' * -step}{change.degree}"
    root = symbol.root().pitchClass
    return Chord(root, frozenset(degrees.values()), (symbol.bass().pitchClass - root) % 12)
