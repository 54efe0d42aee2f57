from dataclasses import replace

import numpy as np
import pytest
from songs import TWINKLE, TWINKLE_WORDS, lines_of, song_of

from notelake.inference.song.band.arranger import arrange
from notelake.inference.song.draft import at_tempo, in_key
from notelake.inference.song.harmonizer import harmonize, load_harmonizer
from notelake.inference.song.plan import Step, lay_out, make_plan, n_notes_left_out, plan
from notelake.inference.song.section_styles import with_styles
from notelake.inference.song.settings import Settings
from notelake.music.form import find_sections
from notelake.music.lyrics import parse_lyrics
from notelake.music.musicxml_reader import read_musicxml
from notelake.music.timeline import Timeline
from notelake.support.errors import NotelakeError

LOW = "C4 D4 E4 C4|D4 E4 F4:2|E4 D4 C4 D4|E4:3 r|C4 D4 E4 C4|D4 E4 F4:2|E4 D4 D4 B3|C4:3 r|"
HIGH = "A4:2 C5:2|B4 A4 G4:2|A4:2 G4 F4|G4:3 r|A4:2 C5:2|D5 C5 B4:2|A4 G4 A4 B4|C5:3 r|"


def form(song):
    return " ".join(f"{s.label}{s.tune}:{s.n_bars}" for s in song.sections)


def by_lyrics(notes, text):
    song, stanzas = song_of(notes, text), parse_lyrics(text)[0]
    return lay_out(song, make_plan(song, find_sections(song, stanzas), stanzas))


def test_the_form_is_found_from_what_repeats():
    song = plan(song_of(LOW + HIGH + "r:16|" + LOW + HIGH))
    assert form(song) == "intro:4 verseA:8 chorusB:8 interlude:4 verseA:8 chorusB:8 outro:4"


def test_tags_name_the_sections_and_may_ask_for_more():
    text = f"[Chorus]\n{TWINKLE_WORDS}[Guitar solo]\n[Bridge]\n{TWINKLE_WORDS}"
    song = by_lyrics(f"{TWINKLE}|{TWINKLE}", text)
    assert form(song) == "intro:4 chorusA:4 solo:4 bridgeA:4 outro:4"
    assert song.melody.start_q[14] == 48


@pytest.mark.parametrize(
    ("before", "intro_bars", "expected_q"),
    [
        ("", None, 16),
        ("", 0, 0),
        ("r:4", None, 16),
        ("r:24", None, 24),
        ("r:24", 2, 8),
        ("r:3 G3", None, 15),
        ("r:3 G3", 0, 3),
    ],
)
def test_the_intro_holds_the_pickup_and_the_scores_own_rest(before, intro_bars, expected_q):
    score = song_of(f"{before}|{LOW}")
    song = plan(score, intro_bars)
    assert song.melody.start_q[0] == expected_q
    assert np.array_equal(song.melody.start_q - song.origin_q, score.melody.start_q)


def test_meters_and_tempo_changes_stay_with_their_bars():
    timeline = Timeline(((3, 4),) * 3 + ((2, 4), (3, 4)), ((0.0, 90.0), (7.0, 60.0)))
    score = song_of("C4 D4 E4|F4:3|E4 D4 C4|D4:2|C4:3", timeline=timeline)
    song = plan(score)
    assert song.timeline.meters == ((3, 4),) * 7 + ((2, 4),) + ((3, 4),) * 5
    assert song.timeline.tempos == ((0, 90), (19, 60))
    assert at_tempo(song, 180).timeline.tempos[1][1] / at_tempo(song, 180).timeline.tempos[0][
        1
    ] == pytest.approx(2 / 3)


def test_sections_can_be_moved_repeated_and_cut_with_their_pickups():
    score = song_of("r:3 G3|C4:2 D4:2|E4:2 r A4|G4:2 F4:2|E4:2 r:2", "a b c d\ne f g h")
    verse, chorus = Step("verse", 2, 1), Step("chorus", 2, 3)
    song = lay_out(score, [Step("intro", 1), chorus, verse, chorus, Step("outro", 1)])
    assert lines_of(song) == ["e f g h", "a b c d", "e f g h"]
    assert song.melody.start_q[::4].tolist() == [3, 11, 19]
    assert n_notes_left_out(score, [Step("intro", 1), chorus]) == 4
    with pytest.raises(NotelakeError, match=r"pickup .* no room"):
        lay_out(score, [chorus])
    with pytest.raises(NotelakeError, match="bars 5 to 8 of the score, which has 5"):
        lay_out(score, [Step("verse", 4, 4)])


def test_styles_by_section():
    steps = [Step(label, 4) for label in ("verse", "chorus", "verse")]
    styles = [s.style for s in with_styles(steps, "warm folk; Chorus: rock, verse 2=no drums")]
    assert styles == ["warm folk", "rock", "warm folk, no drums"]
    with pytest.raises(NotelakeError, match="names a bridge"):
        with_styles(steps, "bridge: jazz")


@pytest.mark.parametrize(
    ("options", "key", "shift"),
    [
        ({}, "C major", 0),
        ({"key": "C"}, "C major", 0),
        ({"key": "Eb"}, "Eb major", 3),
        ({"key": "G"}, "G major", -5),
        ({"key": "Am"}, "A minor", 0),
        ({"transpose": 2}, "D major", 2),
        ({"key": "G", "transpose": 0}, "G major", 0),
    ],
)
def test_keys(options, key, shift):
    score = song_of(LOW + HIGH)
    song = in_key(score, Settings(**options), load_harmonizer())
    assert (str(song.keys[0][1]), song.transposition) == (key, shift)
    assert np.array_equal(song.melody.pitch, score.melody.pitch + shift)


def test_real_lead_sheets_keep_every_note_and_chord(corpora):
    harmonizer = load_harmonizer()
    for path in sorted(corpora.glob("openewld/dataset/*/*/*.mxl"))[::25]:
        score = read_musicxml(path)
        song = harmonize(replace(plan(score), keys=()), harmonizer)
        assert np.allclose(
            song.melody.start_q - song.origin_q, score.melody.start_q - score.origin_q
        )
        assert lines_of(song) == lines_of(score)
        assert {span.chord for span in score.chords} <= {span.chord for span in song.chords}
        assert arrange(song).seconds > song.timeline.seconds(song.melody.start_q[-1])
