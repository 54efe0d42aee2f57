"""A score's sections: from the lyrics' tags, from the score's marks, or from what repeats."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .likeness import bar_likeness, onsets_in_bars
from .lyrics import Stanza
from .phrasing import breaths
from .section_roles import labelled
from .song import UNSUNG_LABELS, Section, Song, lyric_lines

EARLIEST_ENTRY, LATEST_ENTRY = -0.8, 0.55  # in bars from the bar line where a section starts
ON_BAR_LINE = 0.03  # a note this share of a bar early still starts on the line
SHORTEST_EIGHT_BARS_S = 11.0  # quicker songs have sections of sixteen
MAX_SECTION_BARS = 48
REPEAT_BARS = 4
BACKING_WEIGHT = 0.8
UNLIKELY_START_COST = 0.6  # for taking a pickup as a downbeat, or the reverse
MIN_INTERLUDE_BARS = 2


def entries(song: Song) -> tuple[np.ndarray, np.ndarray]:
    """For a section starting at each bar line: its first note, which may be a pickup, and how
    clearly a phrase begins there."""
    place, n_notes = onsets_in_bars(song), len(song.melody.pitch)
    strength = np.append(4.0, breaths(song.melody, song.timeline)[:-1])
    for line in lyric_lines(song.syllables):
        strength[line[0].first_note : line[-1].first_note + line[-1].n_notes] -= 2
        strength[line[0].first_note] += 2.5
    bars = np.arange(song.timeline.n_bars + 1)
    notes, strengths = np.searchsorted(place, bars - ON_BAR_LINE), np.full(len(bars), -np.inf)
    windows = np.searchsorted(place, bars[:, None] + [EARLIEST_ENTRY, LATEST_ENTRY])
    for bar, (first, stop) in enumerate(windows[:-1]):
        if first < stop:
            away = place[first:stop] - bar
            scores = strength[first:stop] - 3 * np.maximum(np.maximum(-away - 0.5, away - 0.2), 0)
            strengths[bar] = scores.max()
            notes[bar] = first + scores.argmax() if scores.max() > 0 else notes[bar]
    notes[0], notes[-1] = 0, n_notes
    return np.maximum.accumulate(notes), strengths


def find_sections(
    song: Song, stanzas: Sequence[Stanza] = (), change: np.ndarray | float = 0.0
) -> tuple[Section, ...]:
    """The sung sections, in order. Bars between them are silent.

    `change` is how much an accompaniment changes at each bar line, in standard deviations.
    """
    sung = [stanza for stanza in stanzas if stanza.lines]
    if len(sung) > 1 or any(stanza.label for stanza in sung):
        sections = _of_stanzas(song, sung)
        named = labelled(song, sections)
        return tuple(
            replace(s, label=s.label or n.label) for s, n in zip(sections, named, strict=True)
        )
    first_notes, strengths = entries(song)
    marks = {
        mark.first_bar: mark
        for mark in song.sections
        if first_notes[mark.first_bar] < first_notes[mark.first_bar + mark.n_bars]
    }
    bars = _boundaries(song, strengths, set(marks), change)
    first = bars[0]
    starts = {bar: int(first_notes[bar]) * (bar != first) for bar in bars}
    found = labelled(
        song, _sized(song, [(Section("", bar, 0), note) for bar, note in starts.items()])
    )
    return _with_marks(found, marks)


def _entry_bar(song: Song, note: int, previous_bar: int | None) -> int:
    """The bar in which a section starts whose first note this is."""
    place = onsets_in_bars(song)
    bar, part = int(place[note] + ON_BAR_LINE), (place[note] + ON_BAR_LINE) % 1
    next_bar_q = song.timeline.bar_starts_q[bar + 1]
    if previous_bar is not None and 0.15 < part < 0.7:
        is_pickup = (bar + 1 - previous_bar) % 2 == 0
    elif part >= 0.5 or (bar == 0 and song.origin_q > 0 and part > 0.1):
        is_pickup = True
    elif song.chords and part > 0.1:
        is_pickup = song.chords[0].start_q >= next_bar_q
    else:
        n_in_bar = (place[note:] < bar + 0.97).sum()
        steps_q = np.diff(song.melody.start_q[note:], append=np.inf)[: n_in_bar + 1]
        leads_to_long_note = len(steps_q) > 1 and steps_q[-1] >= 2 * steps_q[:-1].max()
        is_pickup = part > 0.2 and (bar % 2 == 1 or (bar == 0 and leads_to_long_note))
    return min(bar + bool(is_pickup), song.timeline.n_bars - 1)


def _of_stanzas(song: Song, stanzas: list[Stanza]) -> list[Section]:
    first_notes = {line[0].line: line[0].first_note for line in lyric_lines(song.syllables)}
    first_lines = np.cumsum([0, *(len(stanza.lines) for stanza in stanzas)])
    starts: list[tuple[Section, int]] = []
    for stanza, line in zip(stanzas, first_lines.tolist(), strict=False):
        note = first_notes[line]
        bar = _entry_bar(song, note, starts[-1][0].first_bar if starts else None)
        if not starts and (hummed := _entry_bar(song, 0, None)) < bar:
            starts.append((Section("intro", hummed, 0), 0))
        if not starts or bar > starts[-1][0].first_bar:
            starts.append((Section(stanza.label or "", bar, 0, style=stanza.style), note))
    return _sized(song, starts)


def _sized(song: Song, starts: list[tuple[Section, int]]) -> list[Section]:
    """Each section, given with its first note, runs to the next or leaves room for an interlude."""
    timeline, sections = song.timeline, []
    ends = [(section.first_bar, note) for section, note in starts[1:]]
    ends.append((timeline.n_bars, len(song.melody.pitch)))
    for (section, _), (next_bar, next_note) in zip(starts, ends, strict=True):
        last = max(next_note - 1, 0)
        last_q = max(song.melody.start_q[last], song.melody.end_q[last] - 0.5)
        room = next_bar - section.first_bar
        n_bars = int(np.clip(timeline.bar_at(last_q) + 1 - section.first_bar, 1, room))
        n_bars = min(room, n_bars + (n_bars % 4 == 3))
        is_last = next_note == len(song.melody.pitch)
        leaves_room = is_last or room - n_bars >= MIN_INTERLUDE_BARS
        sections.append(replace(section, n_bars=n_bars if leaves_room else room))
    return sections


def _repeat_change(song: Song) -> np.ndarray:
    """For each bar line, how clearly a repeat of other bars starts or stops there."""
    n = song.timeline.n_bars
    # By lag: how like each bar is to the one so many bars away, summed from the start.
    others = np.arange(n)[:, None] + np.r_[-n : -REPEAT_BARS + 1, REPEAT_BARS:n]
    others[(others < 0) | (others >= n)] = n  # the column of zeros that is padded on
    by_lag = np.take_along_axis(np.pad(bar_likeness(song), ((0, 0), (0, 1))), others, 1)
    summed = np.cumsum(np.pad(by_lag, ((REPEAT_BARS + 1, REPEAT_BARS), (0, 1))), axis=0)
    window = (summed[REPEAT_BARS:] - summed[:-REPEAT_BARS]) / REPEAT_BARS
    return np.abs(window[REPEAT_BARS:] - window[:-REPEAT_BARS]).max(axis=1)


def _boundaries(
    song: Song, strengths: np.ndarray, fixed: set[int], backing_change: np.ndarray | float
) -> list[int]:
    """Sections start at clear breaths, where a repeat starts or stops, and after a usual length."""
    n, place = song.timeline.n_bars, onsets_in_bars(song)
    likely = min([_entry_bar(song, 0, None), *fixed])
    is_surely_pickup = place[0] % 1 > 0.6 or (song.origin_q > 0 and place[0] < 1)
    first = likely if is_surely_pickup else min(likely, int(place[0] + ON_BAR_LINE))
    end = min(n, max(int(place[-1]) + 1, likely + 1, *(bar + 1 for bar in fixed)))
    usual = 8 if 8 * song.timeline.end_s / n >= SHORTEST_EIGHT_BARS_S else 16
    change = _repeat_change(song)
    evidence = 0.5 * np.minimum(strengths, 4) + 3 * change + BACKING_WEIGHT * backing_change - 2.6

    sung = np.unique(place.astype(int))
    bars = sorted(
        {first, likely, end, *fixed, *(b for b in range(first, end) if np.isfinite(strengths[b]))}
    )
    best: dict[int, tuple[float, list[int]]] = {
        first: (-UNLIKELY_START_COST * (first != likely), [])
    }
    may_be_pickup = first not in fixed and first + 1 < end and place[0] > first + 0.1
    for i, stop in enumerate(bars[1:], 1):
        if stop == first + 1 and may_be_pickup:
            best[stop] = (-UNLIKELY_START_COST * (stop != likely), [])
            continue
        options = []
        for start in reversed(bars[:i]):
            if options and stop - start > MAX_SECTION_BARS:
                break
            inside = sung[(sung >= start) & (sung < max(stop - 1, start + 1))]
            length = min(stop - start, int(inside.max(initial=start)) + 2 - start)
            is_square = stop == end or length < stop - start
            oddness = 0 if is_square else (0, 1.2, 0.6, 1.2)[length % 4] + 0.3 * (length % 8 == 4)
            cost = 1.5 * np.log2(length / usual) ** 2 + oddness
            gain = evidence[stop] if stop != end and stop not in fixed else 0
            options.append((best[start][0] + gain - cost, [*best[start][1], start]))
            if start in fixed:
                break
        best[stop] = max(options)
    return best[end][1]


def _with_marks(found: list[Section], marks: dict[int, Section]) -> tuple[Section, ...]:
    """A mark holds until the next, or until an unmarked opening returns, as a second verse does."""
    if not marks:
        return tuple(found)
    opening = {section.tune for section in found if section.first_bar < min(marks)}
    sections: list[Section] = []
    mark = None
    for section in found:
        is_opening = section.tune == found[0].tune and section.tune in opening
        mark = marks.get(section.first_bar, None if is_opening else mark)
        if mark is None:
            sections.append(replace(section, label="verse"))
        elif section.first_bar in marks or mark.label in UNSUNG_LABELS:
            is_own = section.first_bar in marks
            sections.append(replace(section, label=mark.label if is_own else section.label))
        else:
            n_bars = section.first_bar + section.n_bars - sections[-1].first_bar
            sections[-1] = replace(sections[-1], n_bars=n_bars)
    return tuple(sections)
