import math

import pytest

from notelake.music.label_files import PARSERS
from notelake.support.errors import NotelakeError


@pytest.mark.parametrize(
    "text",
    [
        "0.5\t4\n1.0\t1\n1.5\t2\n",
        "time,beat\r\n0.5,4\r\n1.0,1\r\n\r\n1.5,2",
        "My beats\n0,5;4\n1,0;1\n1,5;2\n;",
        "Beat;Time (ms);Note to self\n4;500;x\n1;1000;\n2;1500;y",
        "```csv\n,0.5,4\n,1.0,1\n,1.5,2\n```",
        "0.5 0.5 b\n1 1 db\n1.5 1.5 b",
        "0.5\t0.5\t4\n1.0\t1.0\t1\n1.5\t1.5\t2",
        '"0:01.5", "0"\n"0:00.5", "0"\n"0:01", "1"',
    ],
)
def test_beats(text):
    assert [(beat.start_s, beat.value) for beat in PARSERS["beats"](text)] == [
        (0.5, 0),
        (1, 1),
        (1.5, 0),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "0\t8\tIntro\n8\t20.5\tPre-Chorus 1\tsoft, with strings",
        '0,8,intro\n8,20.5,prechorus,"soft, with strings"',
        'label,onset,duration,caption\nintro,0,8,\npre-chorus,8,12.5,"soft, with strings"',
        "0.0 intro\n8.0 pre chorus soft, with strings\n20.5 end",
    ],
)
def test_sections(text):
    assert [label[:3] for label in PARSERS["sections"](text)] == [
        (0, 8, "intro"),
        (8, 20.5, "pre-chorus\tsoft, with strings"),
    ]


def test_keys_and_pitch():
    assert PARSERS["keys"]("F# minor\n")[0][:3] == (0, math.inf, "F# minor")
    assert PARSERS["keys"]("My song\nKey: Am")[0].text == "A minor"
    assert [key.text for key in PARSERS["keys"]("0 9 Gb:maj\n9 12 A:min")] == [
        "F# major",
        "A minor",
    ]
    assert [f.value for f in PARSERS["vocal_pitch"]("0,-1\n0.01,nan\n2e-2,220.5")] == [0, 0, 220.5]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("sections", "0 8 intro\n8 16 noodling", 'Line 2: "noodling" is not a section'),
        ("beats", "0.5\nsoon\n", "Line 2"),
        ("beats", "-0.5", "Line 1"),
        ("beats", "", "No line"),
        ("beats", ",4\n1.0,1", "Line 1: it has no time"),
        ("beats", "time,beat\n#VALUE!,4\n1.0,1", 'Line 2: its start is "#VALUE!"'),
        ("vocal_notes", "0.66,143.7,0.29", "not a start, an end and a MIDI pitch"),
        ("chords", "| C | G |", "not a start, an end and a chord"),
    ],
)
def test_refusals(kind, text, message):
    with pytest.raises(NotelakeError, match=message):
        PARSERS[kind](text)
