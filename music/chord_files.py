"""Chords in text: by bar, as musicians type them, or timed in seconds."""

import math
import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np

from ..support.errors import NotelakeError
from .chords import Chord, harte, is_chord, parse_chord, symbol
from .section_labels import label_of
from .song import ChordSpan, Song, joined
from .timed_rows import RowError, is_timed, timed_rows
from .timeline import EPSILON_Q, Timeline

MAX_CHORDS_CHARACTERS = 500_000
BARS_PER_ROW = 4
SNAP_S = 0.08  # a change this near to a beat is on it
DASHES = ("-", "–", "—")
HOLDS = (".", "/", "_", *DASHES)
OPEN = "?"
COMMENT = re.compile(r"(^|\s)#(\s.*|\w.*|$)|^```\w*")
TIMES = re.compile(r"[\s(]*(?<![a-z])[x×] ?([2-9])\)?$", re.I)
BAR_LINES = str.maketrans("¦│‖", "|||")
BETWEEN_CHORDS = re.compile(r"[\s;]+|,(?![^(]*\))|\s-\s")  # where a chart has no bar lines
BAR_PART = re.compile(r"(?:\([^)]*\)|[^\s,])+")
# [Verse], or Verse: before bars or chords, or any line without bars
TAG = re.compile(r"[\[<【(]([^]>】)|]*)[]>】)]:?|([^|:]+):(?=\s*(?:\||$)|\s+[A-G])|([^|]+)$")

Timed = tuple[float, float, Chord | None]
Bar = list[str]  # its even parts: chord names, HOLDS or OPEN


@dataclass(frozen=True)
class Block:
    label: str | None
    line: int
    bars: list[Bar] = field(default_factory=list)


@dataclass(frozen=True)
class Chart:
    """Holds either blocks of bars or timed chords."""

    name: str
    blocks: list[Block] = field(default_factory=list)
    timed: list[Timed] = field(default_factory=list)


def parse_chart(text: str, name: str) -> Chart:
    if len(text) > MAX_CHORDS_CHARACTERS:
        raise NotelakeError(f"{name} is over the limit of {MAX_CHORDS_CHARACTERS:,} characters.")
    lines = _plain_lines(text)
    try:
        if is_timed(text) and not any("|" in line for _, line in lines):
            chart = Chart(name, timed=timed_chords(text))
        else:
            chart = Chart(name, _blocks(lines))
    except RowError as error:
        raise NotelakeError(f"{name}, line {error.line}: {error.fault}") from error
    except NotelakeError as error:
        raise NotelakeError(f"{name}: {error}") from error
    if not chart.blocks and not chart.timed:
        raise NotelakeError(f'{name} holds no chords. Type them by bar: "| C | Am7 F/A |".')
    return chart


def timed_chords(text: str) -> list[Timed]:
    """Rows of start, end and chord; or of start and chord, with a last row that ends them by N."""
    without_remarks = re.sub(r"(?<=\S)[ \t]+#[^\r\n]*", "", text)
    rows = sorted(timed_rows(without_remarks, 1), key=lambda row: row.numbers)
    has_ends = any(len(row.numbers) > 1 for row in rows)
    timed = []
    for (line, times_s, words), after in zip(rows, [*rows[1:], None], strict=True):
        if len(times_s) != 1 + has_ends or not words:
            raise RowError(line, 'expected a start, an end and a chord, as in "0 2.5 Am7".')
        chord, next_s = _checked(" ".join(words), line), after.numbers[0] if after else math.inf
        start_s, end_s = times_s[0], times_s[1] if has_ends else next_s
        if not start_s <= end_s:
            raise RowError(line, "the chord ends before it starts.")
        if after and next_s < end_s - SNAP_S:
            raise NotelakeError(f"The chords of lines {line} and {after.line} overlap.")
        if end_s < math.inf:
            timed.append((start_s, min(end_s, next_s), chord))
        elif chord:
            raise RowError(line, "the last chord never ends. Add a line with that time and N.")
    return timed


