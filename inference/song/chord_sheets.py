"""chords.txt follows the melody, chords.lab follows chords.txt, and the band follows chords.lab."""

from dataclasses import replace

from ...music.chord_files import (
    Chart,
    chart_text,
    lab_text,
    parse_chart,
    spans_of_bars,
    spans_of_timed,
)
from ...music.song import ChordSpan, Song
from ...support.errors import NotelakeError
from ...support.text import decode
from . import facts
from .credits import Credit
from .desk import Desk
from .folder import Kept
from .frames import with_bars
from .given_chords import check_tags, tagged_spans
from .harmonizer import harmonize

LINED_UP_BY = ("bars", "transposition")


def harmonized(desk: Desk, song: Song) -> tuple[Song, tuple[Credit, ...]]:
    """Also gives the credits of its chords."""
    song, credits = _completed(desk, song, _by_bar(desk, song), "chords.txt")
    timed = desk.folder.keep(
        "chords.lab",
        facts.of(song, *facts.CLOCK, "chords", "key"),
        lab_text(song).encode,
        credits,
        facts.CLOCK,
    )
    return _completed(desk, song, timed, "chords.lab") if timed.is_edited else (song, credits)


def _by_bar(desk: Desk, song: Song) -> Kept:
    used = desk.harmonizer_for(song)
    inputs = facts.of(song, *LINED_UP_BY, "melody", "key", "sections", "chords")
    inputs["harmoniser"] = used and used.provenance.artifact_id

    def keep() -> Kept:
        return desk.folder.keep(
            "chords.txt",
            inputs,
            lambda: chart_text(harmonize(song, used)).encode(),
            desk.credits_for(song),
            LINED_UP_BY,
        )

    if "chords" not in desk.edits:
        return keep()
    if misfits := [key for key in desk.folder.changed("chords.txt", inputs) if key in LINED_UP_BY]:
        raise NotelakeError(
            f"The frame of chords is for the song as it was, before this change of its "
            f"{' and '.join(misfits)}. Make that change first, and then edit the new song's chords."
        )
    before = _with_chords_of(desk, song, keep(), "chords.txt")
    after = with_bars(before, desk.edits["chords"])
    desk.folder.edit("chords.txt", chart_text(before).encode(), chart_text(after).encode())
    return keep()


def _with_chords_of(desk: Desk, song: Song, kept: Kept, file: str) -> Song:
    text = decode(kept.data) if kept.is_edited else kept.data.decode()
    chart = parse_chart(text, desk.name(file))
    desk.notices += _miscounted(song, chart)
    return replace(song, chords=_spans(song, chart))


def _completed(desk: Desk, song: Song, kept: Kept, file: str) -> tuple[Song, tuple[Credit, ...]]:
    """The song with a file's chords. Whatever the file leaves open is harmonised."""
    song = _with_chords_of(desk, song, kept, file)
    credits = (*kept.credits, *(c for c in desk.credits_for(song) if c not in kept.credits))
    return harmonize(song, desk.harmonizer_for(song)), credits


def _miscounted(song: Song, chart: Chart) -> list[str]:
    """A bar too many or too few moves the chords after it, which is seldom meant."""
    if [block.label for block in chart.blocks] != [section.label for section in song.sections]:
        return []
    return [
        f"{chart.name}, line {block.line}: the {section.label} has {len(block.bars)} bars of chords, "
        f"and in the song it has {section.n_bars}. Check its bar lines."
        for block, section in zip(chart.blocks, song.sections, strict=True)
        if section.n_bars % len(block.bars)
    ]


def _spans(song: Song, chart: Chart) -> tuple[ChordSpan, ...]:
    if chart.timed:
        return spans_of_timed(chart.timed, song.timeline, 0.0)
    bars = [bar for block in chart.blocks for bar in block.bars]
    if len(bars) == song.timeline.n_bars:
        return spans_of_bars(bars, song.timeline, 0)
    if not any(block.label for block in chart.blocks):
        raise NotelakeError(
            f"{chart.name} has {len(bars)} bars, and the song has {song.timeline.n_bars}. Add or cut "
            "bars until they agree; plan.csv changes the song's length."
        )
    check_tags(song, chart)
    return tagged_spans(song, chart, song.sections)
