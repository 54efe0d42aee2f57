"""The drums: a groove, a fill into the next passage, and a cymbal on arriving."""

from .form import Passage
from .groove import Grid, Hit
from .players import VELOCITIES
from .style_files import DRUMS, Part
from .voicing import Note

STROKE_Q = 0.12
RUNNING = {DRUMS[name] for name in ("hi-hat", "ride", "shaker")}
# What the hands play on each of the last beats: a pattern, and a drum for each of its steps.
SMALL_FILLS = (
    (("X.oo", "snare"),),
    (("X.x.", "snare snare low-tom low-tom"),),
    (("X.xo", "high-tom high-tom low-tom floor-tom"),),
)
LARGE_FILLS = (
    (("X.xo", "snare snare high-tom high-tom"), ("Xoxo", "low-tom low-tom floor-tom floor-tom")),
    (("X.oo", "snare"), ("Xoxx", "snare snare low-tom floor-tom")),
    (("Xox.", "high-tom"), ("Xox.", "low-tom low-tom floor-tom floor-tom")),
)


def play_drums(
    passage: Passage, bars: range, coming: Passage | None, grid: Grid, choice: int
) -> list[Note]:
    """`coming` is None before the final chord. `choice` picks among the fills."""
    style = passage.style
    parts = [p for p in style.parts if p.plays == "drums" and p.patterns[passage.level]]
    notes = [
        _stroke(hit, part.top, part)
        for part in parts
        for hit in grid.hits(part.patterns[passage.level], bars, style.swing, part.top in RUNNING)
    ]
    if not has_kit(passage):
        return notes
    if passage.opens_section and passage.level > 0 and bars.start > 0:
        notes.append(crash(grid.bars[bars.start][0].start_q, 70 + 12 * passage.level))

    is_arrival = coming is None or (coming.opens_section and coming.level >= max(passage.level, 1))
    last_beats = grid.bars[bars[-1]]
    fills = LARGE_FILLS if is_arrival and len(last_beats) > 2 else SMALL_FILLS
    fill = fills[choice % len(fills)]
    beats = last_beats[-len(fill) :]
    notes = [  # the foot and the time-keeping hand stay on the beat
        note
        for note in notes
        if note.start_q < beats[0].start_q
        or (note.pitch != DRUMS["snare"] and any(note.start_q == b.start_q for b in beats))
    ]
    for beat, (written, names) in zip(beats, fill, strict=True):
        drums = names.split()
        for hit in grid.steps(written, beat, style.swing, True):
            if hit.symbol in VELOCITIES:
                step = int((hit.start_q - beat.start_q) / beat.length_q * len(drums) + 0.01)
                notes.append(_stroke(hit, DRUMS[drums[step]], parts[0]))
    return notes


def has_kit(passage: Passage) -> bool:
    """A shaker alone plays no fills."""
    return any(
        part.plays == "drums" and part.top == DRUMS["kick"] and part.patterns[passage.level]
        for part in passage.style.parts
    )


def crash(start_q: float, velocity: float) -> Note:
    return Note(start_q, start_q + STROKE_Q, DRUMS["crash"], velocity)


def _stroke(hit: Hit, key: int, part: Part) -> Note:
    velocity = VELOCITIES[hit.symbol] * hit.weight * part.touch
    return Note(hit.start_q, hit.start_q + STROKE_Q, key, velocity)