def spans_of_bars(bars: list[Bar], timeline: Timeline, first_bar: int) -> tuple[ChordSpan, ...]:
    """Chords share their bar evenly, on its beats: the first of three in 4/4 takes two."""
    spans, name = [], OPEN
    for i, parts in enumerate(bars[: timeline.n_bars - first_bar], first_bar):
        start_q, end_q = timeline.bar_starts_q[i : i + 2].tolist()
        beats_q = np.cumsum([start_q, *timeline.beat_lengths_q(timeline.meters[i])])
        if len(parts) < len(beats_q):
            edges_q = beats_q[
                np.ceil(np.linspace(0, len(beats_q) - 1, len(parts) + 1) - 1e-9).astype(int)
            ]
        else:
            edges_q = np.linspace(start_q, end_q, len(parts) + 1)
        for part, from_q, to_q in zip(parts, edges_q.tolist(), edges_q[1:].tolist(), strict=False):
            name = name if part in HOLDS else part
            spans += [ChordSpan(from_q, to_q, parse_chord(name))] if name != OPEN else []
    return joined(spans)


def spans_of_timed(
    timed: list[Timed], timeline: Timeline, origin_q: float
) -> tuple[ChordSpan, ...]:
    """Times count from `origin_q`. Each change moves to the beat beside it, or else a sixteenth."""
    beats_q = np.append(timeline.beats_q, timeline.end_q)
    times_s = np.array([row[:2] for row in timed]) + timeline.seconds(origin_q)
    beats_s = timeline.seconds(beats_q)
    nearest = np.rint(np.interp(times_s, beats_s, range(len(beats_q)))).astype(int)
    is_on_beat = np.abs(beats_s[nearest] - times_s) < SNAP_S
    edges_q = np.where(is_on_beat, beats_q[nearest], np.rint(timeline.quarters(times_s) * 4) / 4)
    edges_q = np.minimum(edges_q, timeline.end_q).tolist()
    return joined(
        ChordSpan(a, b, chord) for (a, b), (_, _, chord) in zip(edges_q, timed, strict=True)
    )


def chart_text(song: Song) -> str:
    """Section by section, four bars to a row."""
    blocks = []
    for section in song.sections:
        bars = [bar_text(song, section.first_bar + i) for i in range(section.n_bars)]
        rows = [bars[i : i + BARS_PER_ROW] for i in range(0, len(bars), BARS_PER_ROW)]
        widths = [max(len(bar) for bar in bars[i::BARS_PER_ROW]) for i in range(len(rows[0]))]
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |\n" for row in rows]
        blocks.append(f"[{section.label}]\n{''.join(lines)}")
    return "\n".join(blocks)


def lab_text(song: Song, origin_q: float = 0.0) -> str:
    """Start, end and Harte label, in seconds from `origin_q`."""
    zero_s, rows = song.timeline.seconds(origin_q), []
    for span in song.chords:
        start_s, end_s = (
            max(song.timeline.seconds(q) - zero_s, 0) for q in (span.start_q, span.end_q)
        )
        if end_s - start_s > 1e-3:
            rows.append(
                f"{start_s:.3f}\t{end_s:.3f}\t{harte(span.chord, song.key_at(span.start_q))}\n"
            )
    return "".join(rows)


