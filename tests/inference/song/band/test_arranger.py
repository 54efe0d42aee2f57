from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

from notelake.inference.song.band.arranger import arrange
from notelake.inference.song.band.styles import style_names
from notelake.music.chords import parse_chord
from notelake.music.keys import C_MAJOR
from notelake.music.midi_reader import read_midi
from notelake.music.midi_writer import midi_bytes
from notelake.music.piece import DRUM_CHANNEL, select
from notelake.music.song import ChordSpan, Melody, Section, Song
from notelake.music.song_midi import on_timeline
from notelake.music.timeline import Timeline

FORM = (("intro", 2), ("verse", 4), ("chorus", 4), ("outro", 2))
TUNE = (72, 69, 65, 71)
SLACK_S = 0.03


def song_in(style, meters=((4, 4),), tempo=100.0, chords="C Am7 F/A G7", form=FORM):
    """A chord to the bar, and a long note to each sung bar."""
    n_bars = sum(n for _, n in form)
    timeline = Timeline((meters * n_bars)[:n_bars], ((0.0, tempo),))
    bars_q, firsts = timeline.bar_starts_q, np.cumsum([0, *(n for _, n in form)]).tolist()
    sections = [Section(label, firsts[i], n, style=style) for i, (label, n) in enumerate(form)]
    sung = np.arange(form[0][1], n_bars - form[-1][1])
    melody = Melody(bars_q[sung], bars_q[sung + 1], np.array(TUNE)[sung % 4])
    spans = map(ChordSpan, bars_q[:-1], bars_q[1:], map(parse_chord, cycle(chords.split())))
    return Song(timeline, melody, ((0.0, C_MAJOR),), (), tuple(spans), tuple(sections))


def notes_of(piece, name):
    tracks = [i for i, own in enumerate(piece.words.track_names) if name in own.lower()]
    return select(piece.notes, np.isin(piece.notes.track, tracks))


def pitched(piece):
    return select(piece.notes, piece.tracks.channel[piece.notes.track] != DRUM_CHANNEL)


def distance_s(times_s, notes):
    return np.abs(np.asarray(times_s)[:, None] - notes.onset_us / 1e6).min(1)


@pytest.mark.parametrize("style", [*style_names(), "reggae, no drums", "jazz, piano only"])
def test_every_beat_is_struck_in_any_meter_and_tempo(style):
    meters = [[(3, 4)], [(6, 8)], [(12, 8)], [(2, 2)], [(5, 4)], [(7, 8)], [(4, 4), (1, 4), (3, 8)]]
    for meter, tempo in zip(meters, (50.0, 220.0, 90.0, 180.0, 220.0, 130.0, 50.0), strict=True):
        song = song_in(style, tuple(meter), tempo)
        timeline = replace(song.timeline, tempos=((0.0, tempo), (17.0, tempo * 0.8)))
        piece = arrange(replace(song, timeline=timeline))
        beats_q = timeline.beats_q[timeline.beats_q <= timeline.bar_starts_q[-2]]
        assert distance_s(timeline.seconds(beats_q), piece.notes).max() < SLACK_S
        assert piece.seconds < timeline.end_s + SLACK_S
        assert not read_midi(midi_bytes(piece)).repairs


@pytest.mark.parametrize("style", style_names())
def test_the_band_keeps_to_the_key_and_clear_of_long_notes(style):
    song = song_in(style, chords="Cmaj7 Am7 C G7")  # B under the tune's C, and E under its F
    notes, seconds = pitched(piece := arrange(song)), song.timeline.seconds
    assert set(notes.pitch % 12) <= {0, 2, 4, 5, 7, 9, 11}
    notes = select(notes, ~np.isin(notes.track, notes_of(piece, "bass").track) & (notes.pitch > 50))
    for start_q, end_q, sung in zip(*song.melody, strict=True):
        overlaps = (notes.onset_us / 1e6 < seconds(end_q) - SLACK_S) & (
            (notes.onset_us + notes.duration_us) / 1e6 > seconds(start_q) + SLACK_S
        )
        assert overlaps.any()
        assert not (np.abs(sung - notes.pitch[overlaps]) % 12 == 1).any()


@pytest.mark.parametrize("style", ["pop", "jazz", "funk", "country"])
def test_the_bass_stays_on_the_note_after_the_slash(style):
    assert set(notes_of(arrange(song_in(style, chords="F/A")), "bass").pitch % 12) == {9}


