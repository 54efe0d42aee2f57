"""`compose`, `continue` and `song --backing piano`, with the weights that ship."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from lakes import notelake, rows
from midi_files import piano, write_folder
from small_cadence import waltz
from songs import saved, song_of

from notelake.features.analysis.plan_contract import KEYS, numbers_of
from notelake.features.analysis.plan_text import read_plan_numbers
from notelake.inference.measures.obedience import obedience
from notelake.inference.piano.files import compose_midi, continue_midi
from notelake.inference.piano.player import STARTER, load_player
from notelake.inference.piano.sampling import Sampling
from notelake.inference.piano.wishes import Wishes
from notelake.inference.song.pianist import accompany
from notelake.inference.song.pipeline import make_song
from notelake.music.chord_files import parse_chart, spans_of_bars
from notelake.music.midi_reader import read_midi
from notelake.music.song import Section
from notelake.music.timeline import Timeline
from notelake.support.errors import NotelakeError

SCALE = [(200 * i, 160, 60 + i % 12, 64) for i in range(150)]
HELD = piano([*SCALE, (28_000, 5000, 40, 90)], [(27_000, 64, 101), (31_000, 64, 0)])


def composed(tmp_path, n_bars=16, seed=0, **wishes):
    played = compose_midi(tmp_path / "a.mid", n_bars, None, Sampling(seed=seed), Wishes(**wishes))
    return played.takes[0], numbers_of(played.takes[0].plan)


def test_the_starter_is_small_and_names_no_machine():
    assert sum(path.stat().st_size for path in STARTER.iterdir()) < 15e6
    provenance = load_player(None, "compose").provenance
    assert (provenance.license_tier, provenance.lake, provenance.parents[0].lake) == (
        "research",
        None,
        None,
    )


def test_composing_needs_no_torch(tmp_path):
    code = "import sys; from notelake.inference.piano.files import *; compose_midi(sys.argv[1], 4)"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules", tmp_path / "a.mid"],
        check=True,
    )
    assert len(read_midi(tmp_path / "a.mid").notes.pitch) > 8


@pytest.mark.parametrize(("n_bars", "seed"), [(16, 0), (16, 1), (32, 2), (64, 3)])
def test_a_composition_has_its_bars_follows_its_plan_and_ends_at_home(tmp_path, n_bars, seed):
    take, plan = composed(tmp_path, n_bars, seed)
    piece, key = read_midi(tmp_path / "a.mid"), KEYS[int(plan["key"][0])]
    assert len(take.bar_lines_s) == n_bars + 1 and not piece.repairs
    assert piece.keys.sharps[0] == key.sharps and len(piece.meters.numerator) == 1
    found = obedience(piece, take.plan, take.bar_lines_s)
    assert found.density.min() > 0 and found.register_error < 3 and found.chord_tone_share > 0.6
    is_last = piece.notes.onset_us > take.bar_lines_s[-2] * 1e6
    triad = {(key.tonic + step) % 12 for step in (0, 4 - key.is_minor, 7)}
    assert set(piece.notes.pitch[is_last] % 12) <= triad
    sounds_at_end = piece.notes.onset_us + piece.notes.duration_us > (piece.seconds - 0.01) * 1e6
    assert piece.notes.pitch[sounds_at_end].min() % 12 == key.tonic
    assert piece.seconds >= take.bar_lines_s[-1] - 0.01 and (plan["relation"] > 0).mean() > 0.15


def test_key_tempo_meter_form_and_chords_are_kept(tmp_path):
    wishes = {"key": "F# minor", "tempo": 111, "meter": "6/8", "form": "a4 b4 a'4"}
    take, plan = composed(tmp_path, None, chords="| F#m | D A | Bm7 | C#7 |", **wishes)
    piece = read_midi(tmp_path / "a.mid")
    assert np.diff(take.bar_lines_s) == pytest.approx([2 * 60 / 111] * 12)
    assert (piece.meters.numerator[0], piece.meters.denominator[0], piece.keys.sharps[0]) == (
        6,
        8,
        3,
    )
    assert plan["root_1"].tolist() == [6, 2, 11, 1] * 3 and plan["root_2"][1] == 9
    assert plan["lag"][8:10].tolist() == [8, 8] and plan["relation"][[4, 8]].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("chords", "key"), [("Am F C G Am Dm E7 Am", "A minor"), ("Eb Cm Ab Bb7", "Eb major")]
)
def test_chords_alone_give_the_key(tmp_path, chords, key):
    assert {str(KEYS[int(each)]) for each in composed(tmp_path, 8, chords=chords)[1]["key"]} == {
        key
    }


def test_a_saved_plan_gives_the_same_piece_and_an_edit_changes_it_from_there(tmp_path):
    first, _ = composed(tmp_path, tempo=97.5, key="C")
    data, plan = (tmp_path / "a.mid").read_bytes(), tmp_path / "a.plan.csv"
    composed(tmp_path, None, plan=plan)
    assert (tmp_path / "a.mid").read_bytes() == data

    table = [line.split(",") for line in plan.read_text("utf-8-sig").splitlines()]
    for row in table[-4:]:
        row[table[1].index("register")], row[table[1].index("dynamics")] = "80", ""
    plan.write_text(typed := "\n".join(";".join(row) for row in table))
    edited, _ = composed(tmp_path, None, plan=plan)
    before, after = (obedience(t.piece, t.plan, t.bar_lines_s).register for t in (first, edited))
    assert np.array_equal(before[:4], after[:4]) and after[-4:].mean() > 75
    assert plan.read_text() == typed
    moved = composed(tmp_path, None, plan=plan, key="D")[1]
    assert np.array_equal(
        moved["root_1"], (read_plan_numbers(typed.encode(), "")["root_1"] + 2) % 12
    )


def test_candidates_and_audio_from_the_command(tmp_path):
    said = notelake(
        "compose",
        "--bars",
        2,
        "--candidates",
        2,
        "--audio",
        "--seed",
        4,
        "--out",
        tmp_path / "b.mid",
    )
    composed(tmp_path, 2, 5)
    assert (tmp_path / "b-1.mid").read_bytes() != (tmp_path / "b-2.mid").read_bytes()
    assert (tmp_path / "b-2.mid").read_bytes() == (tmp_path / "a.mid").read_bytes()
    assert "2 bars of" in said and np.abs(soundfile.read(tmp_path / "b-1.wav")[0]).max() > 0.01


@pytest.mark.parametrize(
    ("n_bars", "wishes", "message"),
    [
        (0, {}, "from 1 to 512"),
        (8, {"form": "A4 B8"}, "does not add up"),
        (8, {"form": "A?"}, "a letter for each section"),
        (8, {"meter": "waltz"}, "like 3/4"),
        (8, {"tempo": 900}, "from 30 to 300"),
        (2, {"chords": "C F G"}, "3 bars of chords"),
        (8, {"chords": "C Hq"}, "Hq"),
        (500, {"tempo": 30, "meter": "12/4"}, "limit"),
    ],
)
def test_a_wish_that_cannot_be_met_is_refused(tmp_path, n_bars, wishes, message):
    with pytest.raises(NotelakeError, match=message):
        composed(tmp_path, n_bars, **wishes)
    assert not list(tmp_path.iterdir())


def test_a_continuation_keeps_the_prompt_and_sees_nothing_after_it(tmp_path):
    other_future = piano(
        [*SCALE[:145], (28_000, 1500, 40, 90), (29_100, 9, 99, 9)], [(27_000, 64, 101)]
    )
    write_folder(tmp_path, {"a.mid": HELD, "b.mid": other_future})

    def play(name, seed):
        continue_midi(tmp_path / name, 29, tmp_path / "out.mid", None, 4, Sampling(seed=seed))
        return (tmp_path / "out.mid").read_bytes()

    data = play("a.mid", 1)
    assert play("a.mid", 2) != data == play("b.mid", 1)
    piece = read_midi(data)
    onset, duration, pitch, *_ = piece.notes
    is_old = onset < 28_999_000
    assert sorted(zip(np.rint(onset[is_old] / 1000), pitch[is_old], strict=True)) == sorted(
        [(t, p) for t, _, p, _ in SCALE[:145]] + [(28_000, 40)]
    )
    assert duration[is_old & (pitch == 40)] >= 999_000
    assert (~is_old).sum() > 3 and piece.seconds >= 32 and not piece.repairs
    assert (piece.pedals.value[0], piece.pedals.value[-1]) == (101, 0)


def test_a_continuation_keeps_the_prompts_time_and_takes_wishes(tmp_path):
    write_folder(tmp_path, {"a.mid": waltz()})
    made = continue_midi(
        tmp_path / "a.mid", 24.7, tmp_path / "b.mid", None, 12, wishes=Wishes(chords="Am Dm")
    )
    take = made.takes[0]
    beats = take.piece.notes.onset_us[take.n_prompt_notes :] / 500_000
    assert np.mean(np.abs(beats - np.rint(beats * 2) / 2) < 0.1) > 0.8
    assert numbers_of(take.plan)["root_1"][take.bar_lines_s[:-1] > 24.7][:4].tolist() == [
        9,
        2,
        9,
        2,
    ]


def test_a_generation_traces_back_to_its_prompt_and_training_pieces(
    example_run, example_build, tmp_path
):
    known = example_build / "synthetic_tunes" / "Sakura 1.mid"
    write_folder(tmp_path, {"mine.mid": HELD})
    sources = {"a.mid": known, "b.mid": tmp_path / "a.mid", "c.mid": tmp_path / "mine.mid"}
    made = [
        continue_midi(source, 5, tmp_path / out, example_run.location, 1)
        for out, source in sources.items()
    ]
    assert [each.provenances[0].license_tier for each in made] == [
        "research",
        "research",
        "unknown",
    ]
    lineage = f"FROM lineage JOIN files USING (piece_id) WHERE location = '{tmp_path / 'b.mid'}'"
    assert rows(example_build / "lake", f"SELECT path {lineage} AND part = 'prompt'") == [
        ("Sakura 1.mid",)
    ]
    assert len(rows(example_build / "lake", f"SELECT path {lineage} AND part = 'train'")) > 30


@pytest.mark.parametrize(("at", "n_heard"), [(0, 0), (0.5, 3), (1.9, 10), (None, 151)])
def test_from_the_very_start_or_end(tmp_path, at, n_heard):
    write_folder(tmp_path, {"a.mid": HELD})
    take = continue_midi(tmp_path / "a.mid", at, tmp_path / "out.mid", None, 6).takes[0]
    assert take.n_prompt_notes == n_heard < len(read_midi(tmp_path / "out.mid").notes.pitch)


@pytest.mark.parametrize(
    ("at", "out", "message"),
    [
        (99, "b.mid", "ends at 33.0 s"),
        (-1, "b.mid", "cannot be -1"),
        (5, "a.mid", "is the input"),
        (5, "b.wav", "--audio"),
        (5, "notes.txt", "such as piece.mid"),
    ],
)
def test_refusals(tmp_path, at, out, message):
    write_folder(tmp_path, {"a.mid": HELD})
    with pytest.raises(NotelakeError, match=message):
        continue_midi(tmp_path / "a.mid", at, tmp_path / out)
    assert [path.name for path in tmp_path.iterdir()] == ["a.mid"]


def test_the_pianist_keeps_the_songs_time_and_chords_through_changes_of_both():
    timeline = Timeline(((4, 4),) * 4 + ((3, 4), (7, 8), (6, 8), (4, 4)), ((0, 90), (10, 120)))
    chart = parse_chart("| C | F G . Am | N.C. | Eb | Dm7 | G7 | F | C |", "chords")
    chords = spans_of_bars(chart.blocks[0].bars, timeline, 0)
    song = replace(song_of(), timeline=timeline, chords=chords, sections=(Section("verse", 0, 8),))
    notes = accompany(song, load_player(None, "compose"), 0).notes
    start_q = timeline.quarters(notes.onset_us / 1e6)
    assert np.abs(start_q * 4 - np.rint(start_q * 4)).max() < 0.2
    assert set(timeline.bar_at(start_q + 0.05)) == {0, 1, 3, 4, 5, 6, 7}
    spans = [next(s for s in chords if s.start_q <= q + 0.05 < s.end_q) for q in start_q]
    is_tone = [p % 12 in s.chord.pitch_classes for p, s in zip(notes.pitch, spans, strict=True)]
    assert np.mean(is_tone) > 0.9


def test_a_song_with_piano_backing_carries_the_models_terms(tmp_path):
    score = saved(tmp_path / "tune.mid", song_of(tempo=200.0))
    make_song(
        score,
        chords="| C | F C | F C | G C |",
        backing="piano",
        intro_bars=1,
        out=tmp_path / "song",
    )
    backing, mix = (
        soundfile.read(tmp_path / "song" / name)[0] for name in ("backing.wav", "song.wav")
    )
    assert len(backing) == len(mix) and np.abs(backing).max() > 0.01
    assert read_midi(tmp_path / "song" / "backing.mid").tracks.program.tolist() == [0]
    assert "Not commercially: the pianist" in (tmp_path / "song" / "CREDITS.txt").read_text()
