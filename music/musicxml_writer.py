"""A song as a MusicXML lead sheet: melody, words, chord symbols and sections."""

import re
from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from .chords import QUALITIES, Chord, semitones_of
from .keys import Key, spell
from .musicxml_chords import KINDS
from .notation import DIVISIONS, Symbol, Written, on_grid, symbols_in
from .song import Song, Syllable

TYPES = {96: "whole", 48: "half", 24: "quarter", 12: "eighth", 6: "16th", 3: "32nd"}
HEADER = (
    '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE score-partwise PUBLIC '
    '"-//Recordare//DTD MusicXML 4.0 Partwise//EN" "http://www.musicxml.org/dtds/partwise.dtd">\n'
)


def musicxml_bytes(song: Song) -> bytes:
    score = Element("score-partwise", version="4.0")
    _add(SubElement(score, "work"), "work-title", song.title)
    _add(SubElement(SubElement(score, "part-list"), "score-part", id="P1"), "part-name", "Voice")
    part, written = SubElement(score, "part", id="P1"), on_grid(song)
    lyrics = _lyrics(song.syllables)
    marks = {_at(q): bpm for q, bpm in song.timeline.tempos}
    chords = {_at(span.start_q): span.chord for span in song.chords}
    for bar, (start_q, end_q) in enumerate(pairwise(song.timeline.bar_starts_q.tolist())):
        measure, key = SubElement(part, "measure", number=str(bar + 1)), song.key_at(start_q)
        _open_bar(measure, song, bar)
        for symbol in symbols_in(written, _at(start_q), _at(end_q)):
            for at in range(symbol.start, symbol.start + symbol.length):
                if at in marks:
                    _tempo(measure, marks[at], at - symbol.start)
                if at in chords:
                    _harmony(measure, chords[at], key, at - symbol.start)
            _note(measure, song, written, symbol, lyrics)
    indent(score, " ")
    return (HEADER + tostring(score, "unicode") + "\n").encode()


def _at(position_q: float) -> int:
    return round(position_q * DIVISIONS)


def _add(parent: Element, tag: str, content: object, **attributes: str) -> None:
    SubElement(parent, tag, attributes).text = re.sub(r"[\x00-\x1f]", " ", str(content))


def _lyrics(syllables: tuple[Syllable, ...]) -> dict[int, tuple[Syllable, str]]:
    """By first note, with the syllable's place in its word."""
    starts_word = [True, *(syllable.ends_word for syllable in syllables)]
    places = {
        (True, True): "single",
        (True, False): "begin",
        (False, False): "middle",
        (False, True): "end",
    }
    return {
        s.first_note: (s, places[starts, s.ends_word])
        for s, starts in zip(syllables, starts_word, strict=False)
    }


def _open_bar(measure: Element, song: Song, bar: int) -> None:
    meters, starts_q = song.timeline.meters, song.timeline.bar_starts_q
    key, attributes = song.key_at(starts_q[bar]), Element("attributes")
    if bar == 0:
        _add(attributes, "divisions", DIVISIONS)
    if bar == 0 or key != song.key_at(starts_q[bar - 1]):
        _add(signature := SubElement(attributes, "key"), "fifths", key.sharps)
        _add(signature, "mode", "minor" if key.is_minor else "major")
    if bar == 0 or meters[bar] != meters[bar - 1]:
        _add(time := SubElement(attributes, "time"), "beats", meters[bar][0])
        _add(time, "beat-type", meters[bar][1])
    if bar == 0:
        _add(clef := SubElement(attributes, "clef"), "sign", "G")
        _add(clef, "line", 2)
        if np.median(song.melody.pitch) < 60:
            _add(clef, "clef-octave-change", -1)
    measure.extend([attributes] if len(attributes) else [])
    for section in song.sections:
        if section.first_bar == bar:
            direction = SubElement(measure, "direction", placement="above")
            _add(SubElement(direction, "direction-type"), "rehearsal", section.label.capitalize())


