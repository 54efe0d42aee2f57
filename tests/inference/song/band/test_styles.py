import re
from pathlib import Path

import pytest

from notelake.inference.song.band.instruments import INSTRUMENTS
from notelake.inference.song.band.style_files import data_file, load_style
from notelake.inference.song.band.styles import style_names, understand


def instruments(text):
    return {part.instrument for part in understand(text).parts}


@pytest.mark.parametrize("name", style_names())
def test_a_style_file_is_well_formed_and_found_by_its_name(name):
    style = load_style(name)
    assert (understand(name).name, understand(name).ignored) == (name, ())
    for part in style.parts:
        assert data_file("instruments")[part.instrument]["program"] in INSTRUMENTS
        steps = "[R358a.-]{2,4}" if part.plays == "bass" else "[Xxo.-]{2,4}"
        for pattern in part.patterns:
            assert len(pattern) % 4 == 0
            assert all(re.fullmatch(steps, beat) for beat in pattern)


def test_the_manual_lists_every_style_instrument_and_mood():
    manual = (Path(__file__).parents[4] / "docs/band.md").read_text("utf-8")
    assert len(style_names()) >= 8
    for name in [*style_names(), *data_file("instruments"), *data_file("words")["moods"]]:
        assert name in manual


@pytest.mark.parametrize(
    ("text", "description", "ignored"),
    [
        ("", "pop", ()),
        ("Warm piano ballad", "piano ballad, warm", ()),
        ("upbeat rock, no drums", "rock, upbeat, no drums", ()),
        ("soft acoustic guitar with strings", "folk, soft, with acoustic guitar, with strings", ()),
        ("a jazz ballad", "jazz, soft", ()),
        ("R&B, sparser", "soul, sparse", ()),
        ("swung pop", "pop, swung", ()),
        ("jazz with no swing", "jazz, straight", ()),
        ("folk-rock on Mars", "rock", ("folk", "mars")),
        ("not too loud, not rock", "pop", ("not loud", "not rock")),
        ("solo piano", "piano ballad, only piano", ()),
        ("rock with a guitar solo", "rock, with electric guitar", ("solo",)),
        ("温柔的民谣，不要鼓，加弦乐", "folk, soft, with strings, no drums", ()),
        ("欢快摇滚 外星人", "rock, upbeat", ("外星人",)),
    ],
)
def test_what_is_understood(text, description, ignored):
    assert (understand(text).description, understand(text).ignored) == (description, ignored)


def test_instruments_come_and_go():
    assert "drums" in instruments("rock") - instruments("rock, no drums")
    assert instruments("pop without bass or guitar") == {"piano", "strings", "drums"}
    assert instruments("funk, piano only") == {"piano"}
    assert "flute" in instruments("folk, no drums but flute")
    assert all(all(p.patterns) for p in understand("pop with strings").parts if p.plays == "pad")