def bar_text(song: Song, bar: int) -> str:
    """In the fewest parts that read back with every change in its place."""
    timeline = song.timeline
    start_q, end_q = timeline.bar_starts_q[bar : bar + 2]
    inside = [
        s for s in song.chords if s.end_q > start_q + EPSILON_Q and s.start_q < end_q - EPSILON_Q
    ]
    changes_q = np.array([max(span.start_q, start_q) for span in inside])
    n_beats = len(timeline.beat_lengths_q(timeline.meters[bar]))
    n_sixteenths = round(4 * (end_q - start_q))
    places = np.zeros(0, int)
    n_parts = 1
    for n_parts in (1, 2, n_beats, 2 * n_beats, 3 * n_beats, max(n_sixteenths, 1)):
        probe = spans_of_bars([(["C", "D"] * n_parts)[:n_parts]], timeline, bar)
        apart_q = np.abs(changes_q[:, None] - [span.start_q for span in probe])
        places = apart_q.argmin(axis=1)
        if (apart_q.min(axis=1) < 0.02).all():
            break
    parts = [OPEN, *HOLDS[:1] * (n_parts - 1)]
    for place, span in zip(places, inside, strict=True):
        parts[place] = symbol(span.chord, song.key_at(span.start_q))
    return " ".join(parts)


def _checked(name: str, line: int) -> Chord | None:
    try:
        return parse_chord(name)
    except NotelakeError as error:
        raise RowError(line, str(error)) from error


def _plain_lines(text: str) -> list[tuple[int, str]]:
    """With their numbers, and without comments or what a spreadsheet adds."""
    typed = unicodedata.normalize("NFKC", text).translate(BAR_LINES).splitlines()
    lines = [(n, COMMENT.sub("", line).replace('"', "").strip()) for n, line in enumerate(typed, 1)]
    return [(number, line) for number, line in lines if line.strip(",;\t ")]


def _blocks(lines: list[tuple[int, str]]) -> list[Block]:
    has_bar_lines = any("|" in line for _, line in lines)
    blocks, repeat_from = [Block(None, 1)], 0
    for number, line in lines:
        tag = TAG.match(line)
        if tag and (label := label_of(next(filter(None, tag.groups()), ""))):
            blocks.append(Block(label, number))
            line, repeat_from = line[tag.end() :].strip(), 0
        elif not blocks[-1].bars and number < lines[-1][0] and _is_title(line, has_bar_lines):
            continue
        repeat_from = _add_bars(blocks[-1].bars, line, number, has_bar_lines, repeat_from)
    return [block for block in blocks if block.bars]


def _is_title(line: str, has_bar_lines: bool) -> bool:
    """Words above the chords, but not a row of chords with a slip in it."""
    words = [word for word in re.split(r"[\s,;]+", line) if word and word not in HOLDS]
    others = [word.strip(":!?.") for word in words if not is_chord(word)]
    has_word = any(word.isalpha() and (len(word) > 2 or not word.isascii()) for word in others)
    is_mostly_words = 2 * len(others) >= len(words) > 0
    return "|" not in line and is_mostly_words and (has_word or has_bar_lines)


def _add_bars(
    bars: list[Bar], line: str, number: int, has_bar_lines: bool, repeat_from: int
) -> int:
    """Add one line's bars with their repeats. Gives the bar to which the next `:|` returns."""
    first, n_times = len(bars), 1
    if times := TIMES.search(line):
        line, n_times = line[: times.start()], int(times[1])
    cells = re.split(r"\|+", line) if has_bar_lines else BETWEEN_CHORDS.split(line)
    for i, cell in enumerate(cells):
        if cell.startswith(":"):
            repeat_from = len(bars)
        parts = BAR_PART.findall(cell.strip(":; \t"))
        if parts == ["%"]:
            bars.append(bars[-1] if bars else [HOLDS[0]])
        elif parts and (has_bar_lines or parts[0] not in DASHES):
            for part in parts:
                if part not in (*HOLDS, OPEN):
                    _checked(part, number)
            bars.append(parts)
        elif has_bar_lines and 0 < i < len(cells) - 1 and ":" not in cell:
            bars.append([OPEN])
        if cell.endswith(":") and len(cell) > 1:
            bars += bars[repeat_from:] * (max(n_times, 2) - 1)
            n_times, repeat_from = 1, len(bars)
    bars += bars[first:] * (n_times - 1)
    return repeat_from