def _tempo(measure: Element, per_minute: float, offset: int) -> None:
    direction = SubElement(measure, "direction", placement="above")
    mark = SubElement(SubElement(direction, "direction-type"), "metronome")
    _add(mark, "beat-unit", "quarter")
    _add(mark, "per-minute", f"{round(per_minute, 2):g}")
    if offset:
        _add(direction, "offset", offset, sound="yes")
    SubElement(direction, "sound", tempo=f"{round(per_minute, 2):g}")


def _spelled(parent: Element, prefix: str, pitch: int, key: Key) -> int:
    """Gives the alteration."""
    name = spell(pitch, key)
    _add(parent, f"{prefix}step", name[0])
    if alteration := name.count("#") - name.count("b"):
        _add(parent, f"{prefix}alter", alteration)
    return alteration


def _harmony(measure: Element, chord: Chord | None, key: Key, offset: int) -> None:
    harmony = SubElement(measure, "harmony")
    if chord is None:
        _add(SubElement(harmony, "root"), "root-step", "C", text="")
        _add(harmony, "kind", "none", text="N.C.")
    else:
        _spelled(SubElement(harmony, "root"), "root-", chord.root, key)
        _add(harmony, "kind", KINDS[chord.quality])
        if chord.bass:
            _spelled(SubElement(harmony, "bass"), "bass-", chord.root + chord.bass, key)
        plain = QUALITIES[chord.quality.partition("(")[0]]
        changes = [("subtract", d) for d in sorted(plain - chord.degrees)]
        for change, degree in changes + [("add", d) for d in sorted(chord.degrees - plain)]:
            number = degree.lstrip("b#")
            _add(element := SubElement(harmony, "degree"), "degree-value", number)
            # An added degree is altered from that of a dominant chord.
            alteration = semitones_of(degree) - semitones_of(number) + (number == "7")
            _add(element, "degree-alter", alteration * (change == "add"))
            _add(element, "degree-type", change)
    if offset:
        _add(harmony, "offset", offset)


def _value(note: Element, length: int) -> None:
    is_dotted, is_triplet = length % 9 == 0, length % 3 != 0
    plain_length = length * 3 // 2 if is_triplet else length * 2 // 3 if is_dotted else length
    if plain_length in TYPES:
        _add(note, "type", TYPES[plain_length])
        if is_dotted:
            SubElement(note, "dot")
        if is_triplet:
            _add(ratio := SubElement(note, "time-modification"), "actual-notes", 3)
            _add(ratio, "normal-notes", 2)


def _note(
    measure: Element,
    song: Song,
    written: Written,
    symbol: Symbol,
    lyrics: dict[int, tuple[Syllable, str]],
) -> None:
    (start, length, i), note, ties = symbol, SubElement(measure, "note"), []
    if i is None:
        SubElement(note, "rest")
    else:
        pitch, element = int(song.melody.pitch[i]), SubElement(note, "pitch")
        alteration = _spelled(element, "", pitch, song.key_at(start / DIVISIONS))
        _add(element, "octave", (pitch - alteration) // 12 - 1)
        ties += ["stop"] * (start > written.starts[i])
        ties += ["start"] * (start + length < written.ends[i])
    _add(note, "duration", length)
    note.extend(Element("tie", type=tie) for tie in ties)
    _value(note, length)
    if i is None:
        return

    notations = [Element("tied", type=tie) for tie in ties]
    first = next((n for n in range(i, -1, -1) if n in lyrics), None)
    if first is not None and (n_notes := lyrics[first][0].n_notes) > 1:  # a slur shows the melisma
        if i == first and "stop" not in ties:
            notations.append(Element("slur", type="start"))
        if i == first + n_notes - 1 and "start" not in ties:
            notations.append(Element("slur", type="stop"))
    if notations:
        SubElement(note, "notations").extend(notations)
    if i in lyrics and "stop" not in ties:
        syllable, place = lyrics[i]
        _add(lyric := SubElement(note, "lyric", number="1"), "syllabic", place)
        _add(lyric, "text", syllable.text)
        lyric.extend([Element("extend")] * (syllable.n_notes > 1 and syllable.ends_word))
