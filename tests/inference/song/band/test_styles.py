import re
from pathlib import Path

import pytest

from notelake.inference.render_stems import render_stems
from notelake.inference.song.band.instruments import INSTRUMENTS
from notelake.inference.song.band.style_files import data_file, load_style, parse_style
from notelake.inference.song.band.styles import style_names, understand
from notelake.support.errors import NotelakeError

MANUAL = (Path(__file__).parents[4] / "docs/band.md").read_text("utf-8")
OWN = MANUAL.split("```toml")[1].split("```")[0]


def instruments(text):
    return {part.instrument for part in understand(text).parts}


@pytest.mark.parametrize("name", style_names())
def test_a_style_is_found_by_its_name_and_its_instruments_are_built_in(name):
    assert (understand(name).name, understand(name).ignored) == (name, ())
    for part in load_style(name).parts:
        assert data_file("instruments")[part.instrument]["program"] in INSTRUMENTS


def test_the_manuals_style_reads_the_same_from_a_word_processor():
    retyped = re.sub('"(.*?)"', r"“\1”", OWN).replace("upright bass", "Upright_Bass")
    own = parse_style(
        retyped.replace("...", "…").replace(" = ", "\xa0= ").replace("\n", "\r"), "a.toml"
    )
    assert own == parse_style(OWN, "a.toml") and own.parts[0].top == 45
    assert understand("with flute", own).description == "a.toml, with flute"
    assert understand("rock", own).name == "rock"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"upright bass"', '"tuba"', 'part 1: instrument is "tuba". It must be one of: piano'),
        ("touch =", "tuch =", 'a key is "tuch"'),
        ('"A2"', '"A9"', "top is .A9"),
        ("0.9", "nan", "touch is"),
        ("R- -- 5- --", "R- -- 5-", "quiet: the pattern has 3 beats"),
        ("X. .o X. ..", "X. .o K. ..", r'drums.medium., kick: a beat is "K."'),
        ("[[parts]]", "[parts]", r"each under \[\[parts"),
        ('"arpeggio"', "arpeggio", "cannot be read as TOML.*line"),
    ],
)
def test_a_mistake_in_a_style_file_is_named(old, new, message):
    with pytest.raises(NotelakeError, match=message):
        parse_style(OWN.replace(old, new), "mine.toml")


def test_the_manual_lists_every_style_instrument_and_mood():
    assert len(style_names()) >= 8
    for name in [*style_names(), *data_file("instruments"), *data_file("words")["moods"]]:
        assert name in MANUAL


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


def test_render_refuses_a_misspelt_style(lake):
    with pytest.raises(NotelakeError, match="rokc"):
        render_stems(lake, styles="soft rokc")


def test_instruments_come_and_go():
    assert "drums" in instruments("rock") - instruments("rock, no drums")
    assert instruments("pop without bass or guitar") == {"piano", "strings", "drums"}
    assert instruments("funk, piano only") == {"piano"}
    assert "flute" in instruments("folk, no drums but flute")
    assert all(all(p.patterns) for p in understand("pop with strings").parts if p.plays == "pad")
