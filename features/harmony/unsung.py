"""Chords for the bars in which nobody sings. They come from the song itself, and from no corpus."""

import numpy as np

from ...music.chords import QUALITIES, Chord
from ...music.keys import Key
from ...music.song import UNSUNG_LABELS, ChordSpan, Song
from ...music.timeline import EPSILON_Q
from .grid import Grid
from .spans import copied, cut, filled, gaps, is_open

SHORTEST_INTERLUDE_BARS = 3  # a shorter rest belongs to its phrase
LONGEST_LOOP_BARS = 8
EARLY_Q = 0.125  # a played note may begin this long before its chord


def tonic_chord(key: Key) -> Chord:
    return Chord(key.tonic, QUALITIES["min" if key.is_minor else "maj"])


def dominant_chord(key: Key) -> Chord:
    return Chord((key.tonic + 7) % 12, QUALITIES["7"])


def pickup_bars(song: Song) -> list[int]:
    """Where the voice enters late, after a bar without a new note, and goes on into a given chord."""
    timeline = song.timeline
    bars, firsts = np.unique(timeline.bar_at(song.melody.start_q), return_index=True)
    is_late = song.melody.start_q[firsts] > timeline.bar_starts_q[bars] + EARLY_Q
    leads_on = ~is_open(song, timeline.bar_starts_q[bars + 1] + EPSILON_Q) & (
        bars + 1 < timeline.n_bars
    )
    return bars[is_late & leads_on & (np.diff(bars, prepend=-2) > 1)].tolist()


def unsung_passages(song: Song, grid: Grid) -> list[range]:
    """The bars of the intro, each interlude and the outro."""
    is_planned = np.zeros(grid.n_bars, bool)
    for section in song.sections:
        if section.label in UNSUNG_LABELS:
            is_planned[section.first_bar : section.first_bar + section.n_bars] = True
    edges = np.flatnonzero(np.diff(~grid.is_bar_sung, prepend=False, append=False))
    return [
        range(first, stop)
        for first, stop in edges.reshape(-1, 2).tolist()
        if first == 0
        or stop == grid.n_bars
        or stop - first >= SHORTEST_INTERLUDE_BARS
        or is_planned[first:stop].any()
    ]


def with_unsung_chords(song: Song, grid: Grid) -> Song:
    """Fills all that is open, given chords for the sung bars."""
    passages = unsung_passages(song, grid)
    sung = filled(song, [_pickup_chord(song, grid, bar) for bar in pickup_bars(song)])
    for bars in passages if grid.is_bar_sung.any() else ():
        offered = (_outro if bars.stop == grid.n_bars else _lead_in)(sung, grid, bars)
        sung = filled(sung, offered)
    return _with_held_chords(sung)


def _edges_q(grid: Grid, bar: int) -> np.ndarray:
    return grid.edges_q[grid.bar_starts[bar] : grid.bar_starts[bar + 1] + 1]


def _copies(song: Song, grid: Grid, sources: list[int], bars: range) -> list[ChordSpan]:
    pairs = zip(sources, bars, strict=True)
    return [s for a, b in pairs for s in copied(song, _edges_q(grid, a), _edges_q(grid, b))]


def _lead_in(song: Song, grid: Grid, bars: range) -> list[ChordSpan]:
    """The opening chords of what follows."""
    opening = _opening_bar(song, grid, bars.stop)
    last_sung = int(np.flatnonzero(grid.is_bar_sung)[-1])
    n_looped = max(1, min(LONGEST_LOOP_BARS, last_sung + 1 - opening))
    spans = _copies(song, grid, [opening + step % n_looped for step in range(len(bars))], bars)
    edges_q = _edges_q(grid, bars[-1]).tolist()
    following = cut(song.chords, edges_q[-1], edges_q[-1] + 1)
    if opening > bars.stop or not (spans and following) or spans[-1].chord != following[0].chord:
        return spans
    # The voice would enter on the chord that is already sounding, so the last bar turns around.
    key, turn_q = song.key_at(edges_q[-1]), edges_q[len(edges_q) // 2]
    is_on_dominant = spans[-1].chord and spans[-1].chord.root == dominant_chord(key).root
    turn = tonic_chord(key) if is_on_dominant else dominant_chord(key)
    return [*cut(spans, 0, turn_q), ChordSpan(turn_q, edges_q[-1], turn)]


def _opening_bar(song: Song, grid: Grid, first_sung: int) -> int:
    """The bar after it, if the first sung bar holds only a pickup."""
    starts = {section.first_bar for section in song.sections if section.label not in UNSUNG_LABELS}
    onsets = grid.is_onset[grid.beats_of(first_sung, first_sung + 1)].ravel()
    is_late = onsets.argmax() >= len(onsets) / 2 and first_sung not in starts
    is_pickup = is_late or (first_sung + 1 in starts and not onsets[0])
    return min(first_sung + int(is_pickup), grid.n_bars - 1)


def _outro(song: Song, grid: Grid, bars: range) -> list[ChordSpan]:
    """The way to the closing cadence once more, and the tonic."""
    edges_q, first_sung = _edges_q(grid, bars[-1]).tolist(), int(grid.is_bar_sung.argmax())
    tonic = tonic_chord(song.key_at(edges_q[0]))

    def ends_away(bar: int) -> bool:
        spans = cut(song.chords, *_edges_q(grid, bar)[-2:])
        return any(span.chord and span.chord.root != tonic.root for span in spans)

    last = next(filter(ends_away, reversed(range(first_sung, bars.start))), bars.start - 1)
    n_looped = min(LONGEST_LOOP_BARS, last + 1 - first_sung)
    sources = [last - (bars[-1] - 1 - bar) % n_looped for bar in bars[:-1]]
    return [*_copies(song, grid, sources, bars[:-1]), ChordSpan(edges_q[0], edges_q[-1], tonic)]


def _pickup_chord(song: Song, grid: Grid, bar: int) -> ChordSpan:
    """The dominant, or a chord that suits the notes better."""
    start_q, *_, end_q = _edges_q(grid, bar).tolist()
    key, notes = song.key_at(start_q), grid.classes[grid.beats_of(bar, bar + 1)].sum(axis=(0, 1))
    following = [span.chord for span in cut(song.chords, start_q, end_q + 1) if span.chord]
    choices = [dominant_chord(key), *following[:1], tonic_chord(key)]
    best = max(choices, key=lambda chord: notes[list(chord.pitch_classes)].sum())
    return ChordSpan(start_q, end_q, best)


def _with_held_chords(song: Song) -> Song:
    held = []
    for start_q, end_q in gaps(song.chords, song.timeline.end_q):
        before = cut(song.chords, start_q - 3 * EPSILON_Q, start_q)
        chord = before[0].chord if before else None
        held.append(ChordSpan(start_q, end_q, chord or tonic_chord(song.key_at(start_q))))
    return filled(song, held)
