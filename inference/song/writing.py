"""The stages that need no audio: from the writer's files to a planned, worded, harmonised song.

Each keeps a file in the song folder, and goes on from that file if the writer has edited it.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...music.chord_files import (
    Chart,
    parse_chart,
)
from ...music.form import entries, find_sections
from ...music.lyrics import Line, Stanza, lyrics_text, parse_lyrics
from ...music.song import UNSUNG_LABELS, Section, Song, lyric_lines, text_of
from ...support.errors import NotelakeError
from ...support.text import decode
from . import facts
from .chord_sheets import harmonized
from .credits import Credit
from .desk import Desk
from .draft import at_tempo, in_key, transposed, transposition_notice, with_chords
from .fitting import fit_lyrics, is_edit_of, lines_of, refit_lyrics
from .frames import Rows, with_lines
from .given_chords import check_tags, overlaid, tagged_spans
from .given_score import given_score, syllables_from, syllables_json
from .melody_file import with_melody
from .plan import Step, lay_out, make_plan, n_notes_left_out
from .section_styles import with_styles
from .sheets import plan_table, read_plan, read_syllables, syllable_table, with_new_words
from .singer.pronunciation import pronounce


def write_song(desk: Desk) -> tuple[Song, tuple[Credit, ...]]:
    """Also gives the credits of its chords."""
    is_recorded = desk.settings.origin == "vocal"
    settings = replace(desk.settings, transpose=0) if is_recorded else desk.settings
    score, sections, stanzas, is_key_sure = _score_and_words(desk)

    chart = None
    if typed := desk.sources.get("chords"):
        chart = parse_chart(decode(typed.data), typed.name)
        score, notices = with_chords(score, chart, sections, settings)
        desk.notices += notices
    typed_at = score.transposition
    score = in_key(score, settings, desk.harmonizer_for(score), is_key_sure)
    if score.transposition:
        desk.notices.append(transposition_notice(score))
    score = at_tempo(score, settings.tempo) if settings.tempo else score

    lengths = {block.label: len(block.bars) for block in chart.blocks} if chart else {}
    intro_bars = lengths.get("intro") if settings.intro_bars is None else settings.intro_bars
    steps = make_plan(score, sections, stanzas, intro_bars, lengths.get("outro"))
    song = _planned(desk, score, with_styles(steps, settings.style, desk.own_style))
    if is_recorded and not _is_only_delayed(score, song):
        raise NotelakeError(
            "A recording is not cut up, so its sections must stay whole, in order and as far apart as "
            "they were sung. The intro and the outro can have any length."
        )
    if chart:
        song = _with_unsung_chords(desk, song, chart, score.transposition - typed_at)
    return harmonized(desk, _pronounced(desk, with_melody(desk, song)))


def _score_and_words(desk: Desk) -> tuple[Song, tuple[Section, ...], list[Stanza], bool]:
    """Also its sung sections, the stanzas that were typed, and whether its key is beyond doubt."""
    if "lyrics" in desk.edits:
        _edit_lyrics(desk, desk.edits["lyrics"])
    if desk.settings.origin != "lyrics":
        return *_worded(desk, given_score(desk)), False
    from .composer.stage import composed

    made = composed(desk.folder, desk.settings, desk.sources, desk.recomposes)
    desk.melody_credits = made.credits
    desk.notices += made.notices
    return made.score, made.sections, made.stanzas, not made.is_edited


def _with_unsung_chords(desk: Desk, song: Song, chart: Chart, semitones: int) -> Song:
    """The sections in which nobody sings exist only once the song is planned."""
    if "plan.csv" not in desk.folder.edited:
        check_tags(song, chart)
    unsung = [section for section in song.sections if section.label in UNSUNG_LABELS]
    typed = replace(song, chords=tagged_spans(song, chart, unsung))
    return overlaid(song, transposed(typed, semitones).chords)


def _is_only_delayed(score: Song, song: Song) -> bool:
    before_q, after_q = score.melody.start_q, song.melody.start_q
    return len(before_q) == len(after_q) and bool(np.ptp(after_q - before_q) < 1e-3)


def _edit_lyrics(desk: Desk, rows: Rows) -> None:
    name = desk.name("lyrics.txt")
    if (data := desk.folder.read("lyrics.txt")) is None:
        raise NotelakeError(f"{name} is missing. Make the song again before you edit its lines.")
    before = parse_lyrics(decode(data), name)[0]
    texts = (lyrics_text(stanzas).encode() for stanzas in (before, with_lines(before, rows)))
    desk.folder.edit("lyrics.txt", *texts)


def _worded(desk: Desk, score: Song) -> tuple[Song, tuple[Section, ...], list[Stanza]]:
    """The score with its words, its sung sections, and the stanzas that were typed."""
    given, sections = desk.sources.get("lyrics"), find_sections(score)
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
    desk.notices += notices
    if given:
        song = _with_given_words(desk, score, stanzas, name)
    else:
        song = _with_edited_words(score, stanzas, name)
    if n_wordless := len(song.melody.pitch) - sum(s.n_notes for s in song.syllables):
        desk.notices.append(
            f"The words leave {n_wordless} of the {len(song.melody.pitch)} notes to be sung on a vowel."
        )
    if [(s.label, s.style) for s in stanzas] == [(s.label, s.style) for s in own]:
        return song, sections, stanzas  # new words, in the old form
    return song, find_sections(song, stanzas), stanzas


def _with_edited_words(score: Song, stanzas: list[Stanza], name: str) -> Song:
    """The score's own lines stay on their notes."""
    earlier = [(_as_parsed(text_of(line)), line) for line in lyric_lines(score.syllables)]
    if is_edit_of(earlier, stanzas):
        return refit_lyrics(score, stanzas, earlier, name)
    return fit_lyrics(score, stanzas, name)


