"""Whole songs from the shipped accompanist."""

import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from accompanists import labels_of, roadmap
from hypothesis import given
from hypothesis import strategies as st
from songs import saved, song_of

from notelake.features.audio.chords import TimedChord
from notelake.features.sag import mel_codec
from notelake.inference.measures.chords import chord_f1
from notelake.inference.measures.rhythm import rhythm_f1
from notelake.inference.song.pipeline import make_song
from notelake.inference.song.sag.backing import sections_named, song_roadmap
from notelake.inference.song.sag.loading import SHIPPED, load_player
from notelake.inference.song.sag.long_form import accompany, audio_of, section_spans
from notelake.inference.song.sag.passes import passes
from notelake.inference.song.sag.prompts import spelled_out
from notelake.music.audio import SAMPLE_RATE
from notelake.music.chords import parse_chord
from notelake.music.song import Section
from notelake.support.errors import NotelakeError
from notelake.training.checkpoints import read_checkpoint

FORM = [("intro", 1), ("verse", 3), ("chorus", 2)]


@pytest.fixture(scope="module")
def player():
    return load_player(read_checkpoint(SHIPPED))


@pytest.fixture(scope="module")
def take(player):
    return accompany(player, roadmap(FORM))


def spans_of(lengths):
    return [range(*pair) for pair in pairwise(np.cumsum([0, *lengths]).tolist())]


def test_the_verse_comes_first_and_windows_start_with_a_section():
    labels, spans = ["intro", "verse", "chorus", "outro"], spans_of([200, 400, 400, 100])
    planned = passes(spans, labels, [True] * 4, 1024)
    assert [(p.section, p.first) for p in planned] == [(1, 200), (0, 0), (2, 200), (3, 600)]


@given(
    st.lists(
        st.tuples(
            st.integers(0, 3000), st.sampled_from(["intro", "verse", "chorus"]), st.booleans()
        ),
        min_size=1,
        max_size=12,
    ),
    st.sampled_from([16, 128, 1024]),
)
def test_every_due_frame_is_made_once_inside_its_window(sections, n):
    lengths, labels, due = zip(*sections, strict=True)
    is_due = np.repeat(due, lengths)
    times_made, is_fresh = np.zeros(len(is_due), int), all(due)
    for _, first, made in passes(spans_of(lengths), labels, due, n):
        assert 0 <= first <= made.start < made.stop <= first + n
        if is_fresh and times_made.any():  # it goes on from something
            assert times_made[first : first + n].any()
        times_made[made.start : made.stop] += 1
    assert (times_made == is_due).all()


def test_the_shipped_accompanist_follows_beats_and_chords(player, take):
    audio, labels = audio_of(player, take, 12), labels_of(FORM)
    chords = [TimedChord(c.start_s, c.end_s, parse_chord(c.text)) for c in labels["chords"]]
    assert rhythm_f1([beat.start_s for beat in labels["beats"]], audio, SAMPLE_RATE) > 0.85
    assert chord_f1(chords, audio, SAMPLE_RATE) > 0.8
    levels_db = 20 * np.log10(audio[:, 0].reshape(6, -1).std(axis=1))
    assert np.abs(np.diff(levels_db[:-1])).max() < 4 and not audio[-1].any()
    assert SHIPPED.stat().st_size < 8_000_000 and b'"lake\\": \\"' not in SHIPPED.read_bytes()


def test_a_changed_prompt_changes_its_own_section_alone(player, take):
    song = roadmap(FORM)
    song.sections[1] = song.sections[1]._replace(prompt="piano ballad, only piano, piano")
    again, verse = accompany(player, song, earlier=take), section_spans(song)[1]
    assert np.flatnonzero((again.latents != take.latents).any(axis=0)).tolist() == list(verse)
    cymbals = [own.latents[115:128, verse].mean() for own in (take, again)]
    assert cymbals[1] < cymbals[0] - 0.4


def test_a_single_section_and_a_condition_that_is_not_there(player):
    quick = replace(player, sampling=replace(player.sampling, steps=1))
    assert accompany(quick, roadmap([("chorus", 1)])).latents.shape == (256, 44)
    with pytest.raises(NotelakeError, match="no condition called vocal"):
        accompany(quick, roadmap([("chorus", 1)]), without=["vocal"])


def test_a_long_song_is_decoded_in_pieces_that_meet_exactly(take, monkeypatch):
    monkeypatch.setattr(mel_codec, "PHASE_ROUNDS", {1024: 2, 4096: 1})
    whole = mel_codec.decode(take.latents[:, :60])
    monkeypatch.setattr(mel_codec, "STEPS_PER_PIECE", 50)
    assert np.allclose(mel_codec.decode(take.latents[:, :60]), whole, atol=1e-4)


def test_styles_are_spelled_out_in_the_captions_words():
    verse, chorus = spelled_out(
        [Section("verse", 0, 4, "", "流行"), Section("chorus", 4, 4, "", "pop, no drums")]
    )
    assert verse.startswith("pop, piano") and verse.endswith(", drums") and "strings" not in verse
    assert "strings" in chorus and ", drums" not in chorus


def test_t5_gets_the_writers_own_words_unless_they_are_chinese(player):
    pretrained = replace(player, config=replace(player.config, size=None, conditions={}))
    song = song_of(
        sections=(Section("verse", 0, 1, "", "a wet day"), Section("chorus", 1, 1, "", "流行"))
    )
    own, translated = song_roadmap(pretrained, song, np.zeros(1, np.float32)).sections
    assert own.prompt == "a wet day" and translated.prompt.startswith("pop, ")


def test_sections_are_named_by_number_or_label():
    song = song_of(
        sections=tuple(
            Section(s, i, 1) for i, s in enumerate(["intro", "verse", "chorus", "verse"])
        )
    )
    for names, found in (
        (("2",), {1}),
        (("Verse",), {1, 3}),
        (("verse 2, intro", " 3"), {0, 2, 3}),
    ):
        assert sections_named(song, names) == found
    for name in ("0", "5", "bridge", "verse 3", "", "-1"):
        with pytest.raises(NotelakeError, match="It has: 1 intro, 2 verse"):
            sections_named(song, (name,))


def test_a_song_and_a_retake_of_its_intro(tmp_path, monkeypatch):
    monkeypatch.setattr("notelake.inference.song.band.render.render", None)
    monkeypatch.setitem(sys.modules, "notelake.models.sag.network", None)  # it needs no torch
    score, out = saved(tmp_path / "tune.mid", song_of("C4 E4 G4:2", tempo=280.0)), tmp_path / "song"
    made = make_song(score, out=out, backing="sag", chords="| C |", intro_bars=1)
    assert made.provenance.license_tier == "research" and "backing.mid" not in made.made
    before = np.load(out / "backing.npz")["latents"]
    assert {"backing.wav", "song.wav"} <= set(make_song(out=out, retake="intro").made)
    differs = (np.load(out / "backing.npz")["latents"] != before).any(axis=0)
    assert differs[:18].all() and not differs[18:].any()
    assert make_song(out=out).made == []

    (out / "backing.npz").write_bytes(b"PK")
    with pytest.raises(NotelakeError, match="damaged"):
        make_song(out=out)
    with pytest.raises(NotelakeError, match="is for --backing sag"):
        make_song(out=out, backing="band", retake=1)
    with pytest.raises(NotelakeError, match="band has no --checkpoint"):
        make_song(score, out=out, checkpoint=SHIPPED)
