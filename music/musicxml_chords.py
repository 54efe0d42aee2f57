"""MusicXML's chord symbols."""

from xml.etree.ElementTree import Element

from .chords import QUALITIES, Chord, degree_number, semitones_of, suffix_degrees
from .keys import pitch_class
from .musicxml_file import number_in

# The kind that is written for each of our qualities.
KINDS = {
    **{"maj": "major", "min": "minor", "dim": "diminished", "aug": "augmented", "5": "power"},
    **{"sus4(b7)": "suspended-fourth", "sus2": "suspended-second", "sus4": "suspended-fourth"},
    **{"7": "dominant", "maj7": "major-seventh", "min7": "minor-seventh", "minmaj7": "major-minor"},
    **{"dim7": "diminished-seventh", "hdim7": "half-diminished", "maj6": "major-sixth"},
    **{"min6": "minor-sixth", "9": "dominant-ninth", "maj9": "major-ninth", "min9": "minor-ninth"},
    **{"11": "dominant-11th", "min11": "minor-11th", "13": "dominant-13th"},
    **{"maj13": "major-13th", "min13": "minor-13th"},
}
OTHER_KINDS = {
    "augmented-seventh": "3 #5 b7",
    "major-11th": "3 5 7 9 11",
    "pedal": "",
    "Neapolitan": "3 5",
    "Italian": "3 #6",
    "French": "3 #4 #6",
    "German": "3 5 #6",
    "Tristan": "#4 #6 #9",
    # Not in the reference, but programs write them.
    "dominant-seventh": "3 5 b7",
    "minor-major": "b3 5 7",
    "augmented-ninth": "3 #5 b7 9",
}
DEGREES = {kind: QUALITIES[quality] for quality, kind in KINDS.items()} | {
    kind: frozenset(degrees.split()) for kind, degrees in OTHER_KINDS.items()
}


def is_symbol(harmony: Element) -> bool:
    """Not a Roman numeral, nor a second opinion."""
    has_root = harmony.find("root") is not None or harmony.findtext("kind") == "none"
    return has_root and harmony.get("type") != "alternate"


def chord_of(harmony: Element) -> Chord | None:
    kind = harmony.findtext("kind", "").strip()
    if kind == "none":
        return None
    by_number = {degree_number(degree): degree for degree in _plain_degrees(harmony, kind)}
    for change in harmony.iterfind("degree"):
        number, step = (round(number_in(change, f"degree-{part}")) for part in ("value", "alter"))
        change_type = change.findtext("degree-type", "").strip()
        if change_type == "subtract":
            by_number.pop(number, None)
        elif 1 < number <= 13:
            if number == 7 and change_type == "add":
                step = max(step - 1, -1)  # from a minor seventh, which some programs write as -1
            elif change_type == "alter" and number in by_number:
                step += semitones_of(by_number[number]) - semitones_of(str(number))
            by_number[number] = f"{'#' * step}{'b' * -step}{number}"
    root = _pitch_class(harmony, "root")
    if harmony.find("bass") is not None:
        bass = _pitch_class(harmony, "bass") - root
    else:
        stacked = [0, *(semitones_of(by_number[number]) for number in sorted(by_number))]
        bass = stacked[round(number_in(harmony, "inversion")) % len(stacked)]
    return Chord(root, frozenset(by_number.values()), bass % 12)


def _plain_degrees(harmony: Element, kind: str) -> frozenset[str]:
    """A kind that the reference lacks is read as a musician's suffix, such as `min7`."""
    if kind in DEGREES:
        return DEGREES[kind]
    if kind == "other" and harmony.find("degree") is not None:
        return frozenset()
    shown = next((element.get("text", "") for element in harmony.iterfind("kind")), "")
    return (kind and suffix_degrees(kind)) or suffix_degrees(shown) or QUALITIES["maj"]


def _pitch_class(harmony: Element, name: str) -> int:
    step = harmony.findtext(f"{name}/{name}-step", "").strip()
    return (pitch_class(step) + round(number_in(harmony, f"{name}/{name}-alter"))) % 12