def _as_parsed(line: str) -> str:
    """A score's line as it reads back from lyrics.txt: with plain quotes and punctuation."""
    with suppress(NotelakeError):
        return lines_of(parse_lyrics(line)[0])[0].text
    return line


def _with_given_words(desk: Desk, score: Song, stanzas: list[Stanza], name: str) -> Song:
    """Lines stay where the last run put them, unless an edited one needs their notes."""
    inputs = facts.of(score, "bars", "melody", "words")
    earlier = [
        (text, syllables_from(rows)) for text, rows in desk.folder.recall("lines", inputs) or ()
    ]
    if not is_edit_of(earlier, stanzas):
        song = fit_lyrics(score, stanzas, name)
    else:
        try:
            song = refit_lyrics(score, stanzas, earlier, name)
        except NotelakeError as refusal:
            try:
                song = fit_lyrics(score, stanzas, name)
            except NotelakeError:
                raise refusal from None
            desk.notices.append("An edited line needed more notes, so other lines have moved.")
    fitted = zip(lines_of(stanzas), lyric_lines(song.syllables), strict=False)
    desk.folder.remember(
        "lines", inputs, [(line.text, syllables_json(own)) for line, own in fitted]
    )
    return song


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


def _pronounced(desk: Desk, song: Song) -> Song:
    """Edited rows of syllables.csv hold until the lyrics change those very syllables."""
    folder, name = desk.folder, desk.name("syllables.csv")

    def table() -> bytes:
        spoken = pronounce(song)
        folder.remember("syllables", None, syllables_json(spoken.syllables))
        return syllable_table(spoken)

    inputs = facts.of(song, "number of notes", "words", "melody", "tempo")
    kept = folder.keep("syllables.csv", inputs, table, frame=["number of notes"])
    written = syllables_from(folder.recall("syllables", None) or syllables_json(song.syllables))
    rows = read_syllables(kept.data, name, len(song.melody.pitch), written)
    sung = with_new_words(rows, written, song.syllables)
    folder.stale.pop("syllables.csv", None)
    if sung != rows:
        desk.notices.append(
            "syllables.csv keeps your edits, and so does not show the words that have changed since. "
            "Those are sung as the lyrics have them."
        )
    return pronounce(replace(song, syllables=sung))
