"""A MusicXML lead sheet as it is performed: repeats unfolded, and every verse sung."""

from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from ..support.errors import NotelakeError
from .musicxml_bars import Lyric, WrittenBar, written_bars
from .musicxml_file import MAX_XML_BYTES, heading_of
from .phrasing import with_lines
from .repeats import playing_order
from .song import MAX_SONG_S, ChordSpan, Song, attached, joined, marked_sections, one_voice
from .timeline import (
    DEFAULT_QUARTERS_PER_MINUTE,
    EPSILON_Q,
    Meter,
    Timeline,
    bar_length_q,
    meter_of,
)

MAX_SKIPPED_SYLLABLES = 3  # where a verse lacks more, it shares the words of another


def read_musicxml(
    source: bytes | str | Path, part: str | None = None, name: str = "The MusicXML data"
) -> Song:
    """Plain or compressed. `part` is a name or a number; by default, the part with most words."""
    if isinstance(source, bytes):
        data = source
    else:
        with open(source, "rb") as file:
            name, data = str(source), file.read(MAX_XML_BYTES + 1)
    try:
        return song_of_musicxml(data, part)
    except NotelakeError as error:
        raise NotelakeError(f"{name} cannot be used: {error}.") from error


def song_of_musicxml(data: bytes, part: str | None = None) -> Song:
    """An error gives the reason alone."""
    bars = written_bars(data, part)
    order = playing_order([bar.signs for bar in bars])
    played = [bars[i] for i, _ in order]
    meters, starts_q = _lay_out(played)
    timeline = Timeline(meters, _tempos(bars, [i for i, _ in order], starts_q))
    if timeline.end_s > MAX_SONG_S:
        raise NotelakeError(f"over the limit of {MAX_SONG_S // 60} minutes")

    words_by_verse = {verse: _words(bars, verse) for verse in {verse for _, verse in order}}
    notes: list[list[float]] = []
    lyrics: dict[int, Lyric] = {}
    for (i, verse), bar_start_q in zip(order, starts_q, strict=True):
        for note, lyric in zip(bars[i].notes, words_by_verse[verse][i], strict=True):
            start_q = bar_start_q + note.offset_q
            is_held = notes and notes[-1][2] == note.pitch and notes[-1][1] > start_q - EPSILON_Q
            if note.is_tied_over and is_held and not lyric:
                notes[-1][1] = start_q + note.length_q
            elif not notes or start_q > notes[-1][0] + EPSILON_Q:
                lyrics |= {len(notes): lyric} if lyric else {}
                notes.append([start_q, start_q + note.length_q, note.pitch])
    if not notes:
        raise NotelakeError("no notes")
    melody = one_voice(*np.array(notes).T)
    first_bars = timeline.bar_at(np.array(starts_q) + [_pickup_q(bar) for bar in played]).tolist()
    signatures = [
        (float(timeline.bar_starts_q[first]), bar.key)
        for first, bar in zip(first_bars, played, strict=True)
        if bar.key
    ]
    keys = [next(run) for _, run in groupby(signatures, lambda signature: signature[1])]
    marks = {first: bar.label for first, bar in zip(first_bars, played, strict=True) if bar.label}
    song = Song(
        timeline,
        melody,
        tuple((start_q * bool(n), key) for n, (start_q, key) in enumerate(keys)),
        attached(melody, lyrics),
        _chords(played, starts_q, timeline.end_q),
        marked_sections(marks, timeline.n_bars),
        heading_of(data).title,
        starts_q[0],
    )
    return with_lines(song)


def _pickup_q(bar: WrittenBar) -> float:
    """A mark over a pickup belongs to the bar that it leads to."""
    return bar.length_q if bar.length_q < bar_length_q(bar.meter) - EPSILON_Q else 0.0


