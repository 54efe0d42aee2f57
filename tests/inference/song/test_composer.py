"""Melodies for lyrics, by the starter that ships."""

import json
import shutil
from dataclasses import asdict, replace

import numpy as np
import pytest
from lakes import notelake
from songs import saved

from notelake.catalog.fingerprint import fingerprint
from notelake.features.melody.lead import STRONG, WEAK, Notes
from notelake.features.melody.likeness import KnownPieces, record_of
from notelake.features.melody.prosody import STRESS, prosody_of
from notelake.inference.song.composer.adapting import adapted
from notelake.inference.song.composer.compose import compose_melody
from notelake.inference.song.composer.loading import load_composer
from notelake.inference.song.composer.wishes import Wishes
from notelake.inference.song.folder import SongFolder
from notelake.inference.song.given_chords import chord_tone_share
from notelake.inference.song.pipeline import make_song
from notelake.inference.song.request import resolved
from notelake.inference.song.sources import keep_sources
from notelake.inference.song.writing import Desk, write_song
from notelake.music.chord_files import parse_chart, spans_of_bars
from notelake.music.keys import Key
from notelake.music.piece import batch_of
from notelake.music.score_reader import read_score
from notelake.music.song import lyric_lines, text_of
from notelake.music.song_midi import piece_of
from notelake.support.errors import NotelakeError

VERSE = "[Verse]\nI folded up the morning\nAnd set it on the stream\n"
CHORUS = "[Chorus]\nSail away, my paper boat\nDown to where the rivers go\n"
SECOND = "[Verse]\nThe moon is on the water\nAnd all the little stars are coming down\n"
AWKWARD = [
    "Oh",
    "so lo__ng, 1999\n哼\n" + "晚风吹过小河边" * 5,
    "[Verse]\n" + "la " * 19 + "\n[Verse]\nno\nyes\n[Outro]\n月亮 挂在 my window",
]


def tunes_of(song):
    """Each section's notes, from its first bar line."""
    tunes, starts_q = [], song.melody.start_q
    for section in song.sections:
        first_q, stop_q = song.span_q(section)
        own = (starts_q >= first_q - 1) & (starts_q < stop_q - 1)
        tunes.append(set(zip(starts_q[own] - first_q, song.melody.pitch[own], strict=True)))
    return tunes


@pytest.mark.parametrize(
    ("lyrics", "wishes"),
    [
        (AWKWARD[0], Wishes(tempo=30)),
        (AWKWARD[1], Wishes("jazz", voice_range=(48, 64))),
        (AWKWARD[2], Wishes(tempo=300, meter="3/4", attributes="density=high, syllabic=low")),
        (VERSE + SECOND, Wishes("ballad", key="F#m", voice_range=(60, 69), attributes="range=9")),
    ],
)
def test_every_syllable_is_sung_in_range_with_a_breath_before_each_line(lyrics, wishes):
    song = compose_melody(lyrics, wishes)
    lines, (start_s, end_s) = (
        lyric_lines(song.syllables),
        map(song.timeline.seconds, song.melody[:2]),
    )
    typed = [line for line in lyrics.splitlines() if not line.startswith("[")]
    assert [[*filter(str.isalnum, text_of(line))] for line in lines] == [
        [*filter(str.isalnum, t)] for t in typed
    ]
    assert [s.first_note + i for s in song.syllables for i in range(s.n_notes)] == [
        *range(len(start_s))
    ]
    assert all(s.n_notes >= 1 + 2 * (s.text == "long,") for s in song.syllables)
    rests_s = start_s[1:] - end_s[:-1]
    assert (end_s - start_s).min() > 0.11 and rests_s.min(initial=0) > -1e-9
    assert all(rests_s[line[0].first_note - 1] > 0.249 for line in lines[1:])
    assert (
        wishes.voice_range[0]
        <= song.melody.pitch.min()
        <= song.melody.pitch.max()
        <= wishes.voice_range[1]
    )
    assert song.melody.pitch[-1] % 12 == song.keys[0][1].tonic


