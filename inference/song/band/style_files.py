"""Styles as TOML files give them, ours under data/ or the writer's. docs/band.md has the format."""

import re
import tomllib
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ....music.keys import midi_pitch
from ....support.errors import NotelakeError

DATA = Path(__file__).parent / "data"
LEVELS = ("quiet", "medium", "full")
ROLES = ("bass", "chords", "strum", "power chords", "arpeggio", "pad", "lead")
ENDINGS = ("hit", "arpeggio")
STEPS, BASS_STEPS = "Xxo-.", "R358a-."
TOPS, TOUCHES = (36, 96), (0.1, 2)  # the least and the most
MAX_PARTS = 24
WORD_PROCESSORS_SIGNS = str.maketrans({"“": '"', "”": '"', "—": "--"})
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
    plays: str  # drums, or one of ROLES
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
    return _style_of(style_file(name), name, name)


def parse_style(text: str, file_name: str) -> Style:
    """The writer's own style, which is named after its file."""
    plain = unicodedata.normalize("NFKC", text).translate(WORD_PROCESSORS_SIGNS)
    try:
        table = tomllib.loads("\n".join(plain.splitlines()))
    except tomllib.TOMLDecodeError as error:
        raise NotelakeError(
            f'{file_name} cannot be read as TOML: {error}. Write each line like plays = "bass".'
        ) from error
    return _style_of(table, Path(file_name).name, file_name)


def part_of(written: Any, where: str) -> Part:
    table = _table(written, ("instrument", "plays", "top", "touch", "is_doubled", *LEVELS), where)
    pitched = [name for name in data_file("instruments") if name != "drums"]
    instrument = _choice(table.get("instrument"), pitched, f"{where}: instrument")
    plays = _choice(table.get("plays"), ROLES, f"{where}: plays")
    steps = BASS_STEPS if plays == "bass" else STEPS
    written_levels = {
        level: _pattern(table[level], steps, f"{where}, {level}")
        for level in LEVELS
        if level in table
    }
    if plays != "lead" and not any(written_levels.values()):
        raise NotelakeError(f"{where} never plays. Give it a pattern for quiet, medium or full.")
    return Part(
        instrument,
        plays,
        _pitch(table.get("top"), f"{where}: top"),
        tuple(_by_level({} if plays == "lead" else written_levels, ())),
        _number(table.get("touch", 1.0), *TOUCHES, f"{where}: touch"),
        _flag(table.get("is_doubled", False), f"{where}: is_doubled"),
    )


def _style_of(written: Any, name: str, where: str) -> Style:
    table = _table(written, ("words", "hints", "swing", "ending", "parts", "drums"), where)
    parts = table.get("parts")
    if not isinstance(parts, list) or not 0 < len(parts) <= MAX_PARTS:
        raise NotelakeError(f"{where} must have from 1 to {MAX_PARTS} parts, each under [[parts]].")
    drums = _table(table.get("drums", {}), ("kit", *LEVELS), f"{where}, [drums]")
    return Style(
        name,
        (
            *(part_of(part, f"{where}, part {n}") for n, part in enumerate(parts, 1)),
            *_drum_parts(drums, where),
        ),
        int(_number(drums.get("kit", 0), 0, 127, f"{where}: kit")),
        _flag(table["swing"], f"{where}: swing") if "swing" in table else None,
        _choice(table.get("ending", "hit"), ENDINGS, f"{where}: ending"),
    )


def _drum_parts(drums: dict[str, Any], where: str) -> list[Part]:
    written_levels = {}
    for level in filter(drums.__contains__, LEVELS):
        place = f"{where}, [drums.{level}]"
        written_levels[level] = {
            drum: _pattern(text, STEPS, f"{place}, {drum}")
            for drum, text in _table(drums[level], DRUMS, place).items()
        }
    grooves = _by_level(written_levels, {})
    return [
        Part("drums", "drums", DRUMS[drum], tuple(groove.get(drum, ()) for groove in grooves))
        for drum in dict.fromkeys(drum for groove in grooves for drum in groove)
    ]


def _by_level(written_levels: dict[str, Any], silence: Any) -> list[Any]:
    """A level that is not written is played like the one below."""
    found = [silence]
    for level in LEVELS:
        found.append(written_levels.get(level, found[-1]))
    return found[1:]


def _table(written: Any, keys: Collection[str], where: str) -> dict[str, Any]:
    if not isinstance(written, dict):
        raise NotelakeError(f"{where} must be a table, with any of: {', '.join(keys)}.")
    return {_choice(key, keys, f"{where}: a key"): value for key, value in written.items()}


def _choice(written: Any, choices: Collection[str], what: str) -> str:
    """Letter case does not matter, and a space, a hyphen and an underscore are alike."""
    by_words = {tuple(re.split("[ _-]", choice)): choice for choice in choices}
    found = by_words.get(tuple(re.split(r"[\s_-]+", str(written).strip().casefold())))
    if found is None:
        raise _refusal(what, written, f"one of: {', '.join(choices)}")
    return found


def _pattern(written: Any, steps: str, where: str) -> Pattern:
    beats = tuple(str(written).replace("|", " ").split())
    for beat in beats:
        if not (2 <= len(beat) <= 4 and set(beat) <= set(steps)):
            raise _refusal(f"{where}: a beat", beat, f'two to four signs from "{steps}"')
    if len(beats) % 4:
        raise NotelakeError(
            f"{where}: the pattern has {len(beats)} beats. Write whole bars of four, with a space "
            "between beats, whatever the song's meter."
        )
    return beats


def _pitch(written: Any, what: str) -> int:
    match = re.fullmatch(r"([A-G][#b]?)(\d)", str(written).strip().capitalize())
    pitch = midi_pitch(match[1], int(match[2])) if match else 0
    if not TOPS[0] <= pitch <= TOPS[1]:
        raise _refusal(what, written, 'a note from "C2" to "C7"')
    return pitch


def _number(written: Any, least: float, most: float, what: str) -> float:
    if type(written) not in (int, float) or not least <= written <= most:
        raise _refusal(what, written, f"a number from {least} to {most}, without quotes")
    return written


def _flag(written: Any, what: str) -> bool:
    if not isinstance(written, bool):
        raise _refusal(what, written, "true or false, without quotes")
    return written


def _refusal(what: str, written: Any, expected: str) -> NotelakeError:
    found = "missing" if written is None else f'"{written}"'
    return NotelakeError(f"{what} is {found}. It must be {expected}.")
