"""melody.mid, and what follows when the writer edits it."""

from dataclasses import replace

import numpy as np

from ...music.likeness import with_tunes
from ...music.midi_reader import read_midi
from ...music.midi_song import song_of_piece
from ...music.midi_writer import midi_bytes
from ...music.song import Song, text_of
from ...music.song_midi import piece_of
from ...music.timeline import Timeline
from . import facts
from .desk import Desk
from .fitting import carry_over
from .folder import Kept
from .harmonizer import find_keys

SAME_TIME_S = 0.005
SAME_TUNE_SHARE = 0.8  # with fewer of its notes left, a melody's key is found again


def with_melody(desk: Desk, song: Song) -> Song:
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
    old, timeline = song.timeline, _edited_timeline(song.timeline, read)
    edited = replace(
        song,
        timeline=timeline,
        melody=read.melody,
        sections=(*sections, replace(last, n_bars=timeline.n_bars - last.first_bar)),
        chords=song.chords if timeline.meters[: old.n_bars] == old.meters else (),
    )
    if _share_kept(song, read) < SAME_TUNE_SHARE:
        hinted = replace(edited, keys=read.keys)
        edited = replace(edited, keys=find_keys(hinted, desk.harmonizer_for(edited)))

    words_before, words_now = (
        "".join(filter(str.isalnum, text_of(s.syllables))) for s in (song, read)
    )
    if words_now and words_now != words_before and "words" not in kept.changed:
        edited = replace(edited, syllables=read.syllables)
    elif song.syllables:
        edited = carry_over(song, edited, f"On the notes of {name}, the lyrics")
    return with_tunes(edited)


def _edited_timeline(old: Timeline, read: Song) -> Timeline:
    """A MIDI file ends with its last note, and rounds its tempos. Neither is an edit."""
    timeline, n_read = read.timeline, read.timeline.n_bars
    n_bars = max(old.n_bars, int(timeline.bar_at(read.melody.end_q[-1] - 0.01)) + 2)
    meters = (*timeline.meters, *timeline.meters[-1:] * n_bars)[:n_bars]
    if meters[:n_read] != old.meters[:n_read] or n_bars != old.n_bars:
        return replace(timeline, meters=meters)
    timeline, lines_q = replace(timeline, meters=old.meters), old.bar_starts_q[:n_read]
    drift_s = np.abs(timeline.seconds(lines_q) - old.seconds(lines_q)).max()
    return old if drift_s < SAME_TIME_S else timeline


def _share_kept(song: Song, read: Song) -> float:
    """Of the notes that were read, those that the song had."""
    before, now = (
        set(zip(s.melody.start_q.round(1), s.melody.pitch, strict=True)) for s in (song, read)
    )
    return len(before & now) / len(now)
