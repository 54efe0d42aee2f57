"""The lead instrument: it quotes the tune where nobody sings, and answers the voice in its gaps."""

import numpy as np

from ....music.song import UNSUNG_LABELS, Section, Song
from ....music.timeline import EPSILON_Q
from .form import Passage
from .groove import SWUNG, Beat, Grid
from .style_files import Part
from .voicing import Harmony, Note, nearest

QUOTE_VELOCITY, ANSWER_VELOCITY = 98, 80
MAX_SUNG_SHARE = 0.25  # of a section that still counts as instrumental: a pickup may be sung in it
SHORTEST_GAP_S = 0.9
# Steps along the scale towards the last note of an answer, which is a note of the chord.
ANSWERS = ((3, 2, 1, 0), (-4, -2, -1, 0), (0, 2, 1, 0), (-2, -1, 1, 0), (4, 2, 1, 0))


def play_lead(
    part: Part, passage: Passage, end_q: float, harmony: Harmony, grid: Grid, choice: int
) -> list[Note]:
    song = harmony.song
    start_q = float(song.timeline.bar_starts_q[passage.bars.start])
    if _is_instrumental(song, passage.section):
        notes = _quote(part, passage.bars, harmony)
        if passage.style.swing:
            notes = _swung(notes, grid.beats(passage.bars))
    else:
        notes = _answers(part, passage, harmony, grid, choice)
    kept = []
    for note in notes:  # the voice has the right of way
        following = np.searchsorted(song.melody.end_q, note.start_q + EPSILON_Q)
        voice_q = song.melody.start_q[following] if following < len(song.melody.pitch) else end_q
        stop_q = min(note.end_q, float(voice_q), end_q)
        if start_q - EPSILON_Q <= note.start_q < stop_q - EPSILON_Q:
            kept.append(note._replace(end_q=stop_q))
    return kept


def _is_instrumental(song: Song, section: Section) -> bool:
    span_q = song.span_q(section)
    sung_q = np.clip(song.melody.end_q, *span_q) - np.clip(song.melody.start_q, *span_q)
    allowed_share = MAX_SUNG_SHARE if section.label in UNSUNG_LABELS else 0
    return sung_q.sum() <= allowed_share * (span_q[1] - span_q[0])


def _quote(part: Part, bars: range, harmony: Harmony) -> list[Note]:
    """The sung bars whose chords are most like these, bent to the chords where they differ."""
    song = harmony.song
    melody, timeline = song.melody, song.timeline
    starts_q = timeline.bar_starts_q.tolist()
    sung = [section for section in song.sections if not _is_instrumental(song, section)]
    sources = [s.first_bar for s in sung] + [
        s.first_bar + s.n_bars - len(bars) + spare
        for s in sung
        for spare in (0, 1)
        if s.n_bars >= len(bars)
    ]

    def copied(source: int) -> list[tuple[int, float]]:
        """Each note of the melody, and how far it moves."""
        return [
            (i, starts_q[bar] - starts_q[origin])
            for bar, origin in zip(bars, range(source, timeline.n_bars), strict=False)
            for i in range(*np.searchsorted(melody.start_q + EPSILON_Q, starts_q[origin:][:2]))
            if melody.start_q[i] - starts_q[origin] < starts_q[bar + 1] - starts_q[bar] - EPSILON_Q
        ]

    def fits(i: int, shift_q: float) -> bool:
        start_q = melody.start_q[i]
        return harmony.at(start_q).chord == harmony.at(start_q + shift_q).chord

    quotes = [quote for quote in map(copied, sources) if quote]
    if not quotes:
        return []
    quote = max(quotes, key=lambda quote: sum(fits(*note) for note in quote) / (len(quote) + 1))
    octaves = 12 * ((part.top - int(max(melody.pitch[i] for i, _ in quote))) // 12)
    notes = []
    for i, shift_q in quote:
        start_q, end_q = float(melody.start_q[i] + shift_q), float(melody.end_q[i] + shift_q)
        pitch, span = int(melody.pitch[i]) + octaves, harmony.at(start_q)
        if not span.chord:
            continue
        if not fits(i, shift_q):
            is_passing = end_q - start_q < 1
            pitch = nearest(
                harmony.scale(start_q) if is_passing else span.chord.pitch_classes, pitch
            )
            end_q = min(end_q, span.end_q)
        is_on_beat = np.abs(timeline.beats_q - start_q).min() < EPSILON_Q
        notes.append(Note(start_q, end_q, pitch, QUOTE_VELOCITY * (1 if is_on_beat else 0.88)))
    return notes


def _swung(notes: list[Note], beats: list[Beat]) -> list[Note]:
    late = {
        round(beat.start_q + beat.length_q / 2, 3): beat.start_q + beat.length_q * SWUNG
        for beat in beats
        if not beat.is_compound
    }

    def moved(position_q: float) -> float:
        return late.get(round(position_q, 3), position_q)

    return [note._replace(start_q=moved(note.start_q), end_q=moved(note.end_q)) for note in notes]


def _answers(part: Part, passage: Passage, harmony: Harmony, grid: Grid, choice: int) -> list[Note]:
    melody, seconds = harmony.song.melody, harmony.song.timeline.seconds
    steps = [
        hit
        for beat in grid.beats(passage.bars)
        for hit in grid.steps("xx", beat, passage.style.swing, True)
    ]
    next_q = np.append(melody.start_q[1:], harmony.song.timeline.end_q)
    is_gap = seconds(next_q) - seconds(melody.end_q) >= SHORTEST_GAP_S
    is_here = (melody.end_q < steps[-1].start_q) & (next_q > steps[0].start_q)
    notes = []
    for i in np.flatnonzero(is_gap & is_here).tolist():
        free = [hit for hit in steps if melody.end_q[i] - EPSILON_Q <= hit.start_q < next_q[i]][:5]
        while free and not free[-1].is_on_beat:
            free.pop()
        shape = ANSWERS[(choice + i) % len(ANSWERS)]
        free = free[-len(shape) :]
        span = harmony.at(free[-1].start_q) if len(free) > 1 else None
        if not span or not span.chord:
            continue
        goal = nearest(span.chord.pitch_classes, part.top - 9)
        ends_q = [hit.start_q for hit in free[1:]] + [min(free[-1].start_q + 2, span.end_q)]
        for hit, end_q, step in zip(free, ends_q, shape[-len(free) :], strict=True):
            if harmony.at(hit.start_q).chord:
                scale = harmony.scale(hit.start_q)
                ladder = [pitch for pitch in range(goal - 14, goal + 15) if pitch % 12 in scale]
                pitch = ladder[ladder.index(nearest(scale, goal)) + step]
                notes.append(Note(hit.start_q, end_q, pitch, ANSWER_VELOCITY * hit.weight))
    return notes
