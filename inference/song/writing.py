"""The stages that need no audio: from the writer's files to a planned, worded, harmonised song.

Each keeps a file in the song folder, and goes on from that file if the writer has edited it.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...music.audio import read_audio
from ...music.chord_files import (
    Chart,
    chart_text,
    lab_text,
    parse_chart,
    spans_of_bars,
    spans_of_timed,
)
from ...music.form import entries, find_sections
from ...music.likeness import with_tunes
from ...music.lyrics import Line, Stanza, lyrics_text, parse_lyrics
from ...music.midi_reader import read_midi
from ...music.midi_song import song_of_piece
from ...music.midi_writer import midi_bytes
from ...music.score_reader import read_score
from ...music.song import UNSUNG_LABELS, ChordSpan, Section, Song, lyric_lines, text_of
from ...music.song_midi import piece_of
from ...support.errors import NotelakeError
from ...support.text import decode
from . import facts
from .credits import Credit, fitted_credit
from .draft import at_tempo, in_key, transposed, transposition_notice, with_chords
from .fitting import carry_over, fit_lyrics
from .folder import Kept, SongFolder
from .given_chords import check_tags, overlaid, tagged_spans
from .harmonizer import Harmonizer, find_keys, harmonize, load_harmonizer, needs_harmonizer
from .plan import Step, lay_out, make_plan, n_notes_left_out
from .section_styles import with_styles
from .settings import Settings, Source
from .sheets import plan_table, read_plan, read_syllables, syllable_table
from .singer.pronunciation import pronounce

SAME_TIME_S = 0.005
SAME_TUNE_SHARE = 0.8


@dataclass
class Desk:
    """What the stages share."""

    folder: SongFolder
    settings: Settings
    sources: dict[str, Source]
    recomposes: bool = False
    notices: list[str] = field(default_factory=list)
    melody_credits: tuple[Credit, ...] = ()

    @cached_property
    def harmonizer(self) -> Harmonizer:
        return load_harmonizer(self.settings.harmonizer)

    def harmonizer_for(self, song: Song) -> Harmonizer | None:
        return self.harmonizer if needs_harmonizer(song) else None

    def credits_for(self, song: Song) -> tuple[Credit, ...]:
        used = self.harmonizer_for(song)
        return (fitted_credit("the harmoniser", used.provenance),) if used else ()

    def name(self, file: str) -> str:
        return str(self.folder.path / file)


def write_song(desk: Desk) -> tuple[Song, tuple[Credit, ...]]:
    """Also gives the credits of its chords."""
    is_recorded, is_key_sure = desk.settings.origin == "vocal", False
    settings = replace(desk.settings, transpose=0) if is_recorded else desk.settings
    if settings.origin == "lyrics":
        from .composer.stage import composed

        made = composed(desk.folder, settings, desk.sources, desk.recomposes)
        score, sections, stanzas = made.score, made.sections, made.stanzas
        desk.melody_credits, is_key_sure = made.credits, not made.is_edited
        desk.notices += made.notices
    else:
        score, sections, stanzas = _worded(desk, _given_score(desk))

    chart = None
    if typed := desk.sources.get("chords"):
        chart = parse_chart(decode(typed.data), typed.name)
        score, notices = with_chords(score, chart, sections, settings)
        desk.notices += notices
    typed_at = score.transposition
    score = in_key(score, settings, desk.harmonizer_for(score), is_key_sure)
    desk.notices += [transposition_notice(score)] if score.transposition else []
    score = at_tempo(score, settings.tempo) if settings.tempo else score

    lengths = {block.label: len(block.bars) for block in chart.blocks} if chart else {}
    intro_bars = lengths.get("intro") if settings.intro_bars is None else settings.intro_bars
    steps = make_plan(score, sections, stanzas, intro_bars, lengths.get("outro"))
    song = _planned(desk, score, with_styles(steps, settings.style))
    if is_recorded and not _is_only_delayed(score, song):
        raise NotelakeError(
            "A recording is not cut up, so its sections must stay whole, in order and as far apart as "
            "they were sung. The intro and the outro can have any length."
        )
    if chart and "plan.csv" not in desk.folder.edited:
        check_tags(song, chart)
    if chart:  # the sections in which nobody sings exist only now
        unsung = [section for section in song.sections if section.label in UNSUNG_LABELS]
        spans = replace(song, chords=tagged_spans(song, chart, unsung))
        song = overlaid(song, transposed(spans, score.transposition - typed_at).chords)
    return _harmonized(desk, _pronounced(desk, _with_melody(desk, song)))


def _given_score(desk: Desk) -> Song:
    settings, source = desk.settings, desk.sources[desk.settings.origin]
    if settings.origin == "score":
        score, notices = read_score(source.data, source.name, settings.track, settings.keep_bars)
    else:
        from .from_vocal import song_of_vocal

        audio = read_audio(source.data, name=source.name)
        score, notices = song_of_vocal(audio, source.name, settings.bpm)
        score = replace(score, title=Path(source.name).stem)
    desk.notices += notices
    return replace(score, chords=()) if settings.reharmonize else score


def _is_only_delayed(score: Song, song: Song) -> bool:
    before_q, after_q = score.melody.start_q, song.melody.start_q
    return len(before_q) == len(after_q) and bool(np.ptp(after_q - before_q) < 1e-3)


def _worded(desk: Desk, score: Song) -> tuple[Song, tuple[Section, ...], list[Stanza]]:
    """The score with its words, its sung sections, and the stanzas that were typed."""
    given = desk.sources.get("lyrics")
    sections = find_sections(score)
    own = [] if given else stanzas_of(score, sections)
    text = decode(given.data) if given else lyrics_text(own)
    kept = desk.folder.keep("lyrics.txt", {"lyrics": text}, text.encode)
    if not given and not kept.is_edited:
        return score, sections, []
    name = given.name if given and not kept.is_edited else desk.name("lyrics.txt")
    text = decode(kept.data) if kept.is_edited else text
    if kept.is_edited and not text.strip():
        return replace(score, syllables=()), sections, []
    stanzas, notices = parse_lyrics(text, name)
    song = fit_lyrics(score, stanzas, name)
    if n_wordless := len(song.melody.pitch) - sum(s.n_notes for s in song.syllables):
        notices.append(
            f"The words leave {n_wordless} of the {len(song.melody.pitch)} notes to be sung on a vowel."
        )
    desk.notices += notices
    if [(s.label, s.style) for s in stanzas] == [(s.label, s.style) for s in own]:
        return song, sections, stanzas  # new words, in the old form
    return song, find_sections(song, stanzas), stanzas


def stanzas_of(score: Song, sections: tuple[Section, ...]) -> list[Stanza]:
    first_notes = entries(score)[0][[section.first_bar for section in sections[1:]]]
    stanzas = [Stanza(section.label) for section in sections]
    for line in lyric_lines(score.syllables):
        middle = line[len(line) // 2].first_note
        stanzas[np.searchsorted(first_notes, middle, "right")].lines.append(Line(0, text_of(line)))
    return [stanza for stanza in stanzas if stanza.lines]


def _planned(desk: Desk, score: Song, steps: list[Step]) -> Song:
    song = lay_out(score, steps)
    inputs = facts.of(song, "sections", "style", "tempo") | {"score": score.timeline.meters}
    kept = desk.folder.keep("plan.csv", inputs, lambda: plan_table(steps, song), frame=["score"])
    if not kept.is_edited:
        return song
    edited = read_plan(kept.data, desk.name("plan.csv"))
    if edited == steps:
        desk.notices.append(
            "In plan.csv the times are only for reading. To move a section, change the bars."
        )
    song = lay_out(score, edited)
    if n_left_out := n_notes_left_out(score, edited):
        desk.notices.append(f"plan.csv leaves out {n_left_out} of the score's notes.")
    return song


def _with_melody(desk: Desk, song: Song) -> Song:
    inputs = facts.of(song, *facts.CLOCK, "melody", "words", "key", "sections")
    kept = desk.folder.keep(
        "melody.mid", inputs, lambda: midi_bytes(piece_of(song)), frame=facts.CLOCK
    )
    return _edited_melody(desk, song, kept) if kept.is_edited else song


def _edited_melody(desk: Desk, song: Song, kept: Kept) -> Song:
    """Its notes, tempos and meters count, and its words too if those were changed in it."""
    name = desk.name("melody.mid")
    read, notices = song_of_piece(read_midi(kept.data, name), None, keeps_bars=True)
    desk.notices += notices
    *sections, last = song.sections
    n_bars = max(song.timeline.n_bars, int(read.timeline.bar_at(read.melody.end_q[-1] - 0.01)) + 2)
    meters = (*read.timeline.meters, *read.timeline.meters[-1:] * n_bars)[:n_bars]
    timeline, old = replace(read.timeline, meters=meters), song.timeline
    n_read = read.timeline.n_bars
    if meters[:n_read] == old.meters[:n_read] and n_bars == old.n_bars:
        drift_s = timeline.seconds(old.bar_starts_q[:n_read]) - old.seconds(
            old.bar_starts_q[:n_read]
        )
        timeline = (
            old if np.abs(drift_s).max() < SAME_TIME_S else replace(timeline, meters=old.meters)
        )
    edited = replace(
        song,
        timeline=timeline,
        melody=read.melody,
        sections=(*sections, replace(last, n_bars=n_bars - last.first_bar)),
        chords=song.chords if timeline.meters[: old.n_bars] == old.meters else (),
    )

    before, now = (
        set(zip(s.melody.start_q.round(1), s.melody.pitch, strict=True)) for s in (song, read)
    )
    if len(before & now) < SAME_TUNE_SHARE * len(now):
        edited = replace(
            edited, keys=find_keys(replace(edited, keys=read.keys), desk.harmonizer_for(edited))
        )
    words_before, words_now = (
        "".join(filter(str.isalnum, text_of(s.syllables))) for s in (song, read)
    )
    if words_now and words_now != words_before and "words" not in kept.changed:
        return with_tunes(replace(edited, syllables=read.syllables))
    return with_tunes(
        carry_over(song, edited, f"On the notes of {name}, the lyrics")
        if song.syllables
        else edited
    )


def _pronounced(desk: Desk, song: Song) -> Song:
    spoken = pronounce(song)
    inputs = facts.of(song, "number of notes", "words", "melody", "tempo")
    kept = desk.folder.keep(
        "syllables.csv", inputs, lambda: syllable_table(spoken), frame=["number of notes"]
    )
    return pronounce(
        replace(song, syllables=read_syllables(kept.data, desk.name("syllables.csv"), spoken))
    )


def _harmonized(desk: Desk, song: Song) -> tuple[Song, tuple[Credit, ...]]:
    """chords.lab follows chords.txt, and the band follows chords.lab."""
    used = desk.harmonizer_for(song)
    inputs = facts.of(song, "bars", "transposition", "melody", "key", "sections", "chords")
    by_bar = desk.folder.keep(
        "chords.txt",
        inputs | {"harmoniser": used and used.provenance.artifact_id},
        lambda: chart_text(harmonize(song, used)).encode(),
        desk.credits_for(song),
        ["bars", "transposition"],
    )
    song, credits = _completed(desk, song, by_bar, "chords.txt")
    timed = desk.folder.keep(
        "chords.lab",
        facts.of(song, *facts.CLOCK, "chords", "key"),
        lab_text(song).encode,
        credits,
        facts.CLOCK,
    )
    return _completed(desk, song, timed, "chords.lab") if timed.is_edited else (song, credits)


def _completed(desk: Desk, song: Song, kept: Kept, file: str) -> tuple[Song, tuple[Credit, ...]]:
    """The song with a file's chords. Whatever the file leaves open is harmonised."""
    song = replace(song, chords=_spans(song, parse_chart(decode(kept.data), desk.name(file))))
    credits = (*kept.credits, *(c for c in desk.credits_for(song) if c not in kept.credits))
    return harmonize(song, desk.harmonizer_for(song)), credits


def _spans(song: Song, chart: Chart) -> tuple[ChordSpan, ...]:
    if chart.timed:
        return spans_of_timed(chart.timed, song.timeline, 0.0)
    bars = [bar for block in chart.blocks for bar in block.bars]
    if len(bars) == song.timeline.n_bars:
        return spans_of_bars(bars, song.timeline, 0)
    if not any(block.label for block in chart.blocks):
        raise NotelakeError(
            f"{chart.name} has {len(bars)} bars, and the song has {song.timeline.n_bars}."
        )
    check_tags(song, chart)
    return tagged_spans(song, chart, song.sections)
