"""Styles and instruments as the files under data/ give them. docs/band.md has the format."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ....music.keys import pitch_class

DATA = Path(__file__).parent / "data"
LEVELS = ("quiet", "medium", "full")
DRUMS = {  # General MIDI's keys
    "kick": 36,
    "rim": 37,
    "snare": 38,
    "clap": 39,
    "hi-hat": 42,
    "floor-tom": 43,
    "pedal-hat": 44,
    "low-tom": 45,
    "open-hat": 46,
    "high-tom": 48,
    "crash": 49,
    "ride": 51,
    "tambourine": 54,
    "shaker": 70,
}

Pattern = tuple[str, ...]  # the steps of each beat, four beats to a bar; none for silence


@dataclass(frozen=True)
class Part:
    instrument: str
    plays: str  # drums, bass, chords, strum, power chords, arpeggio, pad or lead
    top: int  # its highest pitch; for a drum, its key
    patterns: tuple[Pattern, ...]  # one for each of LEVELS
    touch: float = 1.0  # a factor on velocities
    is_doubled: bool = False  # played twice, for left and right


@dataclass(frozen=True)
class Style:
    name: str
    parts: tuple[Part, ...]
    kit: int = 0  # the drums' program
    swing: bool | None = None  # None follows the melody
    ending: str = "hit"  # or "arpeggio"
    energy: float = 0.0  # added to the level that the form asks for
    description: str = ""  # what was understood of the text
    ignored: tuple[str, ...] = ()  # the words that were not


@cache
def data_file(name: str) -> dict[str, Any]:
    return tomllib.loads((DATA / f"{name}.toml").read_text("utf-8"))


def style_names() -> list[str]:
    return sorted(path.stem.replace("-", " ") for path in (DATA / "styles").glob("*.toml"))


def style_file(name: str) -> dict[str, Any]:
    return data_file(f"styles/{name.replace(' ', '-')}")


def load_style(name: str) -> Style:
    file = style_file(name)
    drums = file.get("drums", {})
    grooves = _by_level(drums, {})
    parts = [part_of(table) for table in file["parts"]] + [
        Part("drums", "drums", DRUMS[drum], tuple(_pattern(g.get(drum, "")) for g in grooves))
        for drum in dict.fromkeys(drum for groove in grooves for drum in groove)
    ]
    return Style(
        name, tuple(parts), drums.get("kit", 0), file.get("swing"), file.get("ending", "hit")
    )


def part_of(table: dict[str, Any]) -> Part:
    note, octave = table["top"][:-1], int(table["top"][-1])
    return Part(
        table["instrument"],
        table["plays"],
        12 * (octave + 1) + pitch_class(note),
        tuple(map(_pattern, _by_level(table, ""))),
        table.get("touch", 1.0),
        table.get("is_doubled", False),
    )


def _by_level(table: dict[str, Any], silence: Any) -> list[Any]:
    """A level that is not written is played like the one below."""
    found = [silence]
    for level in LEVELS:
        found.append(table.get(level, found[-1]))
    return found[1:]


def _pattern(text: str) -> Pattern:
    return tuple(text.replace("|", " ").split())
