"""Melodies from MusicXML and MIDI, and back."""

import io
import zipfile
from dataclasses import replace

import mido
import numpy as np
import pytest
import yaml
from songs import TWINKLE, TWINKLE_WORDS, lines_of, musicxml, placing, song_of

from notelake.examples.tunes import TUNES
from notelake.music.chords import parse_chord
from notelake.music.keys import Key
from notelake.music.lrc import lrc_text
from notelake.music.midi_writer import midi_bytes
from notelake.music.musicxml_writer import musicxml_bytes
from notelake.music.piece import Meters, Notes, Tempos, Tracks, Words, columns, concatenate, select
from notelake.music.score_reader import read_score
from notelake.music.song import ChordSpan, Section
from notelake.music.song_midi import piece_of
from notelake.music.timeline import Timeline
from notelake.music.ustx import ustx_text
from notelake.support.errors import NotelakeError

OPEN = '<barline§location="left"><repeat§direction="forward"/></barline>'
CLOSE = '<barline§location="right"><repeat§direction="backward"/></barline>'
ODE = song_of(TUNES[0].melody)


def ending(n):
    return f'<barline§location="left"><ending§number="{n}"§type="start"/></barline>'


def end_of_ending(n, repeats=False):
    back = '<repeat§direction="backward"/>' * repeats
    return f'<barline§location="right"><ending§number="{n}"§type="stop"/>{back}</barline>'


def words(text):
    return f"<direction><direction-type><words>{text.replace(' ', '§')}</words></direction-type></direction>"


def sheet(*bars, **options):
    return read_score(musicxml(*bars, **options), "sheet.xml")[0]


def midi(piece, **options):
    return read_score(midi_bytes(piece), "tune.mid", **options)


def score_times_s(song):
    return song.timeline.seconds(song.melody.start_q) - song.timeline.seconds(song.origin_q)


def test_repeats_endings_and_verses():
    song = sheet(
        "G4/1/Oh",
        f"{OPEN} C4/2/one/two D4/2/both",
        f"{ending(1)} E4/3/first G4/1//Ah {end_of_ending(1, True)}",
        f"{ending(2)} F4/4/second {end_of_ending(2)}",
    )
    assert placing(song) == "Oh one both first Ah two both second"
    assert song.origin_q == 3 and song.timeline.meters == ((4, 4),) * 5
    assert score_times_s(song)[:2].tolist() == [0, 0.5]


def test_verses_without_a_repeat_sign_are_all_sung():
    song = sheet(*(f"C4/4/a{n}/b{n}" for n in range(4)), "D4/4/refrain")
    assert placing(song) == "a0 a1 a2 a3 refrain b0 b1 b2 b3 refrain"


@pytest.mark.parametrize(
    ("marks", "order"),
    [
        ({1: "Fine", 3: "D.C. al Fine"}, "0 1 2 3 0 1"),
        ({1: "To Coda", 2: "D.C. al Coda", 3: "Coda"}, "0 1 2 0 1 3"),
    ],
)
def test_jumps(marks, order):
    bars = [f"C4/4/x{n} {words(marks[n]) if n in marks else ''}" for n in range(4)]
    assert placing(sheet(*bars)).replace("x", "") == order


def test_a_bar_divided_by_a_repeat_sign_is_one_bar():
    song = sheet("G4/1", "C4/3", f"D4/2 {CLOSE}", time=(3, 4))
    assert song.timeline.meters == ((3, 4),) * 5
    assert song.melody.start_q.tolist() == [2, 3, 6, 8, 9, 12]


