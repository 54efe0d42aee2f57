"""Chords in text: by bar, as musicians type them, or timed in seconds."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..support.errors import NotelakeError
from .chords import Chord, harte, parse_chord, symbol
from .section_labels import label_of
from .song import ChordSpan, Song, joined
from .timeline import EPSILON_Q, Timeline

MAX_CHORDS_CHARACTERS = 500_000
BARS_PER_ROW = 4
SNAP_S = 0.08  # a change this near to a beat is on it
HOLDS = (".", "/", "-", "_", "–", "—")
OPEN = "?"
NUMBER = r"(\d+:)?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
TIMED_ROW = re.compile(
    rf"\"?({NUMBER})\"?[\s,;]+\"?({NUMBER})\"?[\s,;]+\"?([A-Za-z][^\"\t;]*?)\"?[\s,;]*"
)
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
    lines = unicodedata.normalize("NFKC", text).translate({ord(c): "|" for c in "¦│‖"}).splitlines()
    numbered = [
        (n, re.sub(r"(^|\s)#(\s.*|\w.*|$)", "", line).strip()) for n, line in enumerate(lines, 1)
    ]
    numbered = [(n, line) for n, line in numbered if line.strip(',;"\t ')]
    if any(TIMED_ROW.fullmatch(line) for _, line in numbered):
        chart = Chart(name, timed=list(_timed(numbered, name)))
    else:
        chart = Chart(name, [block for block in _blocks(numbered, name) if block.bars])
    if not chart.blocks and not chart.timed:
        raise NotelakeError(f'{name} holds no chords. Type them by bar: "| C | Am7 F/A |".')
    return chart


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
    nearest = np.rint(np.interp(times_s, timeline.seconds(beats_q), range(len(beats_q)))).astype(
        int
    )
    is_on_beat = np.abs(timeline.seconds(beats_q[nearest]) - times_s) < SNAP_S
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
    n_beats, n_sixteenths = (
        len(timeline.beat_lengths_q(timeline.meters[bar])),
        round(4 * (end_q - start_q)),
    )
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


def _checked(name: str, where: str) -> Chord | None:
    try:
        return parse_chord(name)
    except NotelakeError as error:
        raise NotelakeError(f"{where}: {error}") from error


def _timed(lines: list[tuple[int, str]], name: str) -> Iterator[Timed]:
    rows = []
    for number, line in lines:
        if match := TIMED_ROW.fullmatch(line):
            start_s, end_s = _seconds(match[1]), _seconds(match[3])
            if end_s < start_s:
                raise NotelakeError(f"{name}, line {number}: the chord ends before it starts.")
            rows.append((start_s, end_s, number, _checked(match[5], f"{name}, line {number}")))
        elif (rows or re.search(r"^\W*\d|\d[.,]\d", line)) and not line.lower().startswith("start"):
            raise NotelakeError(f'{name}, line {number}: expected "start end chord", not "{line}".')
    rows.sort(key=lambda row: row[:3])
    for (start_s, end_s, number, chord), after in zip(rows, [*rows[1:], None], strict=True):
        if after and after[0] < end_s - SNAP_S:
            raise NotelakeError(f"{name}: the chords of lines {number} and {after[2]} overlap.")
        yield start_s, min(end_s, after[0]) if after else end_s, chord


def _seconds(text: str) -> float:
    minutes, _, seconds = text.replace(",", ".").rpartition(":")
    return 60 * int(minutes or 0) + float(seconds)


def _blocks(lines: list[tuple[int, str]], name: str) -> list[Block]:
    blocks, repeat_from = [Block(None, 1)], 0
    has_bar_lines = any("|" in line for _, line in lines)
    for number, line in lines:
        tag = TAG.match(line)
        if tag and (label := label_of(next(filter(None, tag.groups()), ""))):
            blocks.append(Block(label, number))
            line, repeat_from = line[tag.end() :].strip(), 0
        bars = blocks[-1].bars
        if (
            has_bar_lines
            and "|" not in line
            and not bars
            and not (tag and blocks[-1].label and blocks[-1].line == number)
            and _is_heading(line)
        ):
            continue
        times = re.search(r"[\s(]*(?<![a-z])[x×] ?([2-9])\)?$", line, re.I)
        n_times, line, first = (
            (int(times[1]), line[: times.start()], len(bars)) if times else (1, line, len(bars))
        )
        cells = (
            re.split(r"\|+", line)
            if has_bar_lines
            else re.split(r"[\s;]+|,(?![^(]*\))|\s-\s", line)
        )
        for i, cell in enumerate(cells):
            if cell.startswith(":"):
                repeat_from = len(bars)
            if parts := re.findall(r"(?:\([^)]*\)|[^\s,])+", cell.strip(": \t")):
                if parts == ["%"]:
                    parts = bars[-1] if bars else [HOLDS[0]]
                for part in parts:
                    if part not in (*HOLDS, OPEN):
                        _checked(part, f"{name}, line {number}")
                bars += [parts] if has_bar_lines or parts != ["-"] else []
            elif has_bar_lines and 0 < i < len(cells) - 1 and ":" not in cell:
                bars.append([OPEN])
            if cell.endswith(":") and len(cell) > 1:
                bars += bars[repeat_from:] * (max(n_times, 2) - 1)
                n_times, repeat_from = 1, len(bars)
        bars += bars[first:] * (n_times - 1)
    return blocks


def _is_heading(line: str) -> bool:
    """A title above the chords."""
    try:
        for word in line.split():
            parse_chord(word)
    except NotelakeError:
        return True
    return False
