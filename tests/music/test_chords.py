from dataclasses import replace
from itertools import pairwise

import mir_eval
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from songs import song_of

from notelake.music.chord_files import (
    chart_text,
    lab_text,
    parse_chart,
    spans_of_bars,
    spans_of_timed,
)
from notelake.music.chords import QUALITIES, Chord, harte, parse_chord, symbol
from notelake.music.keys import Key, parse_key
from notelake.music.song import Section
from notelake.support.errors import NotelakeError

EIGHT_BARS = "C4:32"


def typed(text, song=None):
    song, chart = song or song_of(EIGHT_BARS), parse_chart(text, "chords")
    if chart.timed:
        spans = spans_of_timed(chart.timed, song.timeline, 0)
    else:
        spans = spans_of_bars(
            [bar for block in chart.blocks for bar in block.bars], song.timeline, 0
        )
    return " ".join(f"{span.start_q:g}:{symbol(span.chord)}" for span in spans)


@pytest.mark.parametrize(
    ("spellings", "label"),
    [
        ("C Cmaj CM c C:maj", "C:maj"),
        ("Am Amin Aminor A– A- am Ami A:min", "A:min"),
        ("B♭maj7 BbM7 BbΔ Bb∆ Bbma7 Ｂbmaj7", "Bb:maj7"),
        ("F#m7b5 F♯ø7 F#m7(b5) F#-7-5", "F#:hdim7"),
        ("D/F# D:maj/3", "D:maj/3"),
        ("G7sus G7sus4", "G:sus4(b7)"),
        ("Cadd9 C(add9) C2", "C:maj(9)"),
        ("Cmadd9 Cm(add9)", "C:min(9)"),
        ("Cm(maj7) CmM7", "C:minmaj7"),
        ("E7#9 E7(#9) E7+9", "E:7(#9)"),
        ("N N.C. nc", "N"),
    ],
)
def test_chords_as_musicians_spell_them(spellings, label):
    assert {harte(parse_chord(spelling)) for spelling in spellings.split()} == {label}


@given(
    st.integers(0, 11),
    st.sampled_from(sorted(QUALITIES)),
    st.sets(st.sampled_from(["b9", "9", "#9", "#11", "b13"]), max_size=1),
    st.integers(0, 11),
    st.builds(Key, st.integers(0, 11), st.booleans()),
)
def test_both_spellings_read_back_and_mir_eval_agrees(root, quality, added, bass, key):
    chord = Chord(root, QUALITIES[quality] | added, bass)
    assert parse_chord(harte(chord, key)) == chord == parse_chord(symbol(chord, key))
    their_root, bits, _ = mir_eval.chord.encode(harte(chord, key), reduce_extended_chords=True)
    assert {(their_root + i) % 12 for i in np.flatnonzero(bits)} == chord.pitch_classes


def test_keys():
    names = ("Bb minor", "bbm", "B flat minor", "B♭m", "A#:min")
    assert {str(parse_key(name)) for name in names} == {"Bb minor"}
    with pytest.raises(NotelakeError, match="not a key"):
        parse_key("H dur")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("| C | Am7 F/A |", "0:C 4:Am7 6:F/A"),
        ("C|Am7 F/A", "0:C 4:Am7 6:F/A"),
        ("My song\n\n｜C｜Am7\u00a0F/A｜  # a remark", "0:C 4:Am7 6:F/A"),
        ("| C F G | C . . G7 |", "0:C 2:F 3:G 4:C 7:G7"),
        ("| C | % | ? | G |", "0:C 12:G"),
        ("| C |   | F# |", "0:C 8:F#"),
        ("|: C | G :| F |", "0:C 4:G 8:C 12:G 16:F"),
        ("| C | G | x2", "0:C 4:G 8:C 12:G"),
        ("C - G - Am - F", "0:C 4:G 8:Am 12:F"),
        ("Verse: | C |\n[Chorus]\n| N.C. |", "0:C 4:N.C."),
        ("0 2 C:maj\n\n2.02\t3 A:min7\n", "0:C 4:Am7"),
        ('start;end;chord\n0,0;2,0;"C"\n2,0;3,0;Am7\n;;', "0:C 4:Am7"),
        ("chord,start,duration,sure\nC:MAJ,0,2,yes\nA:MIN7,2,1,no", "0:C 4:Am7"),
        ("0.0,C\n2.0,Am7 # or Am\n3.0,N", "0:C 4:Am7"),
        ("A Day in May\nCapo 2\n\nC – G", "0:C 4:G"),
        ("0:00,0:02,C\n0:02,0:03,Am7", "0:C 4:Am7"),
    ],
)
def test_charts(text, expected):
    assert typed(text) == expected


def test_two_chords_in_a_waltz_bar_fall_on_beats():
    assert typed("| C G | F |", song_of("C4:6", meter=(3, 4))) == "0:C 2:G 3:F"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("| C |\n| Hm |", 'line 2: "Hm" is not a chord'),
        ("0 2 C\n1 3 G", "lines 1 and 2 overlap"),
        ("0 2 C\n2 G", "line 2: expected"),
        ("0.0 C\n2.0 G", "line 2: the last chord never ends"),
        ("C Hm\nF G", 'line 1: "Hm" is not a chord'),
        ("2 1 C", "ends before it starts"),
        ("# nothing", "holds no chords"),
    ],
)
def test_bad_charts_are_named(text, message):
    with pytest.raises(NotelakeError, match=message):
        typed(text)


@given(
    st.sampled_from([(4, 4), (3, 4), (6, 8), (2, 2), (5, 4), (7, 8), (12, 8)]),
    st.sets(st.integers(1, 40), max_size=8),
)
def test_written_chords_read_back_in_their_places(meter, sixteenths):
    song = song_of(EIGHT_BARS, meter=meter)
    edges_s = [0, *(n / 8 for n in sorted(sixteenths)), song.timeline.end_s]
    timed = [(a, b, Chord(i % 12)) for i, (a, b) in enumerate(pairwise(edges_s))]
    sections = (Section("verse", 0, song.timeline.n_bars),)
    song = replace(song, chords=spans_of_timed(timed, song.timeline, 0), sections=sections)
    assert len(song.chords) == len(timed)
    assert typed(chart_text(song), song) == typed(lab_text(song), song)