def test_a_chorus_repeats_verses_share_a_tune_and_stresses_fall_on_beats():
    song = compose_melody(VERSE + CHORUS + SECOND + "[Chorus]")
    verse, chorus, second, again = tunes_of(song)
    assert chorus == again and len(verse & second) >= 0.8 * len(verse) > 2 * len(verse & chorus)
    is_strong = song.melody.start_q[[s.first_note for s in song.syllables]] % 2 == 0
    stress = prosody_of(song.syllables)[:, STRESS]
    assert is_strong[stress == STRONG].mean() > is_strong[stress == WEAK].mean() + 0.25


def test_untagged_lyrics_find_their_chorus():
    stanzas = [text.partition("\n")[2] for text in (CHORUS, VERSE, CHORUS)]
    song = compose_melody("\n".join(stanzas))
    assert [section.label for section in song.sections] == ["chorus", "verse", "chorus"]


def test_other_words_split_and_slur_the_notes_of_a_tune():
    tune = Notes(
        np.arange(4), np.array([0, 4, 8, 16]), np.array([4, 4, 8, 8]), np.array([60, 62, 64, 67])
    )
    more, fewer = (adapted(tune, np.zeros((n, 3), int), np.arange(0, 24, 2), 16) for n in (5, 3))
    assert (more.onset.tolist(), more.pitch.tolist()) == ([0, 4, 8, 12, 16], [60, 62, 64, 64, 67])
    assert fewer.onset.tolist() == [0, 4, 8, 16] and fewer.syllable[-2:].tolist() == [1, 2]


def test_an_attribute_moves_the_section_that_it_names():
    low, high = (
        compose_melody(VERSE + CHORUS, Wishes(attributes=f"Chorus： PM = {level}，"))
        for level in ("low", "9")
    )
    assert tunes_of(low)[0] == tunes_of(high)[0]
    heights = [np.mean([pitch for _, pitch in tunes_of(song)[1]]) for song in (low, high)]
    assert heights[1] > heights[0] + 3


def test_the_melody_follows_given_chords_and_a_reference():
    chart = parse_chart("| Em | C | Am | B7 |", "chords")
    reference = compose_melody(VERSE + CHORUS, Wishes(tempo=150, meter="3/4"))
    song = compose_melody(VERSE, Wishes(chords=chart, reference=reference))
    assert (song.keys[0][1], song.timeline.meters[0]) == (Key(4, True), (3, 4))
    assert song.timeline.quarters_per_minute == pytest.approx(150)
    assert chord_tone_share(song, spans_of_bars(chart.blocks[0].bars, song.timeline, 1)) > 0.7


@pytest.mark.parametrize(
    ("lyrics", "wishes", "message"),
    [
        (VERSE, Wishes(meter="7/8"), "4/4 or 3/4"),
        (VERSE, Wishes(emotion="angry"), "negative, neutral, positive"),
        (VERSE, Wishes(attributes="loudness=3"), "No attribute is called loudness"),
        (VERSE, Wishes(attributes="range=12"), "1 to 9"),
        (VERSE, Wishes(attributes="bridge: range=2"), "the lyrics have: verse"),
        ("la\nПривет", Wishes(), "line 2"),
        ("la\n" * 401, Wishes(), "400 lines"),
    ],
)
def test_what_cannot_be_composed_is_named(lyrics, wishes, message):
    with pytest.raises(NotelakeError, match=message):
        compose_melody(lyrics, wishes)


def test_a_melody_that_is_a_training_songs_is_written_again(monkeypatch):
    first = compose_melody(VERSE + CHORUS)
    trace = fingerprint(batch_of([piece_of(first)])).traces
    composer = replace(load_composer(), prints=[record_of(trace)])
    second = compose_melody(VERSE + CHORUS, composer=composer)
    for song, is_known in ((first, True), (second, False)):
        start_s = song.timeline.seconds(song.melody.start_q)
        assert (
            KnownPieces(composer.prints).shared_notes(start_s, song.melody.pitch).any() == is_known
        )
    monkeypatch.setattr("notelake.inference.song.composer.compose.MOST_REWRITES", 1)
    with pytest.raises(NotelakeError, match="keeps writing tunes"):
        compose_melody(VERSE + CHORUS, composer=composer)


