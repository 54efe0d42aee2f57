"""The writer's own chords, put in their places in a song."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...features.harmony.spans import filled
from ...music.chord_files import OPEN, Chart, spans_of_bars, spans_of_timed
from ...music.song import ChordSpan, Section, Song, joined
from ...support.errors import NotelakeError

MAX_TRAILING_BARS = 32  # chords may run on so far after the score, for an outro
TELLING_BARS = 8  # fewer chords may suit the tune by chance
CLEARLY_BETTER = 0.08  # in the share of the melody that is on chord tones


def with_chart(song: Song, chart: Chart, sections: Sequence[Section]) -> tuple[Song, list[str]]:
    """The chart's chords replace the song's wherever it gives any. Also gives notices.

    Timed chords are on the score's clock. Tagged bars go to the sections of that name, and
    untagged ones start where they suit the tune: at the score's first bar or its first sung one.
    """
    if chart.timed:
        end_q = song.timeline.quarters(chart.timed[-1][1] + song.timeline.seconds(song.origin_q))
        song = _reaching(
            song, int(np.ceil((end_q - song.timeline.end_q) / _last_bar_q(song) - 0.1)), chart
        )
        return overlaid(song, spans_of_timed(chart.timed, song.timeline, song.origin_q)), []
    if any(block.label for block in chart.blocks):
        return overlaid(song, tagged_spans(song, chart, sections)), []

    bars, first_sung = chart.blocks[0].bars, sections[0].first_bar
    last = sections[-1].first_bar + sections[-1].n_bars

    n_given = sum(bar != [OPEN] for bar in bars)

    def suits(first_bar: int) -> float:
        ends_with_tune = first_bar + len(bars) in (last, song.timeline.n_bars)
        fit = chord_tone_share(song, spans_of_bars(bars, song.timeline, first_bar))
        expected = 2 * ends_with_tune + (first_bar == first_sung) - (first_bar == 0 < song.origin_q)
        return fit * min(1, n_given / TELLING_BARS) + CLEARLY_BETTER * expected

    first_bar = max({0, max(first_sung - 1, 0), first_sung}, key=suits)
    song = _reaching(song, first_bar + len(bars) - song.timeline.n_bars, chart)
    notice = f"{chart.name} gives bars {first_bar + 1} to {first_bar + len(bars)} of the score"
    if first_bar + len(bars) < last - 1:
        notices = [f"{notice}, and the rest were harmonised."]
    else:
        notices = [f"{notice}."] if first_sung > 0 else []
    return overlaid(song, spans_of_bars(bars, song.timeline, first_bar)), notices


def tagged_spans(song: Song, chart: Chart, sections: Sequence[Section]) -> tuple[ChordSpan, ...]:
    """The second block of a name goes to the second section of that name, and the last to all later
    ones. A block that goes evenly into its section is repeated."""
    spans, seen = [], Counter[str]()
    for section in sections:
        blocks = [block for block in chart.blocks if block.label == section.label]
        if not blocks:
            continue
        block = blocks[min(seen[section.label], len(blocks) - 1)]
        if len(block.bars) > section.n_bars + 1 and seen[section.label] < len(blocks):
            raise NotelakeError(
                f"{chart.name}, line {block.line}: the {section.label} has {len(block.bars)} bars of "
                f"chords, and in the song it has {section.n_bars}. Cut bars, or lengthen it in plan.csv."
            )
        seen[section.label] += 1
        n_times, n_spare = divmod(section.n_bars, len(block.bars))
        bars = block.bars * (n_times if n_times and n_spare <= 1 else 1)
        spans += spans_of_bars(bars[: section.n_bars], song.timeline, section.first_bar)
    return joined(spans)


def check_tags(song: Song, chart: Chart) -> None:
    """No chord that the writer typed may go unused."""
    labels = dict.fromkeys(section.label for section in song.sections)
    for block in chart.blocks if any(block.label for block in chart.blocks) else ():
        if block.label not in labels:
            what = f"the song has no {block.label}" if block.label else "these chords have no tag"
            raise NotelakeError(
                f"{chart.name}, line {block.line}: {what}. Its sections are {', '.join(labels)}. "
                "Tag the lyrics alike, or type all the bars in order without tags."
            )


def overlaid(song: Song, spans: Sequence[ChordSpan]) -> Song:
    """The song's own chords stay only where `spans` leave room."""
    return replace(
        song, chords=joined(filled(replace(song, chords=tuple(spans)), song.chords).chords)
    )


def chord_tone_share(song: Song, spans: Sequence[ChordSpan]) -> float:
    """Of the melody that sounds over these chords."""
    start_q, end_q, pitch = song.melody
    on_chord = total = 0.0
    for span in spans:
        if span.chord:
            overlap_q = (np.minimum(end_q, span.end_q) - np.maximum(start_q, span.start_q)).clip(0)
            on_chord += overlap_q @ np.isin(pitch % 12, list(span.chord.pitch_classes))
            total += overlap_q.sum()
    return float(on_chord / total) if total else 0.0


def _last_bar_q(song: Song) -> float:
    return float(np.diff(song.timeline.bar_starts_q)[-1])


def _reaching(song: Song, n_more_bars: int, chart: Chart) -> Song:
    if n_more_bars > MAX_TRAILING_BARS:
        raise NotelakeError(
            f"{chart.name} runs on for {n_more_bars} bars after the score's {song.timeline.n_bars}, and "
            f"the limit is {MAX_TRAILING_BARS}. Is it for this song?"
        )
    meters = song.timeline.meters
    return replace(song, timeline=replace(song.timeline, meters=meters + meters[-1:] * n_more_bars))