def test_a_chord_off_the_beat_is_struck_there_and_no_chord_is_silence():
    spans = [(0, 9.5, "C"), (9.5, 16, "Ab"), (16, 20, "N.C."), (20, 48, "C")]
    chords = tuple(ChordSpan(start, end, parse_chord(name)) for start, end, name in spans)
    notes = pitched(arrange(replace(song_in("piano ballad", tempo=60.0), chords=chords)))
    start_s, end_s = notes.onset_us / 1e6, (notes.onset_us + notes.duration_us) / 1e6
    assert set(notes.pitch[abs(start_s - 9.5) < SLACK_S] % 12) == {8, 0, 3}
    assert set(notes.pitch[(end_s > 9.6) & (start_s < 15.9)] % 12) == {8, 0, 3}
    assert not ((end_s > 16 + SLACK_S) & (start_s < 20 - SLACK_S)).any()


def test_swing_gives_way_to_a_straight_melody_and_follows_a_swung_one():
    def phases(style, offbeat):
        starts_q = (np.arange(8, 40)[:, None] + [0, offbeat]).ravel()
        melody = Melody(starts_q, np.append(starts_q[1:], 40), np.full(64, 67))
        onset_s = arrange(replace(song_in(style, tempo=60.0), melody=melody)).notes.onset_us / 1e6
        sung = (onset_s > 8) & (onset_s < 40)
        return [set(np.rint(onset_s[which] * 6) % 6) for which in (sung, onset_s < 8)]

    assert phases("jazz", 1 / 2) == [{0}, {0, 4}]
    assert phases("rock", 2 / 3)[0] == {0, 4}


def test_the_form_is_heard():
    song = song_in("pop", tempo=60.0, form=(("intro", 4), *FORM[1:]))
    piece = arrange(song)
    bar = (piece.notes.onset_us / 1e6 + SLACK_S) // 4
    verse, chorus = (piece.notes.velocity[(bar >= at) & (bar < at + 4)] for at in (4, 8))
    assert len(chorus) > 1.5 * len(verse)
    drums = notes_of(piece, "drums")
    assert distance_s([32], select(drums, drums.pitch == 49)) < SLACK_S  # a crash, after a fill
    assert distance_s([31.5], select(drums, np.isin(drums.pitch, (38, 43, 45)))) < 0.3
    piano = notes_of(piece, "piano")
    quoted = piano.pitch[(piano.onset_us < 15e6) & (piano.pitch > 72)]
    assert quoted.tolist() == [pitch + 12 for pitch in TUNE]
    last = select(pitched(piece), pitched(piece).onset_us > 51.9e6)
    assert len(set(last.track)) > 2
    assert 3e6 < np.median(last.duration_us) < 3.5e6


def test_the_lead_answers_in_a_gap():
    song = song_in("folk with flute", tempo=60.0)
    melody = song.melody._replace(end_q=song.melody.start_q + 1)
    onset_s = notes_of(arrange(replace(song, melody=melody)), "flute").onset_us / 1e6
    answers_s = onset_s[(onset_s > 8) & (onset_s < 39.9)]
    assert len(answers_s) >= 16
    assert (answers_s % 4 > 1 - SLACK_S).all()


def test_a_style_for_each_section_fits_the_channels():
    texts = [f"{name} with {lead}" for name, lead in zip(style_names(), cycle(("sax", "flute")))]
    song = song_in("", form=(("intro", 1), *[("chorus", 2)] * len(texts), ("outro", 1)))
    sections = [replace(s, style=text) for s, text in zip(song.sections, cycle(texts))]
    piece = arrange(song := replace(song, sections=tuple(sections)))
    again = read_midi(midi_bytes(on_timeline(piece, song)))
    assert len(set(piece.tracks.channel)) == 16
    assert len(again.notes.pitch) == len(piece.notes.pitch)
    assert again.tracks.program.tolist() == piece.tracks.program.tolist()


def test_the_seed_decides():
    first, again, other = (midi_bytes(arrange(song_in("funk"), seed)) for seed in (1, 1, -2))
    assert first == again != other


def test_the_smallest_songs():
    one_bar = song_in("rock", form=(("outro", 1),))
    assert len(arrange(one_bar).notes.pitch)
    assert not len(arrange(song_in("piano only", chords="N.C.")).notes.pitch)
