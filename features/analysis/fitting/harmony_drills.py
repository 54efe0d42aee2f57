"""Made-up exercises in common-practice harmony, which pop songs teach too little of: the minor key's
leading note, diminished and augmented chords, inversions, and chords plainly struck."""

import numpy as np

from ....music.chords import Chord, parse_chord
from ....music.keys import Key
from ....music.piece import US_PER_S, Notes, Piece, columns
from ..results import Chords, Keys
from .harmony_corpus import Annotated, beats_at

# On C: tonic chords, those that lead to the dominant, and dominants. The commoner are repeated.
_DOMINANTS = "G G G G G:7 G:7 G:7 G/3 G:7/3 G:7/5 G:7/b7 G:sus4 B:dim B:dim/b3 B:dim7 G:aug"
FUNCTIONS = {
    False: (
        "C C C C C C C C/3 C/3 C/5 A:min A:min E:min C:maj7 A:min7 C:sus2 C:7 C:aug C:maj7/7",
        "F F F F/3 F/5 D:min D:min D:min/b3 D:min7 D:min7/b3 F:maj7 D:7 D:7/3 A:min F#:dim7 B:hdim7",
        _DOMINANTS,
    ),
    True: (
        "C:min C:min C:min C:min C:min C:min C:min/b3 C:min/b3 C:min/5 Ab Eb C:min7 C:min7/b7",
        "F:min F:min F:min F:min/b3 F:min/5 F:min7 D:dim D:dim/b3 D:hdim7 D:hdim7/b3 Ab Bb F#:dim7",
        f"{_DOMINANTS} B:dim7 D:dim7",
    ),
}
SCALES = {False: (0, 2, 4, 5, 7, 9, 11), True: (0, 2, 3, 5, 7, 8, 11)}
N_CHORDS = 61  # so that it ends on the tonic's turn
TEXTURES = ("held", "held", "repeated", "broken", "rising", "spread", "waltz")

Note = tuple[float, float, int]  # start and length in beats, and pitch


def drill(random: np.random.Generator) -> Annotated:
    key = Key(int(random.integers(12)), bool(random.integers(2)))
    per_bar, beat_s = int(random.choice((2, 3, 4, 4))), random.uniform(0.35, 1.0)
    texture, has_tune = random.choice(TEXTURES), random.random() < 0.5
    is_close, is_wandering = random.random(2) < (0.35, 0.3)  # a wandering drill has no key
    floor, inner = int(random.integers(34, 54) + 8 * is_close), int(random.integers(50, 62))
    lengths = [per_bar, per_bar, *([2] * 2 * (per_bar == 4)), *([1] * 2 * (texture == "held"))]
    notes: list[Note] = []
    chords, starts, sung = [], [0], 74
    for turn in range(N_CHORDS):
        names = FUNCTIONS[key.is_minor][turn % 3].split()
        chord = parse_chord(names[0] if turn == N_CHORDS - 1 else str(random.choice(names)))
        assert chord
        chords.append(
            chord := chord.transposed(int(random.integers(12)) if is_wandering else key.tonic)
        )
        start = starts[-1]
        length = min(int(random.choice(lengths)), per_bar - start % per_bar)
        bass = floor + (chord.root + chord.bass - floor) % 12
        lowest = bass + 1 if is_close else max(inner, bass + 1)
        tones = chord.pitch_classes - ({bass % 12} if is_close else set())
        upper = sorted(lowest + (tone - lowest) % 12 for tone in tones)
        notes += _accompaniment(texture, start, length, bass, upper, random)
        if has_tune:
            notes += _tune(chord, key, start, length, sung, random)
            sung = notes[-1][2]
        starts.append(start + length)
    onset, held, pitch = np.array(sorted(notes)).T
    timed = (np.rint(beats * beat_s * US_PER_S) for beats in (onset, held))
    piece = Piece(columns(Notes, *timed, pitch, random.integers(55, 80, len(pitch)), 0 * pitch))
    counted, edges_s = np.arange(starts[-1]), np.array(starts) * beat_s
    return Annotated(
        piece,
        beats_at(counted * beat_s, counted % per_bar == 0),
        Chords(edges_s[:-1], edges_s[1:], chords, np.ones(N_CHORDS), "annotation"),
        None if is_wandering else Keys(edges_s[:1], edges_s[-1:], [key], np.ones(1), "annotation"),
    )


def _accompaniment(
    texture: str, start: int, length: int, bass: int, upper: list[int], random: np.random.Generator
) -> list[Note]:
    beats = range(start, start + length)
    if texture == "held" or length == 1:
        return [(start, 0.97 * length, pitch) for pitch in (bass, *upper)]
    if texture == "repeated":
        return [(beat, 0.7, pitch) for beat in beats for pitch in (bass, *upper)]
    if texture == "waltz":
        return [(start, 0.9, bass), *((beat, 0.6, pitch) for beat in beats[1:] for pitch in upper)]
    order = [bass, *(random.permutation(upper) if texture == "broken" else upper)]
    step = 0.5 if length > 2 else 0.25
    struck = list(enumerate(np.arange(start, start + length, step)))
    if texture == "spread":
        return [(at, start + length - at, order[i]) for i, at in struck[: len(order)]]
    return [(at, step, order[i % len(order)]) for i, at in struck]


def _tune(
    chord: Chord, key: Key, start: int, length: int, last: int, random: np.random.Generator
) -> list[Note]:
    """A note of the chord on each beat, and steps of the scale between."""
    scale = {(key.tonic + step) % 12 for step in SCALES[key.is_minor]} | chord.pitch_classes
    notes: list[Note] = []
    for beat in range(start, start + length):
        n_parts = random.choice((1, 1, 2, 2, 4))
        for part in range(n_parts):
            tones, reach = (scale, 3) if part else (chord.pitch_classes, 5)
            near = [p for p in range(64, 88) if p % 12 in tones and 0 < abs(p - last) <= reach]
            last = int(random.choice(near or [72 + chord.root]))
            notes.append((beat + part / n_parts, 1 / n_parts, last))
    return notes
