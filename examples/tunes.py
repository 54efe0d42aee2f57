"""Public-domain tunes, written out from memory.

A note is a name, an octave and, after a colon, its length in beats (1 if left out). `r` rests.
"""

from dataclasses import dataclass

from ..music.keys import midi_pitch


@dataclass(frozen=True)
class Tune:
    title: str
    composer: str
    beats_per_bar: int
    beats_per_minute: int
    melody: str
    chords: str  # one a bar

    def notes(self) -> list[tuple[float, float, int]]:
        """Each note's start and length in beats, and its pitch."""
        notes, beat = [], 0.0
        for word in self.melody.replace("|", " ").split():
            name, _, length = word.partition(":")
            if name != "r":
                notes.append((beat, float(length or 1), midi_pitch(name[:-1], int(name[-1]))))
            beat += float(length or 1)
        return notes


TUNES = (
    Tune(
        "Ode to Joy", "Ludwig van Beethoven", 4, 120,
        "E5 E5 F5 G5|G5 F5 E5 D5|C5 C5 D5 E5|E5:1.5 D5:.5 D5:2|E5 E5 F5 G5|G5 F5 E5 D5|C5 C5 D5 E5|"
        "D5:1.5 C5:.5 C5:2|D5 D5 E5 C5|D5 E5:.5 F5:.5 E5 C5|D5 E5:.5 F5:.5 E5 D5|C5 D5 G4:2|"
        "E5 E5 F5 G5|G5 F5 E5 D5|C5 C5 D5 E5|D5:1.5 C5:.5 C5:2",
        "C G C G C G C C G C G G C G C C",
    ),
    Tune(
        "Frère Jacques", "Traditional", 4, 112,
        "F5 G5 A5 F5|F5 G5 A5 F5|A5 Bb5 C6:2|A5 Bb5 C6:2|C6:.5 D6:.5 C6:.5 Bb5:.5 A5 F5|"
        "C6:.5 D6:.5 C6:.5 Bb5:.5 A5 F5|F5 C5 F5:2|F5 C5 F5:2",
        "F F F F F F F F",
    ),
    Tune(
        "Ah vous dirai-je, maman", "Traditional", 4, 104,
        "C5 C5 G5 G5|A5 A5 G5:2|F5 F5 E5 E5|D5 D5 C5:2|G5 G5 F5 F5|E5 E5 D5:2|G5 G5 F5 F5|E5 E5 D5:2|"
        "C5 C5 G5 G5|A5 A5 G5:2|F5 F5 E5 E5|D5 D5 C5:2",
        "C F Dm G Em G C G C F Dm C",
    ),
    Tune(
        "Greensleeves", "Traditional", 3, 132,
        "C5:2 D5|E5:1.5 F5:.5 E5|D5:2 B4|G4:1.5 A4:.5 B4|C5:2 A4|A4:1.5 G#4:.5 A4|B4:2 G#4|E4:2 A4|"
        "G5:3|G5:1.5 F#5:.5 E5|D5:2 B4|G4:1.5 A4:.5 B4|C5:1.5 B4:.5 A4|G#4:1.5 F#4:.5 G#4|A4:3|A4:3",
        "Am C G Em Am F E E C C G Em Am E Am Am",
    ),
    Tune(
        "Minuet in G", "Christian Petzold", 3, 126,
        "D5 G4:.5 A4:.5 B4:.5 C5:.5|D5 G4 G4|E5 C5:.5 D5:.5 E5:.5 F#5:.5|G5 G4 G4|"
        "C5 D5:.5 C5:.5 B4:.5 A4:.5|B4 C5:.5 B4:.5 A4:.5 G4:.5|F#4 G4:.5 A4:.5 B4:.5 G4:.5|A4:3|"
        "D5 G4:.5 A4:.5 B4:.5 C5:.5|D5 G4 G4|E5 C5:.5 D5:.5 E5:.5 F#5:.5|G5 G4 G4|"
        "C5 D5:.5 C5:.5 B4:.5 A4:.5|B4 C5:.5 B4:.5 A4:.5 G4:.5|A4 B4:.5 A4:.5 G4:.5 F#4:.5|G4:3",
        "G G C G Am G D D G G C G Am G D G",
    ),
    Tune(
        "Amazing Grace", "Traditional", 3, 88,
        "G4:2 B4:.5 G4:.5|B4:2 A4|G4:2 E4|D4:2 D4|G4:2 B4:.5 G4:.5|B4:2 A4|D5:3|D5:2 B4|"
        "D5:1.5 B4:.5 D5:.5 B4:.5|G4:2 D4|E4:1.5 G4:.5 G4:.5 E4:.5|D4:2 D4|G4:2 B4:.5 G4:.5|B4:2 A4|"
        "G4:3|G4:3",
        "G G C G Em G D D G G C G Em D G G",
    ),
    Tune(
        "Korobeiniki", "Traditional", 4, 140,
        "E5 B4:.5 C5:.5 D5 C5:.5 B4:.5|A4 A4:.5 C5:.5 E5 D5:.5 C5:.5|B4:1.5 C5:.5 D5 E5|C5 A4 A4:2|"
        "D5:1.5 F5:.5 A5 G5:.5 F5:.5|E5:1.5 C5:.5 E5 D5:.5 C5:.5|B4 B4:.5 C5:.5 D5 E5|C5 A4 A4:2",
        "E Am E Am Dm C E Am",
    ),
    Tune(
        "Auld Lang Syne", "Traditional", 4, 92,
        "F5:1.5 E5:.5 F5 A5|G5:1.5 F5:.5 G5 A5|F5:1.5 F5:.5 A5 C6|D6:3 D6|C6:1.5 A5:.5 A5 F5|"
        "G5:1.5 F5:.5 G5 A5|F5:1.5 D5:.5 D5 C5|F5:4",
        "F C F Bb F C Dm F",
    ),
    Tune(
        "Scarborough Fair", "Traditional", 3, 116,
        "D5:2 D5|A5:2 A5|E5:1.5 F5:.5 E5|D5:3|r A5 C6|D6:2 C6|A5 B5 G5|A5:2 D6|D6:2 D6|C6:2 A5|"
        "A5 G5 F5|E5 C5:2|D5:2 A5|G5:2 F5|E5 D5 C5|D5:3",
        "Dm Dm C Dm F Dm G Dm Dm F F C Dm C C Dm",
    ),
    Tune(
        "Sakura", "Traditional", 4, 80,
        "A4 A4 B4:2|A4 A4 B4:2|A4 B4 C5 B4|A4 B4:.5 A4:.5 F4:2|E4 C4 E4 F4|E4 E4:.5 C4:.5 B3:2|"
        "A4 A4 B4:2|E4 F4 B4:.5 A4:.5 F4|E4:4",
        "Am Am F Dm Am Em Am Dm E",
    ),
)  # fmt: skip
