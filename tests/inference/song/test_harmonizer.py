"""What the shipped harmonisers promise."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from lead_sheets import bar_chords, melody_song

from notelake.examples.tunes import TUNES
from notelake.features.harmony.agreement import agreement
from notelake.inference.song.harmonizer import (
    SHIPPED,
    SHIPPED_FOLDER,
    find_keys,
    harmonize,
    key_probabilities,
    load_harmonizer,
    needs_harmonizer,
)
from notelake.music.chords import parse_chord, symbol
from notelake.music.keys import C_MAJOR, Key, parse_key
from notelake.music.song import ChordSpan, Melody, Section, Song, one_voice
from notelake.music.timeline import Timeline
from notelake.support.errors import NotelakeError

ODE, ODE_CHORDS = TUNES[0].melody, TUNES[0].chords
LAMENT = "A4:2 C5 E5|D5 C5 B4:2|C5 A4 G#4 B4|E4:4|A4:2 C5 E5|F5 E5 D5:2|C5 A4 B4 G#4|A4:4"


@pytest.fixture(scope="module")
def default():
    return load_harmonizer()


def names(song, first_bar, stop_bar):
    """The chord of each beat."""
    start_q, end_q = song.timeline.bar_starts_q[[first_bar, stop_bar]]
    beats_q = [q + 0.01 for q in song.timeline.beats_q if start_q <= q < end_q]
    return [next(symbol(s.chord) for s in song.chords if s.start_q <= q < s.end_q) for q in beats_q]


def assert_covered(song):
    starts_q, ends_q = np.array([(span.start_q, span.end_q) for span in song.chords]).T
    assert [*starts_q, song.timeline.end_q] == pytest.approx([0, *ends_q], abs=2e-3)
    assert (ends_q > starts_q).all()


@pytest.mark.parametrize("name", SHIPPED)
def test_plain_tunes_get_their_usual_chords(name):
    song = melody_song(ODE, semitones=3)
    usual = tuple(replace(s, chord=s.chord.transposed(3)) for s in bar_chords(ODE_CHORDS))
    found = harmonize(song, load_harmonizer(name))
    assert found.keys == ((0.0, parse_key("Eb")),)
    assert agreement(replace(song, chords=usual), found.chords) > 0.6
    assert found.chords[-1].chord == parse_chord("Eb")
    assert found.chords == harmonize(song, load_harmonizer(name)).chords


def test_the_shipped_harmonisers_are_small_and_say_what_they_came_from():
    default, open_ = (load_harmonizer(name).provenance for name in SHIPPED)
    assert (default.license_tier, open_.license_tier) == ("research", "open")
    assert "POP909" in str(default.credits) and "POP909" not in str(open_.credits)
    assert default.lake is open_.lake is None
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.rglob("*.*")) < 3e6
    with pytest.raises(NotelakeError, match="not a harmoniser"):
        load_harmonizer("no-such-folder")


def test_a_signature_is_only_a_hint(default):
    song = replace(melody_song(LAMENT, semitones=5), keys=((0.0, C_MAJOR),))
    chances = key_probabilities(song, default)
    assert max(chances, key=chances.get) == parse_key("Dm")
    assert sum(chances.values()) == pytest.approx(1)
    vague, hint = melody_song("G4 A4 G4 D4"), parse_key("D")
    hinted = key_probabilities(replace(vague, keys=((0.0, hint),)), default)
    assert hinted[hint] > 3 * key_probabilities(vague, default)[hint]


def test_a_last_chorus_a_step_up_keeps_its_chords(default):
    song = melody_song(f"{ODE}|{ODE}|{ODE}")
    pitch = song.melody.pitch + 2 * (song.melody.start_q >= 128)
    song = replace(song, melody=song.melody._replace(pitch=pitch))
    assert find_keys(song, default) == ((0.0, C_MAJOR), (128.0, Key(2)))
    found = harmonize(song, default)
    assert names(found, 0, 16) == names(found, 16, 32)
    assert names(found, 32, 46) == [
        symbol(parse_chord(n).transposed(2)) for n in names(found, 0, 14)
    ]


def test_the_writers_chords_win_and_carry_to_the_next_verse(default):
    given = (
        *bar_chords("Am9 Bb13 F#m7b5 E7/G#"),
        ChordSpan(33.5, 34.75, parse_chord("Db")),
        ChordSpan(40, 44, None),
    )
    found = harmonize(replace(melody_song(f"{ODE}|{ODE}"), chords=given), default)
    assert set(given) <= set(found.chords)
    assert names(found, 16, 20) == names(found, 0, 4)
    assert_covered(found)


def test_the_writers_own_chords_need_nothing_fitted(default):
    song = melody_song(f"r:3 G4|{ODE}|r:4|r:4|r:4|r:3 G4|{ODE}", before=3, after=3)
    song = replace(song, chords=bar_chords(ODE_CHORDS, 4) + bar_chords(ODE_CHORDS, 24))
    assert not needs_harmonizer(song)
    found = harmonize(song, None)
    assert found.keys == ((0.0, C_MAJOR),) and found.chords == harmonize(song, default).chords
    assert key_probabilities(song, None) == key_probabilities(song, default)
    assert names(found, 0, 4)[::4] == names(found, 20, 24)[::4] == ["C", "G", "C", "G7"]
    assert names(found, 40, 43)[::4] == ["C", "G", "C"]

    lacking = replace(song, chords=song.chords[:5] + song.chords[6:])
    assert needs_harmonizer(lacking)
    with pytest.raises(NotelakeError, match="no chords"):
        harmonize(lacking, None)


def test_unsung_sections_take_their_chords_from_the_song(default):
    sections = (Section("intro", 0, 4), Section("verse", 4, 8), Section("outro", 12, 2))
    song = replace(melody_song(LAMENT, before=4, after=2), sections=sections)
    found = harmonize(song, default)
    assert names(found, 0, 4)[:14] == names(found, 4, 8)[:14]
    assert names(found, 3, 4)[-1] != names(found, 4, 5)[0]
    assert names(found, 12, 13) == names(found, 10, 11)
    assert set(names(found, 11, 12) + names(found, 13, 14)) == {"Am"}


@pytest.mark.parametrize("seed", range(40))
def test_any_song_is_covered(default, seed):
    chance = np.random.default_rng(seed)
    choices = chance.permutation([(4, 4), (3, 4), (6, 8), (7, 8), (2, 2), (1, 4), (5, 4), (1, 16)])
    meters = choices[chance.integers(1 + seed % 3, size=1 + seed)].tolist()
    timeline = Timeline(tuple(map(tuple, meters)), ((0.0, chance.uniform(40, 220)),))
    start_q = np.sort(chance.uniform(0, timeline.end_q, chance.integers(1, 2 + seed**2 // 8)))
    end_q = np.minimum(start_q + chance.exponential(2, len(start_q)), timeline.end_q)
    edges_q = np.sort(chance.uniform(0, timeline.end_q, (seed % 4 * 2))).reshape(-1, 2)
    given = tuple(ChordSpan(*pair, parse_chord("Ebsus4")) for pair in edges_q.tolist())
    melody = one_voice(start_q, end_q, chance.integers(0, 128, len(start_q)))
    found = harmonize(Song(timeline, melody, chords=given), default)
    assert_covered(found)
    assert set(given) <= set(found.chords) and all(span.chord for span in found.chords)


def test_a_song_without_notes_rests_on_its_tonic():
    silent = Song(Timeline(((4, 4),) * 2), Melody(*np.zeros((3, 0), int)), ((0.0, Key(4, True)),))
    assert harmonize(silent, None).chords == (ChordSpan(0, 8, parse_chord("Em")),)


def test_it_loads_nothing_heavy():
    code = (
        "import sys, notelake.inference.song.harmonizer as h; h.load_harmonizer(); "
        "sys.exit(bool({'torch', 'duckdb', 'mir_eval', 'music21'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