def test_the_starter_holds_no_path():
    provenance = load_composer().provenance
    assert provenance.license_tier == "research" and '"/' not in json.dumps(asdict(provenance))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    home = tmp_path_factory.mktemp("composed")
    (home / "boat.txt").write_text(VERSE)
    options = ("--tempo", 160, "--intro-bars", 1, "--harmonizer", "open")
    assert "composed.mid" in notelake(
        "song", "--lyrics", home / "boat.txt", "--out", home / "song", *options
    )
    return home / "song"


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first, tmp_path / "moved")


def written(out, recompose=False, **options):
    """All but the sound."""
    folder = SongFolder(out)
    settings = resolved(options, folder)
    sources, remembered = keep_sources(settings, folder)
    song = write_song(desk := Desk(folder, settings, sources, recompose))[0]
    folder.commit(remembered)
    return song, desk


def test_the_song_takes_the_composers_tier_and_credits(first):
    assert json.loads((first / "provenance.json").read_text())["license_tier"] == "research"
    credits = (first / "CREDITS.txt").read_text()
    assert "Not commercially: the composer used" in credits and "TeleMelody" in credits


def test_only_recompose_replaces_the_melody(out):
    before, (song, desk) = (out / "composed.mid").read_bytes(), written(out)
    assert not desk.folder.made and not desk.notices
    moved, desk = written(out, seed=5, style="folk", transpose=2)
    assert (moved.melody.pitch == song.melody.pitch + 2).all()
    assert any("does not follow the change of seed" in notice for notice in desk.notices)
    written(out, recompose=True)
    assert (
        (out / "composed.earlier.mid").read_bytes() == before != (out / "composed.mid").read_bytes()
    )


def test_a_changed_line_is_fitted_and_a_new_one_refused(out):
    song = written(out)[0]
    (out / "lyrics.txt").write_text(VERSE.replace("the stream", "a silver stream"))
    longer = written(out)[0]
    n_first = lyric_lines(song.syllables)[1][0].first_note
    assert len(longer.syllables) == len(song.syllables) + 2
    assert longer.melody.start_q[:n_first] == pytest.approx(song.melody.start_q[:n_first])
    (out / "lyrics.txt").write_text(VERSE + "It carried off my worries")
    with pytest.raises(NotelakeError, match="--recompose"):
        written(out)
    assert len(lyric_lines(written(out, recompose=True)[0].syllables)) == 3


def test_an_edited_melody_is_sung_and_keeps_its_credit(out):
    score = read_score((out / "composed.mid").read_bytes(), "composed.mid", keeps_bars=True)[0]
    pitch = score.melody.pitch - 2 * (np.arange(len(score.melody.pitch)) == 3)
    saved(out / "composed.mid", replace(score, melody=score.melody._replace(pitch=pitch)))
    song, desk = written(out)
    assert song.melody.pitch.tolist() == pitch.tolist() and desk.folder.edited == ["composed.mid"]
    assert [credit.name for credit in desk.melody_credits] == ["the composer"]


def test_long_lines_and_slashes_come_back_from_the_file_as_they_were_typed(tmp_path):
    lines = ["晚风吹过小河边" * 9, "now/ and then"]
    (tmp_path / "long.txt").write_text("\n".join(lines))
    song = written(tmp_path / "song", lyrics=tmp_path / "long.txt")[0]
    assert [text_of(line) for line in lyric_lines(song.syllables)] == lines


def test_options_that_do_not_go_together(out, tmp_path):
    (other := tmp_path / "other.txt").write_text(CHORUS)
    score = shutil.copy(out / "composed.mid", tmp_path / "mine.mid")
    for options, message in (
        ({"lyrics": other, "out": out}, "made from boat.txt"),
        ({"score": score, "out": out}, "made from boat.txt"),
        ({"score": score, "out": tmp_path / "new", "meter": "3/4"}, "--meter is for composing"),
        ({"score": score, "out": tmp_path / "new", "recompose": True}, "--recompose is for"),
    ):
        with pytest.raises(NotelakeError, match=message):
            make_song(**options)
    assert not (tmp_path / "new").exists()
