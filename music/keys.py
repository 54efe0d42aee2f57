"""Keys, and the spelling of pitch classes in them."""

import re
import unicodedata
from dataclasses import dataclass

from ..support.errors import NotelakeError

FIFTHS = "FCGDAEB"
NOTE_NAME = r"[A-Ga-g](?:##?|bb?)?"
KEY_NAME = re.compile(rf"({NOTE_NAME})[ :]*(m|M|(?i:min|minor|maj|major))?")
SIGNS = str.maketrans({"♯": "#", "♭": "b", "♮": ""})


@dataclass(frozen=True)
class Key:
    tonic: int  # a pitch class: C is 0
    is_minor: bool = False

    @property
    def sharps(self) -> int:
        """The signature, from five flats (-5) to six sharps."""
        return ((self.tonic + 3 * self.is_minor) * 7 + 5) % 12 - 5

    def __str__(self) -> str:
        return f"{spell(self.tonic, self)} {'minor' if self.is_minor else 'major'}"

    def transposed(self, semitones: int) -> "Key":
        return Key((self.tonic + semitones) % 12, self.is_minor)


C_MAJOR = Key(0)


def key_of_signature(sharps: int, is_minor: bool) -> Key:
    return Key((sharps * 7 + 9 * is_minor) % 12, is_minor)


def parse_key(text: str) -> Key:
    """As musicians write it: `Eb`, `f#m`, `A minor`, `B flat major`, `C:min`."""
    plain = re.sub(r"[ -]*sharp", "#", plain_signs(text).strip(), flags=re.I)
    match = KEY_NAME.fullmatch(re.sub(r"[ -]*flat", "b", plain, flags=re.I))
    if not match:
        raise NotelakeError(f'"{text}" is not a key. Write it like "Eb", "F#m" or "A minor".')
    mode = match[2] or ""
    return Key(pitch_class(match[1]), mode == "m" or mode.lower().startswith("min"))


def plain_signs(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(SIGNS)


def pitch_class(name: str) -> int:
    return (7 * (FIFTHS.index(name[0].upper()) - 1) + name.count("#") - name[1:].count("b")) % 12


def midi_pitch(name: str, octave: int) -> int:
    """C4 is 60, and Cb4 is 59."""
    return 12 * (octave + 1) + pitch_class(name[0]) + name.count("#") - name[1:].count("b")


def spell(pitch: int, key: Key = C_MAJOR) -> str:
    """The name nearest to the key on the line of fifths, with one accidental at most."""
    flattest = key.sharps - (2 if key.is_minor else 4)
    fifths = (pitch * 7 - flattest) % 12 + flattest
    is_diatonic = -1 <= fifths - key.sharps <= 5
    if not is_diatonic:  # Cb and E# belong only in their own keys
        fifths += 12 * ((fifths < -6) - (fifths > 10))
    accidentals, letter = divmod(fifths + 1, 7)
    return FIFTHS[letter] + "#" * accidentals + "b" * -accidentals
