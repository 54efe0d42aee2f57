"""The song folder, as a writer uses it."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import soundfile
from lakes import notelake
from songs import TWINKLE, TWINKLE_WORDS, lines_of, musicxml, placing, saved, song_of

from notelake.inference.song import backings, given_score
from notelake.inference.song.band import render
from notelake.inference.song.harmonize_score import harmonize_score
from notelake.inference.song.pipeline import make_song
from notelake.inference.song.singer import sing as singer
from notelake.inference.song.singer.register import Register
from notelake.inference.song.singer.sing import sing
from notelake.music.audio import SAMPLE_RATE, read_audio, write_audio
from notelake.music.chords import symbol
from notelake.music.midi_reader import read_midi
from notelake.music.midi_writer import write_midi
from notelake.support.errors import NotelakeError
from notelake.support.progress import progress, unseen
from notelake.support.store import Store

CHORDS = "| C | F C | F C | G C |"
INTRO_S = 1.2
EXPORTS = {"song.musicxml", "song.ustx", "lyrics.lrc"}
SOUND = {"song.wav", "provenance.json"}
BAND = {"backing.mid", "backing.wav"}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    home = tmp_path_factory.mktemp("song [它's]")
    (home / "words.txt").write_text(TWINKLE_WORDS)
    score = saved(home / "tune.mid", song_of(tempo=200.0))
    make_song(score, lyrics=home / "words.txt", intro_bars=1, out=home / "song")
    return home


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first / "song", tmp_path / "moved")


@pytest.fixture
def unheard(monkeypatch):
    """For tests that do not listen: each stem is a moment of noise, which follows from its input."""

    def noise(*inputs):
        return np.random.default_rng(list(repr(inputs).encode())).uniform(-0.5, 0.5, (999, 2))

    monkeypatch.setattr(render, "render", lambda piece, *_: noise(np.sum(piece.notes[2:], axis=1)))
    monkeypatch.setattr(singer, "sing", lambda song, *_: noise(lines_of(song), song.melody.pitch))


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def set_chords(out, bars):
    (out / "chords.txt").write_text(f"| C | {bars} | F | G | C | C |")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def sung(song, start_s=0.0):
    """A take in sine waves, an octave down, that starts at this time in the song."""
    at_q = song.timeline.quarters(np.arange(start_s, song.timeline.end_s - 3, 1 / SAMPLE_RATE))
    note = np.searchsorted(song.melody.start_q, at_q, "right") - 1
    phase = 2 * np.pi * np.cumsum(220 * 2 ** ((song.melody.pitch[note] - 69) / 12)) / SAMPLE_RATE
    return (
        0.2
        * sum(np.sin(n * phase) / n for n in (1, 2, 3))
        * ((note >= 0) & (at_q < song.melody.end_q[note]))
    )


def first_sound_s(path):
    return np.argmax(np.abs(read_audio(path)[:, 0]) > 0.01) / SAMPLE_RATE


def test_the_folder(first):
    out = first / "song"
    info, mix = soundfile.info(out / "song.wav"), read_audio(out / "song.wav")
    assert (info.samplerate, info.channels) == (44_100, 2) and 0.3 < np.abs(mix).max() < 0.95
    assert (
        first_sound_s(out / "backing.wav") < 0.1 < first_sound_s(out / "vocal.wav") < INTRO_S + 0.05
    )
    written, melody = read_midi(first / "tune.mid").notes, read_midi(out / "melody.mid").notes
    assert np.array_equal(melody.pitch, written.pitch)
    assert np.array_equal(melody.onset_us, written.onset_us + INTRO_S * 1e6)
    assert (out / "chords.lab").read_text().splitlines()[-1].split()[1:] == ["10.800", "C:maj"]
    assert "Not commercially" in (out / "CREDITS.txt").read_text()


def test_the_same_seed_gives_the_same_song_and_another_does_not(first, tmp_path):
    options = {"lyrics": first / "words.txt", "intro_bars": 1, "out": tmp_path}
    make_song(first / "tune.mid", **options)
    assert contents(tmp_path) == contents(first / "song")
    assert make_song(first / "tune.mid", **options).made == []
    assert set(make_song(first / "tune.mid", seed=1, **options).made) == BAND | SOUND | {
        "vocal.wav"
    }


def test_edited_chords_remake_only_what_follows(out):
    set_chords(out, "Am | Dm7 | Em | Am/C")
    made = make_song(out=out)
    assert set(made.made) == BAND | SOUND | {"chords.lab", "song.musicxml"}
    assert made.edited == ["chords.txt"] and "A:min/b3" in (out / "chords.lab").read_text()
    edit(out / "chords.lab", "D:min7", "D:7")
    made = make_song(out=out)
    assert "D7" in [symbol(span.chord) for span in made.song.chords] and not made.stale


def test_an_edited_line_remakes_only_the_voice(out):
    edit(out / "lyrics.txt", "what you are", "who you are")
    made = make_song(out=out)
    assert set(made.made) == EXPORTS | SOUND | {"melody.mid", "syllables.csv", "vocal.wav"}
    assert lines_of(made.song)[1] == "How I wonder who you are"


def test_edited_syllables(out):
    edit(out / "syllables.csv", ",star,", ",moon,")
    assert "u" in make_song(out=out).song.syllables[6].sound
    row = (out / "syllables.csv").read_text().splitlines()[7]
    edit(out / "syllables.csv", row, row.rpartition(",")[0] + ",xing1")
    assert set(make_song(out=out).made) == SOUND | {"vocal.wav"}
    edit(out / "syllables.csv", "\n1,7,1,", "\n1,7,2,")
    with pytest.raises(NotelakeError, match="row 9: note 8 already has"):
        make_song(out=out)


def test_an_edited_plan(out, unheard):
    rows = [
        "section;bars;from_score_bar;style",
        "Intro;2;;",
        "verse;4;1;",
        "chorus;2;3;rock",
        "outro;1;;",
    ]
    (out / "plan.csv").write_text("\r\n".join(rows), "utf-16")
    made = make_song(out=out)
    assert lines_of(made.song)[1:] == ["How I wonder what you are"] * 2
    assert made.styles["rock"] == "rock" and made.song.melody.start_q[0] == 8


def test_an_edited_melody_keeps_its_words(out, unheard):
    piece = read_midi(out / "melody.mid")
    piece.notes.pitch[2] += 5
    write_midi(replace(piece, sung_cues=(), markers=()), out / "melody.mid")
    made = make_song(out=out)
    assert made.song.melody.pitch[2] == 72 and lines_of(made.song) == TWINKLE_WORDS.splitlines()
    assert "vocal.wav" in made.made and not made.stale


def test_an_edited_file_is_never_overwritten_and_is_named_when_stale(out, unheard):
    piece = read_midi(out / "backing.mid")
    write_midi(
        replace(piece, notes=piece.notes._replace(velocity=piece.notes.pitch)), out / "backing.mid"
    )
    assert set(make_song(out=out).made) == SOUND | {"backing.wav"}
    mine = (out / "backing.mid").read_bytes()
    set_chords(out, "Am | Dm | Em | Am")
    for _ in range(2):
        assert make_song(out=out).stale == {"backing.mid": ("chords",)}
    assert (out / "backing.mid").read_bytes() == mine
    write_midi(replace(piece, markers=()), out / "backing.mid")
    assert not make_song(out=out).stale  # edited after the warning
    (out / "backing.mid").unlink()
    assert set(make_song(out=out).made) == BAND | SOUND


def test_an_edit_that_no_longer_lines_up_stops_the_run_and_nothing_is_lost(out, unheard):
    edit(out / "chords.lab", "C:maj", "C:maj7")
    before = contents(out)
    with pytest.raises(NotelakeError, match=r"chords.lab was edited.*tempo"):
        make_song(out=out, tempo=220)
    assert contents(out) | {"song.json": b""} == before | {"song.json": b""}
    made = make_song(out=out, tempo=220, overwrite=True)
    assert (out / "chords.edited-1.lab").read_bytes() == before["chords.lab"] and not made.edited


def test_a_kill_while_writing_is_not_taken_for_an_edit(out, unheard, monkeypatch):
    renamed, rename = [], os.replace

    def dying(*paths):
        if len(renamed) == 3:
            raise KeyboardInterrupt
        renamed.append(rename(*paths))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", dying)
        make_song(out=out, transpose=2)
    made = make_song(out=out)
    assert not made.edited and read_midi(out / "melody.mid").notes.pitch[0] == 62


def test_a_full_disk_changes_nothing(out, unheard, monkeypatch):
    before, create = contents(out), Store.create

    def filling(store, name):
        if name == "song.wav":
            raise OSError("No space left on device")
        return create(store, name)

    monkeypatch.setattr(Store, "create", filling)
    with pytest.raises(OSError):
        make_song(out=out, transpose=2)
    assert contents(out) == before


def test_a_tilde_is_the_home_folder(out, unheard, monkeypatch):
    monkeypatch.setenv("HOME", str(out.parent))
    edit(out / "lyrics.txt", "what", "who")
    assert make_song(out="~/moved").edited == ["lyrics.txt"]
    with pytest.raises(NotelakeError, match="holds other files"):
        make_song(out / "melody.mid", out="~")


def test_a_changed_chord_leaves_the_other_bars_notes_as_they_were(out, unheard):
    def intro_and_first_bar():
        notes = read_midi(out / "backing.mid").notes
        return np.array(notes)[[0, 2, 3]][:, notes.onset_us < 2e6 * INTRO_S - 2e4].tolist()

    set_chords(out, "C | F | C | G")
    make_song(out=out)
    before = intro_and_first_bar()
    set_chords(out, "C | F | Am7 E7 | G")
    assert "backing.mid" in make_song(out=out).made and intro_and_first_bar() == before


def test_an_edited_line_moves_no_other_unless_it_needs_their_notes(tmp_path, unheard):
    score, out = saved(tmp_path / "tune.mid", song_of(tempo=200.0)), tmp_path / "song"
    before = make_song(score, lyrics="Come with me now\nto the blue sea\nand stay\n", out=out).song
    edit(out / "lyrics.txt", "Come with me now", "Come")
    assert make_song(out=out).song.syllables[1:] == before.syllables[4:]
    edit(out / "lyrics.txt", "Come", "Come with me now my own true love")
    assert "other lines have moved" in make_song(out=out).notices[0]


def test_an_edited_sound_and_a_later_edit_of_the_lyrics_are_both_sung(out, unheard):
    row = (out / "syllables.csv").read_text().splitlines()[7]
    edit(out / "syllables.csv", row, row.rpartition(",")[0] + ",xing1")
    make_song(out=out)
    edit(out / "lyrics.txt", "what you are", "who we are")
    for _ in range(2):
        made = make_song(out=out)
        assert made.song.syllables[6].sound == "xing1" and placing(made.song).endswith("who we are")
        assert "does not show the words" in made.notices[0]
        edit(out / "syllables.csv", "\n", "\n\n")


def test_frames_edit_bars_and_lines_as_an_editor_would(out, unheard):
    before = make_song(out=out)
    bars, lines = pl.DataFrame(before.chords), pl.DataFrame(before.lyrics)
    assert make_song(out=out, chords=bars.reverse(), lyrics=lines).made == []
    for chords in ("Em", "Dm7 G7"):
        made = make_song(
            out=out,
            chords=bars.filter(bar=3).with_columns(chords=pl.lit(chords)),
            lyrics=pl.DataFrame({"line": [2], "text": ["How I wonder who you are"]}),
        )
        changed = pl.DataFrame(made.chords).filter(pl.col("chords") != bars["chords"])
        assert changed.select("bar", "chords").rows() == [(3, chords)] and not made.notices
    assert lines_of(made.song) == [lines["text"][0], "How I wonder who you are"]
    assert made.edited == ["chords.txt", "lyrics.txt"]
    assert make_song(out=out, chords=bars).provenance.license_tier == "research"
    edit(out / "chords.txt", "[intro]", "# my notes\n[intro]")
    make_song(out=out, chords=changed)
    assert "my notes" in (out / "chords.edited-1.txt").read_text()
    with pytest.raises(NotelakeError, match='bar 2: "Xm" is not a chord'):
        make_song(out=out, chords=pl.DataFrame({"bar": [2], "chords": ["Xm"]}))
    with pytest.raises(NotelakeError, match="before this change of its transposition"):
        make_song(out=out, chords=bars, key="E")


def test_slips_that_can_be_played_are_pointed_out(out, unheard, monkeypatch):
    monkeypatch.setattr(given_score, "read_score", None)  # the folder remembers it
    (out / "chords.txt").write_text("[intro]\n| C |\n[verse]\n| C | F | G |\n[outro]\n| C |")
    (out / "plan.xlsx").write_bytes(b"")
    miscounted, unread = make_song(out=out).notices
    assert "line 3: the verse has 3 bars" in miscounted and "plan.xlsx is not read" in unread


def test_a_style_file_is_played_and_moves_with_the_folder(out, unheard, tmp_path):
    mine = tmp_path / "mine.toml"
    mine.write_text('[[parts]]\ninstrument="harp"\nplays="chords"\ntop="G4"\nquiet="X- x- x- x-"')
    assert make_song(out=out, style_file=mine).styles == {"": "mine.toml"}
    mine.unlink()
    assert make_song(out=out).made == []
    assert read_midi(out / "backing.mid").tracks.program.tolist() == [46]


def test_the_neural_backing_shows_its_own_progress(out, monkeypatch):
    def backing(brief, folder):
        with progress("Accompanying", 1) as advance:
            raise NotelakeError(f"{advance is not unseen}, after {len(brief.vocal())} samples")

    monkeypatch.setitem(backings.BACKINGS, "sag", backing)
    with pytest.raises(NotelakeError, match="True, after 476280"):
        make_song(out=out, backing="sag")


@pytest.mark.parametrize("start_s", [0.0, INTRO_S, 0.6])
def test_a_recording_is_put_in_its_place(out, tmp_path, start_s):
    write_audio(tmp_path / "take.wav", sung(make_song(out=out).song, start_s))
    made = make_song(out=out, vocal=tmp_path / "take.wav")
    assert first_sound_s(out / "vocal.wav") == pytest.approx(INTRO_S, abs=0.03)
    assert not BAND & set(made.made) and "our recording" in (out / "CREDITS.txt").read_text()


def test_a_song_from_a_recording_alone_follows_the_singer(tmp_path):
    score = song_of(f"r:4|{TWINKLE}|{TWINKLE}|r:4", TWINKLE_WORDS * 2, tempo=112.0)
    write_audio(tmp_path / "take.wav", sing(score, Register("female", 0)))
    made = make_song(vocal=tmp_path / "take.wav", bpm=110, intro_bars=1, out=tmp_path / "song")
    timeline = made.song.timeline
    delay_s = first_sound_s(tmp_path / "song/vocal.wav") - first_sound_s(tmp_path / "take.wav")
    beats_s = score.timeline.seconds(score.timeline.beats_q[4:]) + delay_s
    assert np.abs(beats_s[:, None] - timeline.seconds(timeline.beats_q)).min(axis=1).max() < 0.07
    assert (
        str(made.song.keys[0][1]) == "C major"
        and "notes and beats" in (tmp_path / "song/CREDITS.txt").read_text()
    )
    with pytest.raises(NotelakeError, match="keeps the pitch and timing"):
        make_song(out=tmp_path / "song", tempo=90)


@pytest.mark.parametrize("options", [{"chords": CHORDS}, {"harmonizer": "open"}])
def test_a_song_can_be_free_of_research_data(out, unheard, options):
    assert make_song(out=out, **options).provenance.license_tier == "open"
    assert "POP909" not in (out / "CREDITS.txt").read_text() + (out / "provenance.json").read_text()


def test_editing_the_harmonisers_chords_does_not_clear_their_tier(out, unheard):
    edit(out / "chords.lab", "C:maj", "C:maj7")
    assert make_song(out=out, harmonizer="open").provenance.license_tier == "research"


def test_chords_may_be_typed_in_the_key_that_is_asked_for(out, unheard):
    for typed in (CHORDS, "| D | G D | G D | A D |"):
        song = make_song(out=out, chords=typed, key="D").song
        assert song.melody.pitch[0] == 62
        assert {symbol(span.chord)[0] for span in song.chords} == {"D", "G", "A"}


def test_tagged_chords_give_the_intro(out, unheard):
    song = make_song(
        out / "sources/score/tune.mid", chords=f"[Intro] | Am | G7 |\n[Verse] {CHORDS}", out=out
    ).song
    assert [symbol(span.chord) for span in song.chords[:3]] == ["Am", "G7", "C"]
    assert song.melody.start_q[0] == 8
    with pytest.raises(NotelakeError, match="the song has no bridge"):
        make_song(out=out, chords=f"[Bridge] {CHORDS}")


def test_refusals_leave_nothing_behind(first, out, unheard, tmp_path):
    other, new = saved(tmp_path / "other.mid", song_of("C4 D4")), tmp_path / "new"
    (tmp_path / "words.rtf").write_text(r"{\rtf1 la}")
    for options, message in [
        ({"score": other, "out": out}, "holds a song made from tune.mid"),
        ({"score": other, "out": tmp_path}, "holds other files"),
        ({"score": other, "out": new, "lyrics": first / "words.txt"}, "line 1"),
        ({"score": other, "out": new, "chords": out / "chords.lab"}, "counts from the intro"),
        ({"score": other, "out": new, "tempo": float("nan")}, "--tempo"),
        ({"score": other, "out": new, "backing": "choir"}, "no backing"),
        ({"score": other, "out": new, "vocal": other}, "cannot be read as WAV"),
        ({"score": other, "out": new, "soundfont": other}, "SoundFont"),
        ({"out": new}, "Give a melody"),
        ({"out": out, "lyrics": new}, "does not exist"),
        ({"out": out, "chords": "C G Am F"}, "Bars may be typed too"),
        ({"out": out, "lyrics": tmp_path / "words.rtf"}, "as plain text"),
        ({"out": out, "intro_bars": 2.5}, "must be a whole number"),
        ({"out": "s3://bucket/song"}, "local folder"),
    ]:
        with pytest.raises(NotelakeError, match=message):
            make_song(**options)
    assert not new.exists() and contents(out) == contents(first / "song")
    (out / "melody.mid").write_bytes(b"")
    with pytest.raises(NotelakeError, match="delete it, to have it made again"):
        make_song(out=out)
    shutil.rmtree(out / "sources")
    with pytest.raises(NotelakeError, match="Copy your file there again"):
        make_song(out=out)
    (out / "song.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(NotelakeError, match="Upgrade notelake"):
        make_song(out=out)
    (out / "song.json").unlink()
    with pytest.raises(NotelakeError, match="has lost its"):
        make_song(out=out)


def test_harmonize_is_on_the_scores_clock_and_keeps_given_chords(tmp_path):
    score = saved(tmp_path / "tune.mid", song_of(f"r:3 G3|{TWINKLE}", origin_q=3.0))
    harmonize_score(score, tmp_path / "chords.lab", chords="| ? | Dm7 | ? | ? |")
    rows = [line.split() for line in (tmp_path / "chords.lab").read_text().splitlines()]
    assert (rows[0][0], rows[-1][1]) == ("0.000", "8.500") and ["2.500", "4.500", "D:min7"] in rows


def test_the_commands(tmp_path):
    (tmp_path / "sheet.xml").write_bytes(musicxml("C4/2/你 E4/2/好", "D4/2/hel- C4/2/lo"))
    styles = ("--style", "wobbly jazz", "--style", "outro: no drums")
    said = notelake(
        "song", "sheet.xml", *styles, "--tempo", 200, "--key", "D", "--out", "s", cwd=tmp_path
    )
    assert "transposed 2 semitones up, from C major to D major" in said
    assert "Not understood in the style: wobbly" in said and "no drums" in said
    assert "in D major" in notelake("harmonize", "s/melody.mid", "--out", "c.lab", cwd=tmp_path)
