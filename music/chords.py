"""Chords, and their two spellings: Harte labels (`A:min7/b3`) and musicians' symbols (`Am7/C`)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..support.errors import NotelakeError
from .keys import C_MAJOR, NOTE_NAME, Key, pitch_class, plain_signs, spell

# Harte's shorthand, the symbol that we write for it, and its degrees above the root.
_QUALITIES = """
    maj - 3 5; min m b3 5; dim dim b3 b5; aug aug 3 #5; sus2 sus2 2 5; sus4 sus4 4 5; 5 5 5
    7 7 3 5 b7; maj7 maj7 3 5 7; min7 m7 b3 5 b7; dim7 dim7 b3 b5 bb7; hdim7 m7b5 b3 b5 b7
    minmaj7 m(maj7) b3 5 7; maj6 6 3 5 6; min6 m6 b3 5 6; sus4(b7) 7sus4 4 5 b7
    9 9 3 5 b7 9; maj9 maj9 3 5 7 9; min9 m9 b3 5 b7 9; 11 11 3 5 b7 9 11; min11 m11 b3 5 b7 9 11
    13 13 3 5 b7 9 11 13; maj13 maj13 3 5 7 9 11 13; min13 m13 b3 5 b7 9 11 13
"""
_ROWS = [row.split() for row in re.split(r"[;\n]", _QUALITIES.strip())]
QUALITIES = {name: frozenset(degrees) for name, _, *degrees in _ROWS}
SYMBOLS = {name: symbol.strip("-") for name, symbol, *_ in _ROWS}
SCALE = (0, 2, 4, 5, 7, 9, 11)
BASS_DEGREES = ("1", "b2", "2", "b3", "3", "4", "b5", "5", "b6", "6", "b7", "7")

DEGREE = r"[b#]{0,2}(?:1[0-3]|[1-9])"
HARTE = re.compile(
    rf"({NOTE_NAME})(?::([A-Za-z\d]*)(?:\((\*?{DEGREE}(?:, ?\*?{DEGREE})*)\))?)?(?:/({DEGREE}))?"
)
SYMBOL = re.compile(rf"([A-Ga-g](?:#|b)?):?(.*?)(?:/({NOTE_NAME}))?")
SUFFIX = re.compile(
    r"(?P<triad>(?i:minor|min|dim|aug|mi)|m(?!(?i:aj?)(?!d))|[-+o°ºø])?"
    r"(?P<major>(?i:major|maj|ma(?!d))|M|[Δ△^])?(?P<extent>6/?9|13|11|[245679])?"
)
ALTERATION = re.compile(
    r"(?P<sus>sus[24]?)|(?:no|omit)(?P<without>[35])|(?P<aug>aug|\+(?!\d))|(?P<alt>alt)"
    r"|(?:add)?(?P<sign>[-+b#]?)(?P<degree>13|11|[245679])"
)
LOOKALIKES = str.maketrans("–—−∆Ø", "---Δø")  # from word processors and Mac keyboards
NO_CHORD = re.compile(r"N|N\.?C\.?|X", re.I)


@dataclass(frozen=True)
class Chord:
    """Wherever a chord is expected, None means that no chord sounds."""

    root: int  # a pitch class: C is 0
    degrees: frozenset[str] = QUALITIES["maj"]  # above the root, as Harte writes them: b3, 5, #9
    bass: int = 0  # semitones above the root

    @property
    def intervals(self) -> list[int]:
        """Semitones above the root, rising from 0. A ninth is 14."""
        return sorted({0, *map(semitones_of, self.degrees)})

    @property
    def pitch_classes(self) -> set[int]:
        return {(self.root + interval) % 12 for interval in (*self.intervals, self.bass)}

    @property
    def quality(self) -> str:
        """The name in QUALITIES that needs the fewest changes."""
        return self.nearest_of(QUALITIES)

    def nearest_of(self, names: Iterable[str]) -> str:
        return min(
            names,
            key=lambda name: (
                len(QUALITIES[name] - self.degrees),
                -len(QUALITIES[name] & self.degrees),
            ),
        )

    def transposed(self, semitones: int) -> "Chord":
        return replace(self, root=(self.root + semitones) % 12)


def semitones_of(degree: str) -> int:
    octave, step = divmod(degree_number(degree) - 1, 7)
    return 12 * octave + SCALE[step] + degree.count("#") - degree.count("b")


def parse_chord(text: str) -> Chord | None:
    """From either spelling."""
    plain = plain_signs(text).translate(LOOKALIKES).strip()
    if NO_CHORD.fullmatch(plain):
        return None
    if (match := HARTE.fullmatch(plain)) and (match[2] or "maj").lower() in (*QUALITIES, "1"):
        return _from_harte(match[1], (match[2] or "").lower(), match[3], match[4])
    if (match := SYMBOL.fullmatch(plain)) and (degrees := suffix_degrees(match[2])) is not None:
        root = pitch_class(match[1])
        return Chord(root, degrees, (pitch_class(match[3] or match[1]) - root) % 12)
    raise NotelakeError(f'"{text}" is not a chord. Write it like "Am7", "F/A" or "A:min7".')


def is_chord(text: str) -> bool:
    try:
        parse_chord(text)
    except NotelakeError:
        return False
    return True


def harte(chord: Chord | None, key: Key = C_MAJOR) -> str:
    if chord is None:
        return "N"
    if QUALITIES[chord.quality] <= chord.degrees:
        name = chord.quality.partition("(")[0]
        added = _in_order(chord.degrees - QUALITIES[name])
    else:
        name, added = "", ["1", *_in_order(chord.degrees)]
    changes = f"({','.join(added)})" * bool(added)
    bass = f"/{BASS_DEGREES[chord.bass]}" * bool(chord.bass)
    return f"{spell(chord.root, key)}:{name}{changes}{bass}"


def symbol(chord: Chord | None, key: Key = C_MAJOR) -> str:
    if chord is None:
        return "N.C."
    # An altered fifth replaces the plain one, as players read it.
    fifths = chord.degrees & {"b5", "#5"} if "5" not in chord.degrees else set()
    quality = chord.quality
    if QUALITIES[quality] != chord.degrees and fifths:
        quality = replace(chord, degrees=chord.degrees - fifths | {"5"}).quality
    added, lacking = chord.degrees - QUALITIES[quality], QUALITIES[quality] - chord.degrees
    replaced = {degree_number(degree) for degree in QUALITIES[quality] - lacking} - {5}
    changes = [
        degree if degree in fifths or _is_tension(degree, replaced) else f"add{degree}"
        for degree in _in_order(added)
    ]
    changes += [
        f"no{degree_number(degree)}" for degree in _in_order(lacking) if degree != "5" or not fifths
    ]
    suffix = SYMBOLS[quality] + f"({','.join(changes)})" * bool(changes)
    own_key = Key(chord.root, "b3" in chord.degrees)  # so that D/F# is never D/Gb
    is_as_in_key = spell(chord.root, own_key) == spell(chord.root, key)
    bass = f"/{spell(chord.root + chord.bass, own_key if is_as_in_key else key)}" * bool(chord.bass)
    return spell(chord.root, key) + suffix + bass


def degree_number(degree: str) -> int:
    return int(degree.lstrip("b#"))


def _is_tension(degree: str, present: set[int]) -> bool:
    """An altered degree that replaces nothing, and so needs no "add"."""
    return degree[0] in "b#" and degree_number(degree) not in present | {5}


def _in_order(degrees: frozenset[str]) -> list[str]:
    return sorted(degrees, key=lambda degree: (semitones_of(degree), degree))


def _from_harte(root: str, name: str, changes: str | None, bass: str | None) -> Chord:
    degrees = set(QUALITIES.get(name or ("1" if changes else "maj"), ()))
    for change in map(str.strip, (changes or "1").split(",")):
        degrees = degrees - {change[1:]} if change[0] == "*" else degrees | {change}
    return Chord(pitch_class(root), frozenset(degrees - {"1"}), semitones_of(bass or "1") % 12)


def suffix_degrees(suffix: str) -> frozenset[str] | None:
    """What follows the root in a symbol; None if it is not understood."""
    suffix = re.sub(r"[\s,()]", " ", suffix)
    head = SUFFIX.match(re.sub(r"^(m|min|-|dim|) +(?=[mMΔ△])", r"\1", suffix))
    assert head  # every part is optional
    triad, extent = (head["triad"] or "").lower(), head["extent"] or ""
    is_diminished = triad in ("dim", "o", "°", "º")
    named = (
        "dim" if is_diminished else {"": "maj", "aug": "aug", "+": "aug", "ø": "hdim7"}.get(triad)
    )
    degrees = set(QUALITIES[named or "min"])
    if extent in ("7", "9", "11", "13") or head["major"] in ("Δ", "△", "^"):
        degrees |= {"7" if head["major"] else "bb7" if is_diminished else "b7"}
        degrees |= {str(n) for n in (9, 11, 13) if n <= int(extent.replace("/", "") or 0) < 69}
    elif extent in ("4", "5"):
        degrees = set(QUALITIES["sus4" if extent == "4" else "5"])
    else:
        degrees |= {"9" if digit == "2" else digit for digit in extent.replace("/", "")}

    rest = head.string[head.end() :].lower()
    for change in ALTERATION.finditer(rest):
        if change["sus"]:
            degrees = degrees - {"3", "b3"} | {change["sus"][3:] or "4"}
        elif change["without"]:
            degrees = {
                degree for degree in degrees if degree_number(degree) != int(change["without"])
            }
        elif change["aug"] or change["alt"]:
            degrees = degrees - {"5"} | ({"#5"} if change["aug"] else {"b7", "b9", "#5"})
        else:
            sign = {"-": "b", "+": "#"}.get(change["sign"], change["sign"])
            is_added = change[0].startswith("add")
            degrees -= set() if is_added else {change["degree"]}
            degrees.add("b7" if change[0] == "7" else sign + change["degree"])
    return None if ALTERATION.sub("", rest).strip() else frozenset(degrees)
