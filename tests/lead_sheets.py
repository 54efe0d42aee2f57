"""Small songs and MusicXML lead sheets, written as text."""

import io
import re
import zipfile

import numpy as np

from notelake.examples.tunes import Tune
from notelake.music.chords import parse_chord
from notelake.music.song import ChordSpan, Melody, Song
from notelake.music.timeline import Timeline


def melody_song(melody, meter=(4, 4), before=0, after=0, semitones=0):
    """`melody` is as in examples/tunes.py, in quarters, with empty bars `before` and `after` it."""
    bar_q = 4 * meter[0] / meter[1]
    start, length, pitch = np.array(Tune("", "", 0, 0, melody, "").notes()).T
    start += before * bar_q
    n_bars = before + melody.count("|") + 1 + after
    notes = Melody(start, start + length, pitch.astype(int) + semitones)
    return Song(Timeline((meter,) * n_bars), notes)


def bar_chords(symbols, first_bar=0, bar_q=4):
    return tuple(
        ChordSpan(bar * bar_q, (bar + 1) * bar_q, parse_chord(name))
        for bar, name in enumerate(symbols.split(), first_bar)
    )


def musicxml(melody, chords="", words="", beats=4, per_minute=120, title="A Tune"):
    """One chord a bar; `-` is none."""
    bars, symbols, syllables = [], iter(chords.split()), iter(words.split())
    for number, bar in enumerate(melody.split("|")):
        body = (
            f"<attributes><divisions>4</divisions><time><beats>{beats}</beats><beat-type>4"
            f"</beat-type></time></attributes><direction><direction-type><metronome><beat-unit>quarter"
            f"</beat-unit><per-minute>{per_minute}</per-minute></metronome></direction-type></direction>"
        ) * (number == 0)
        if (name := next(symbols, "-")) != "-":
            kind = {"": "major", "m": "minor", "7": "dominant"}[name[1:].lstrip("b#")]
            alter = name.count("#") - name.count("b")
            body += (
                f"<harmony><root><root-step>{name[0]}</root-step><root-alter>{alter}</root-alter>"
                f"</root><kind>{kind}</kind></harmony>"
            )
        for step, sign, octave, length in re.findall(r"([A-Gr])([#b]?)(\d?):?([\d.]*)", bar):
            alter = sign.count("#") - sign.count("b")
            pitch = (
                f"<pitch><step>{step}</step><alter>{alter}</alter><octave>{octave}</octave></pitch>"
            )
            word = "" if step == "r" else next(syllables, "")
            lyric = f"<lyric><syllabic>single</syllabic><text>{word}</text></lyric>" * bool(word)
            duration = f"<duration>{round(4 * float(length or 1))}</duration>"
            body += f"<note>{'<rest/>' if step == 'r' else pitch}{duration}{lyric}</note>"
        bars.append(f'<measure number="{number}">{body}</measure>')
    return (
        f'<?xml version="1.0"?><score-partwise><work><work-title>{title}</work-title></work>'
        '<identification><creator type="composer">Traditional</creator></identification><part-list>'
        f'<score-part id="P1"><part-name/></score-part></part-list><part id="P1">{"".join(bars)}'
        "</part></score-partwise>"
    )


def mxl(xml):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("META-INF/container.xml", "<container/>")
        archive.writestr("score.xml", xml)
    return buffer.getvalue()
