"""The MusicXML reader against the format's reference, and against music21."""

import io
import re
import zipfile

import pytest
from sampling import stride
from songs import musicxml, placing

from notelake.music.chords import symbol
from notelake.music.musicxml_bars import written_bars
from notelake.music.musicxml_reader import read_musicxml
from notelake.support.errors import NotelakeError

BACK = "<backup><duration>16</duration></backup>"


def sheet(*bars):
    """Elements may hold spaces here."""
    return musicxml(*(re.sub(r"<[^>]*>", lambda tag: tag[0].replace(" ", "§"), b) for b in bars))


def note(step, inside="", before=""):
    pitch = f"<pitch><step>{step}</step><octave>4</octave></pitch>"
    return f"<note>{before}{pitch}<duration>16</duration>{inside}</note>"


def lyric(text, number="1"):
    return f'<lyric number="{number}"><text>{text}</text></lyric>'


def harmony(kind, rest=""):
    return f"<harmony><root><root-step>C</root-step></root><kind>{kind}</kind>{rest}</harmony>"


def degree(number, step, change):
    parts = zip(("value", "alter", "type"), (number, step, change), strict=True)
    return f"<degree>{''.join(f'<degree-{n}>{v}</degree-{n}>' for n, v in parts)}</degree>"


def metronome(unit, per_minute, sound=""):
    mark = f"<metronome>{unit}<per-minute>{per_minute}</per-minute></metronome>"
    return f"<direction><direction-type>{mark}</direction-type>{sound}</direction>"


def pitches(*bars):
    return read_musicxml(sheet(*bars)).melody.pitch.tolist()


def test_a_piano_part_gives_its_upper_staff_unless_another_has_the_words():
    upper = "<attributes><staves>2</staves></attributes>" + note("G", "<staff>1</staff>") + BACK
    lower = "<voice>5</voice><staff>2</staff>"
    assert pitches(upper + note("C", lower), note("D", lower)) == [67]
    assert pitches(upper + note("C", lower + lyric("la"))) == [60]


def test_chords_give_their_top_note_and_grace_and_cue_notes_are_silent():
    grace = note("A", lyric("la"), "<grace/>").replace("<duration>16</duration>", "")
    bars = (grace + note("C") + note("E", before="<chord/>"), note("F", before="<cue/>"), "G4/4/li")
    song = read_musicxml(sheet(*bars))
    assert (song.melody.pitch.tolist(), song.melody.start_q.tolist()) == ([64, 67], [0, 8])
    assert placing(song) == "la li"


def test_a_transposing_part_sounds_with_its_chords_and_key():
    transpose = "<transpose><chromatic>-2</chromatic><octave-change>-1</octave-change></transpose>"
    attributes = f"<attributes><key><fifths>0</fifths></key>{transpose}</attributes>"
    song = read_musicxml(sheet(attributes + harmony("major") + note("C")))
    assert (song.melody.pitch[0], song.chords[0].chord.root, song.keys[0][1].tonic) == (46, 10, 10)


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        (harmony("suspended-fourth"), "Csus4"),
        (harmony("suspended-fourth", degree(7, 0, "add")), "C7sus4"),
        (harmony("major", degree(7, 1, "add")), "Cmaj7"),
        (harmony("minor-seventh", degree(5, -1, "alter")), "Cm7b5"),
        (harmony("diminished", degree(5, 1, "alter")), "Cm"),
        (harmony("other", degree(3, -1, "add") + degree(5, 0, "add")), "Cm"),
        (harmony("major", "<inversion>1</inversion>"), "C/E"),
        (harmony("min7"), "Cm7"),
    ],
    ids=lambda value: value[-6:],
)
def test_chord_symbols(xml, expected):
    assert symbol(read_musicxml(sheet(xml + note("C"))).chords[0].chord) == expected


@pytest.mark.parametrize(
    ("xml", "per_minute"),
    [
        ('<sound tempo="72"/>', 72),
        ('<sound tempo="0"/>', 120),
        (metronome("<beat-unit>quarter</beat-unit><beat-unit-dot/>", "c.60"), 90),
        (metronome("<beat-unit>half</beat-unit>", "40-50", '<sound tempo="88"/>'), 88),
    ],
    ids=range(4),
)
def test_tempos(xml, per_minute):
    assert read_musicxml(sheet(xml + note("C"))).timeline.tempos == ((0, per_minute),)


def test_jumps_that_are_given_as_sounds_alone():
    sounds = ("", 'segno="s"', 'tocoda="c"', 'dalsegno="s"', 'coda="c"')
    bars = [f"<sound {sound}/> C4/4/x{n}" for n, sound in enumerate(sounds)]
    assert placing(read_musicxml(sheet(*bars))).replace("x", "") == "0 1 2 3 1 2 4"


def test_composite_meters_and_named_verses():
    time = "<attributes><time><beats>3+3+2</beats><beat-type>8</beat-type></time></attributes>"
    repeat = '<barline><repeat direction="backward"/></barline>'
    verses = lyric("two", "part1verse2") + lyric("one", "part1verse1")
    song = read_musicxml(sheet(time + note("C", verses) + repeat))
    assert (song.timeline.meters[0], placing(song)) == ((8, 8), "one two")


def test_timewise_scores_other_encodings_and_the_containers_choice():
    plain = sheet("C4/4/さ").decode()
    plain = plain[plain.index("<score") :]
    timewise = re.sub(r"(<part id[^>]*>)(<measure[^>]*>)", r"\2\1", plain)
    timewise = timewise.replace("</measure></part>", "</part></measure>").replace("partw", "timew")
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("META-INF/container.xml", '<rootfile full-path="scores/b.xml"/>')
        file.writestr("a.xml", sheet("C4/4/no"))
        file.writestr("scores/b.xml", plain)
    shift_jis = f'<?xml version="1.0" encoding="Shift_JIS"?>{plain}'.encode("shift_jis")
    for data in (timewise.encode(), shift_jis, archive.getvalue()):
        assert placing(read_musicxml(data)) == "さ"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("step>C", "step>H"), ("octave>4", "octave>40"), (">16<", ">nan<"), ("type>4", "type>0")],
)
def test_impossible_values_are_refused(right, wrong):
    with pytest.raises(NotelakeError, match="impossible notes, meters or tempos"):
        read_musicxml(sheet("C4/4").replace(right.encode(), wrong.encode()))


def test_agrees_with_music21(corpora):
    from music21 import converter
    from music21.note import Note
    from music21.stream import Measure

    paths = sorted(corpora.glob("openewld/**/*.mxl"))[:: 30 * stride(4)]
    for path in [*paths, *sorted(corpora.glob("pjs/musicxml/*"))[::50]]:
        part = converter.parse(path, forceSource=True).parts[0].toSoundingPitch()
        theirs = [
            [(float(n.offset), n.pitch.midi) for n in measure[Note] if n.quarterLength]
            for measure in part[Measure]
        ]
        ours = [
            [n.offset_q, n.pitch]
            for bar in written_bars(path.read_bytes(), None)
            for n in bar.notes
        ]
        assert [x for n in ours for x in n] == pytest.approx(
            [x for bar in theirs for n in bar for x in n]
        ), path