def _lay_out(played: list[WrittenBar]) -> tuple[tuple[Meter, ...], list[float]]:
    """Whole bars, and where each written bar starts in them.

    A bar that a repeat sign divides is one bar. A pickup lies at the end of a bar of rest.
    """
    meters: list[Meter] = []
    starts_q: list[float] = []
    end_q = room_q = 0.0
    for n, bar in enumerate(played):
        full_q = bar_length_q(bar.meter)
        length_q = round(bar.length_q * 8) / 8 or full_q
        if abs(length_q - room_q) < EPSILON_Q:
            starts_q.append(end_q - room_q)
            room_q = 0.0
            continue
        following_q = played[n + 1].length_q if n + 1 < len(played) else full_q - length_q
        is_divided = n > 0 and abs(length_q + following_q - full_q) < EPSILON_Q
        is_pickup = length_q < full_q and not is_divided and (n == 0 or bar is played[0])
        is_whole = is_pickup or (is_divided and length_q < full_q) or length_q == full_q
        meters.append(bar.meter if is_whole else meter_of(length_q, bar.meter[1]))
        starts_q.append(end_q + (full_q - length_q) * is_pickup)
        end_q += bar_length_q(meters[-1])
        room_q = full_q - length_q if is_divided else 0.0
    return tuple(meters), starts_q


def _tempos(
    bars: list[WrittenBar], order: list[int], starts_q: list[float]
) -> tuple[tuple[float, float], ...]:
    """A repeat goes back to the tempo of the bar that it returns to."""
    marked = [per_minute for bar in bars for _, per_minute in bar.tempos]
    opening = [marked[0] if marked else DEFAULT_QUARTERS_PER_MINUTE]
    for bar in bars:
        opening.append(bar.tempos[-1][1] if bar.tempos else opening[-1])
    changes = {}
    for i, start_q in zip(order, starts_q, strict=True):
        changes[start_q] = opening[i]
        changes |= {start_q + offset_q: per_minute for offset_q, per_minute in bars[i].tempos}
    runs = [next(run) for _, run in groupby(sorted(changes.items()), lambda change: change[1])]
    return ((0.0, runs[0][1]), *runs[1:])


def _words(bars: list[WrittenBar], verse: int) -> list[list[Lyric | None]]:
    """What each note of each bar sings when this verse is due."""
    notes = [note for bar in bars for note in bar.notes]
    chosen: list[Lyric | None] = [None] * len(notes)
    is_open = np.ones(len(notes), bool)
    # A first ending holds the pickup of the next verse, under that verse's number.
    leads_back = np.array(
        [bool(bar.signs.endings and bar.signs.n_plays) for bar in bars for _ in bar.notes]
    )
    present = sorted({number for note in notes for number in note.lyrics})
    worded = np.cumsum([bool(note.lyrics) for note in notes])
    for number in sorted(present, key=lambda number: (number > verse, abs(number - verse))):
        own = [i for i, note in enumerate(notes) if number in note.lyrics and is_open[i]]
        for i in own:
            chosen[i], is_open[i] = notes[i].lyrics[number], False
        for i, following in pairwise(i for i in own if not leads_back[i]):
            if worded[following - 1] - worded[i] <= MAX_SKIPPED_SYLLABLES:
                is_open[i:following] &= leads_back[i:following]
    words = iter(chosen)
    return [[next(words) for _ in bar.notes] for bar in bars]


def _chords(played: list[WrittenBar], starts_q: list[float], end_q: float) -> tuple[ChordSpan, ...]:
    """A symbol holds until the next, however far that is."""
    changes = {
        start_q + min(max(offset_q, 0), bar.length_q or offset_q): chord
        for bar, start_q in zip(played, starts_q, strict=True)
        for offset_q, chord in bar.chords
    }
    edges_q = pairwise([*sorted(q for q in changes if q < end_q), end_q])
    spans = joined(ChordSpan(start_q, stop_q, changes[start_q]) for start_q, stop_q in edges_q)
    return spans if any(span.chord for span in spans) else ()