def test_compressed_and_utf_16_sheets_read_alike():
    plain, archive = musicxml("C4/4/né"), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("META-INF/container.xml", "<container/>")
        file.writestr("score.xml", plain)
    for data in (archive.getvalue(), plain.decode().encode("utf-16"), b"\xef\xbb\xbf" + plain):
        assert placing(read_score(data, "any name")[0]) == "né"


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (b"la la", "a.txt", "neither a MIDI file nor MusicXML"),
        (b"PK\x03\x04", "a.mscz", "Export it as MusicXML"),
        (b"PK\x03\x04", "a.mxl", "damaged MusicXML"),
        (musicxml("C4/4")[:-9], "a.xml", "damaged MusicXML"),
        (b"<html/>", "a.xml", "not a MusicXML score"),
        (musicxml("r/4"), "a.xml", "no notes"),
        (midi_bytes(piece_of(song_of("C4:4 r:4000 C4"))), "a.mid", "limit of 30 minutes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(data, name, message):
    with pytest.raises(NotelakeError, match=f"{name}.*{message}"):
        read_score(data, name)


def full_song():
    notes = "r:3 G3|C4:.333333 D4:.333333 E4:.333334 F#4:1.5 G4:2.5 r:.25 A4:.75 B4 C5:3"
    timeline = Timeline(((4, 4), (4, 4), (3, 4), (4, 4)), ((0.0, 90.0), (8.0, 112.5)))
    names = ["N", "Cmaj7/E", "D7sus4", "F#m7b5", "G7(b9)", "C6(add9)"]
    edges_q = [0, 4, 5.5, 8, 9, 11, 15]
    return song_of(
        notes,
        "A 'little' mor_ning\nme & you",
        timeline=timeline,
        keys=((0.0, Key(7)), (11.0, Key(9, True))),
        chords=tuple(
            ChordSpan(a, b, parse_chord(n))
            for a, b, n in zip(edges_q, edges_q[1:], names, strict=False)
        ),
        sections=(Section("intro", 0, 1), Section("verse", 1, 3)),
        title="<Mine> & 你的",
    )


@pytest.mark.parametrize("write", [musicxml_bytes, lambda song: midi_bytes(piece_of(song))])
def test_exports_read_back(write):
    song = full_song()
    read = read_score(write(song), "file", keeps_bars=True)[0]
    assert np.allclose(read.melody, song.melody, atol=1e-3)
    assert read.timeline.meters == song.timeline.meters
    assert np.allclose(read.timeline.tempos, song.timeline.tempos, atol=1e-3)
    assert (read.keys, read.sections) == (song.keys, song.sections)
    assert [(s.first_note, s.ends_word) for s in read.syllables] == [
        (s.first_note, s.ends_word) for s in song.syllables
    ]
    if write is musicxml_bytes:
        assert (read.chords, read.title, placing(read)) == (song.chords, song.title, placing(song))


def test_a_played_melody_is_written_legibly():
    random = np.random.default_rng(0)
    start_q = ODE.melody.start_q + random.uniform(0, 0.05, len(ODE.melody.pitch))
    played = replace(ODE, melody=ODE.melody._replace(start_q=start_q, end_q=ODE.melody.end_q - 0.1))
    read = read_score(musicxml_bytes(played), "file")[0]
    assert np.array_equal(read.melody.start_q, ODE.melody.start_q)


def test_ustx_and_lrc():
    song = song_of("C4 D4 E4 F4 r:12 G4:2 A4:2", "hel_lo me\nyes no", title="no: 1")
    project = yaml.safe_load(text := ustx_text(song, "backing.wav"))
    notes = project["voice_parts"][0]["notes"]
    assert text.startswith("ustx_version") and project["name"] == "no: 1"
    assert [note["lyric"] for note in notes] == ["hello", "+~", "+", "me", "yes", "no"]
    assert (notes[4]["position"], notes[4]["duration"], notes[4]["tone"]) == (16 * 480, 960, 67)
    assert lrc_text(song).splitlines()[1:] == [
        "[00:00.00]hello me",
        "[00:02.00]",
        "[00:08.00]yes no",
        "[00:10.00]",
    ]


@pytest.mark.parametrize(
    ("kind", "texts", "charset"),
    [
        ("lyrics", "Twin|kle |twin|kle |lit|tle |star\r|How |I |won|der |what |you |are", "ascii"),
        ("text", "\\Twin|kle| twin|kle| lit|tle| star|/How| I| won|der| what| you| are", "ascii"),
        ("lyrics", "Twin-|kle|twin-|kle|lit-|tle|star|How|I|won-|der|what|you|are", "ascii"),
        (
            "lyrics",
            r"{@LATIN}{#Title=Star}{#}Twin|kle |twin|kle |lit|tle |star\r|How |I |won|der |what |you |are",
            "ascii",
        ),
        ("lyrics", "一|闪|一|闪|亮|晶|晶.|满|天|都|是|小|星|星.", "gb18030"),
    ],
)
def test_lyrics_in_midi(kind, texts, charset):
    file = mido.MidiFile(file=io.BytesIO(midi_bytes(piece_of(song_of()))), charset=charset)
    steps = np.diff(song_of().melody.start_q, prepend=0) * file.ticks_per_beat
    events = [
        mido.MetaMessage(kind, text=t, time=int(n))
        for t, n in zip(texts.split("|"), steps, strict=True)
    ]
    file.tracks.append(
        mido.MidiTrack([mido.MetaMessage("text", text="@KMIDI KARAOKE FILE"), *events])
    )
    file.save(file=(buffer := io.BytesIO()))
    expected = (
        ["一闪一闪亮晶晶.", "满天都是小星星."]
        if charset != "ascii"
        else TWINKLE_WORDS.replace(",", "").splitlines()
    )
    assert lines_of(read_score(buffer.getvalue(), "a.kar")[0]) == expected


def test_the_tune_is_found_among_other_tracks_or_taken_by_name():
    tune = piece_of(ODE)
    onset_us = np.repeat(np.arange(32) * 1_000_000, 3)
    chords = columns(
        Notes, onset_us, onset_us * 0 + 900_000, [60, 64, 67] * 32, [70] * 96, [0] * 96
    )
    bass = select(chords, slice(0, None, 3))
    notes = concatenate(
        [
            chords,
            bass._replace(pitch=bass.pitch - 24, track=bass.track + 1),
            tune.notes._replace(track=tune.notes.track + 2),
        ]
    )
    piece = replace(
        tune,
        notes=notes,
        tracks=columns(Tracks, [0, 1, 2], [0, 1, 2], [0, 33, 73]),
        words=Words(("Keys", "Low", "Flute")),
    )
    song, notices = midi(piece)
    assert np.array_equal(song.melody.pitch, ODE.melody.pitch) and "track 3 (Flute)" in notices[0]
    assert set(midi(piece, track="low")[0].melody.pitch) == {36}
    song, notices = midi(piece, track="1")
    assert set(song.melody.pitch) == {67} and "64 notes under it are left out" in notices[0]
    with pytest.raises(NotelakeError, match=r"tracks are 1 \(Keys\), 2 \(Low\), 3 \(Flute\)"):
        midi(piece, track="Vocal")


def test_legato_overlaps_lose_no_note():
    piece = piece_of(song_of("C4 D4 E4 F4 G4 F4 E4 D4"))
    song, notices = midi(
        replace(piece, notes=piece.notes._replace(duration_us=piece.notes.duration_us + 90_000))
    )
    assert not notices and song.melody.end_q[:-1].tolist() == list(range(1, 8))


@pytest.mark.parametrize(
    ("late_us", "meter", "us_per_quarter"),
    [(170_000, 4, 500_000), (1_330_000, 1, 500_000), (0, 4, 613_000)],
)
def test_bars_are_found_where_the_file_has_them_wrong_and_no_note_moves(
    late_us, meter, us_per_quarter
):
    piece = piece_of(song_of("|".join([TWINKLE] * 4)))
    onset_us = piece.notes.onset_us + late_us
    song, notices = midi(
        replace(
            piece,
            notes=piece.notes._replace(onset_us=onset_us),
            meters=columns(Meters, [0], [meter], [4]),
            tempos=columns(Tempos, [0], [us_per_quarter]),
        )
    )
    assert "bars of 4/4 were found" in notices[0]
    assert np.allclose(score_times_s(song), onset_us / 1e6, atol=1e-3)
    assert np.allclose((song.melody.start_q[::7] + 1) % 2, 1, atol=0.06)


def test_a_pickup_written_as_a_downbeat_is_found_unless_the_bars_are_to_be_kept():
    piece = piece_of(song_of("G3|" + "C4:2 E4:.5 C4:.5|E4:2 D4|" * 6, meter=(3, 4)))
    assert midi(piece)[0].origin_q == 2
    assert midi(piece, keeps_bars=True)[0].origin_q == 0


def test_karaoke_files_give_their_words_to_their_tunes(corpora):
    shares = []
    for path in sorted(corpora.glob("karaoke/**/*.mid"))[::4]:
        song = read_score(path.read_bytes(), path.name)[0]
        shares.append(sum(s.n_notes for s in song.syllables) / len(song.melody.pitch))
    assert np.mean(np.array(shares) > 0.7) > 0.75
