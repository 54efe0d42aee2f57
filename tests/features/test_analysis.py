"""The analysis of whole pieces, in the lake and in shards, and plans."""

import os
from dataclasses import replace

import numpy as np
import pytest
import webdataset
from hypothesis import given, settings
from hypothesis import strategies as st
from lakes import notelake, one
from midi_files import random_piece, write_folder

from notelake.catalog.audits import audit
from notelake.catalog.lake import open_lake
from notelake.catalog.splits import split
from notelake.catalog.takedown import block
from notelake.features.analysis import plan_contract as contract
from notelake.features.analysis.files import write_plan
from notelake.features.analysis.plan_text import plan_bytes, read_plan
from notelake.features.analysis.stored import plan_of, row_of
from notelake.features.analysis.whole import analyze_piece, prefix_of
from notelake.features.analyze import analyze
from notelake.features.build import build
from notelake.features.epc import contract as epc
from notelake.features.shard_format import open_shards
from notelake.features.shard_writer import write_shards
from notelake.music.piece import Meters, Notes, Pedals, Piece, Tracks, columns, select
from notelake.support import processes
from notelake.support.errors import NotelakeError

OPEN = {"license": "CC0-1.0", "rights": "cleared"}
AM, DM, E, C, F, G = (
    (45, 60, 64),
    (50, 62, 65),
    (40, 59, 68),
    (48, 64, 67),
    (41, 60, 69),
    (43, 59, 62),
)
THEME = [(AM, [76, 72, 69]), (DM, [77, 74, 69]), (E, [76, 71, 68]), (AM, [69, 72, 76])] * 2
MIDDLE = [(C, [79] * 6), (F, [81, 84] * 3), (G, [83, 86] * 3), (C, [84, 79] * 3)]
MIDDLE += [(F, [77, 81] * 3), (DM, [86, 77] * 3), (E, [83, 80] * 3), (E, [76, 80] * 3)]


def waltz(bars=THEME + MIDDLE + THEME, beat_us=500_000):
    """Oom-pah-pah in A minor, on the grid of 3/4 at 120. The middle is higher, louder and busier."""
    rows = []
    for n, ((bass, *chord), tune) in enumerate(bars):
        at, step, loud = 3 * n * beat_us, 3 * beat_us // len(tune), 50 + 6 * len(tune)
        rows += [(at, 3 * beat_us - 9000, bass, loud)]
        rows += [
            (at + beat * beat_us, beat_us // 2, p, loud - 10) for beat in (1, 2) for p in chord
        ]
        rows += [(at + i * step, step - 9000, p, loud) for i, p in enumerate(tune)]
    notes = columns(Notes, *zip(*sorted(rows), strict=True), [0] * len(rows))
    pedals = columns(Pedals, [0, 3 * beat_us // 2], [64, 64], [127, 0], [0, 0])
    return Piece(notes, pedals, meters=columns(Meters, [0], [3], [4]))


def test_what_is_said_of_a_waltz():
    found = analyze_piece(waltz())
    bars, theme, middle = found.bars, slice(0, 8), slice(8, 16)
    assert (found.meter[0], str(found.key[0]), found.has_returning_theme) == (
        "3/4",
        "A minor",
        True,
    )
    assert bars.start_s == pytest.approx(np.arange(24) * 1.5) and bars.tempo == pytest.approx(120)
    assert bars.density[[0, 8]] == pytest.approx([8 / 3, 11 / 3]) and bars.spread[0] == 31
    assert bars.register[middle].min() > bars.register[theme].max()
    assert bars.dynamics[middle].min() > bars.dynamics[theme].max()
    assert bars.pedal[:2] == pytest.approx([0.5, 0]) and bars.tension[2] > bars.tension[0]
    assert [found.chords.chord[row].root for row in bars.chords[:4, 0]] == [9, 2, 4, 9]
    assert not analyze_piece(waltz(THEME[:4] + MIDDLE)).has_returning_theme


def test_a_prefix_knows_nothing_of_what_follows():
    whole, other = waltz(), waltz(THEME + THEME[::-1])
    held = whole.notes.duration_us + 10**6 * (whole.notes.onset_us == 10_500_000) * (
        whole.notes.pitch == 45
    )
    other = replace(other, meters=columns(Meters, [0, 12_000_000], [3, 5], [4, 4]))
    pieces = (whole, other, replace(whole, notes=whole.notes._replace(duration_us=held)))
    plans = [
        plan_of(row_of(analyze_piece(prefix_of(piece, 11.2))), is_whole=False) for piece in pieces
    ]
    assert all(np.array_equal(plans[0], plan) for plan in plans) and len(plans[0].values) == 8
    assert plans[0].values[-2:, contract.COLUMN["is_last"]].tolist() == [1, 0]
    with pytest.raises(NotelakeError, match="No note starts before"):
        prefix_of(whole, 0)


@settings(max_examples=25)
@given(
    st.integers(0, 999),
    st.sampled_from([1, 2, 5, 40, 300]),
    st.sampled_from([0, 9]),
    st.sampled_from([1, 50]),
)
def test_any_piece_has_a_plan_that_survives_its_text(seed, n_notes, channel, stretch):
    piece = random_piece(seed)
    notes = select(piece.notes, slice(n_notes))
    piece = replace(
        piece,
        notes=notes._replace(onset_us=notes.onset_us * stretch),
        tracks=columns(Tracks, [0], [channel], [0]),
    )
    plan = plan_of(row_of(analyze_piece(piece)))
    assert (plan.values < contract.FIELD_SIZES).all() and not plan.confidences[
        plan.values == 0
    ].any()
    assert np.array_equal(read_plan(plan_bytes(plan), "plan.csv").values, plan.values)


def test_the_contract_has_not_changed():
    assert (contract.VERSION, len(contract.FIELDS), sum(contract.FIELD_SIZES)) == (1, 23, 621)
    assert all((np.diff(field.levels) > 0).all() for field in contract.FIELDS)


def test_a_typed_plan():
    text = (
        "My waltz\nBar;Key;Chord 1;Tempo;Role;of bar\n1;am;Am6;96,4;Main;\n;?;E7/G#;;;\n\n5;;;;;1\n"
    )
    numbers = contract.numbers_of(read_plan(text.encode("utf-16"), "plan.csv"))
    assert [numbers[name][0] for name in ("key", "root_1", "quality_1", "tempo", "role")] == [
        21,
        9,
        1,
        97,
        1,
    ]
    assert (numbers["bass_1"][1], numbers["lag"][4], numbers["relation"][4]) == (4, 4, 1)
    assert np.isnan(numbers["key"][1:]).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bar,tempo\n1,900", 'row 2: tempo is "900". It must be a number from 30 to 300'),
        ("bar,of_bar\n3,3", "of_bar is"),
        ("bar,role\n1,verse", "one of intro"),
        ("bar,mood\n1,sad", "no column mood"),
        ("bar\n2\n2", "bar 2 comes after bar 2"),
        ("notelake plan version 2\nbar\n1", "Upgrade notelake"),
    ],
)
def test_bad_plans_are_named(text, message):
    with pytest.raises(NotelakeError, match=message):
        read_plan(text.encode(), "plan.csv")


def test_the_lake_is_analysed_once_and_annotations_come_first(lake, add):
    add({"waltz.mid": waltz(), "other.mid": random_piece(0)})
    assert (analyze(lake).n_new, analyze(lake).n_new) == (2, 0)
    wanted = (
        "SELECT list(path) FROM file_facts WHERE is_minor AND meter = '3/4' AND tempo < 130 "
        "AND has_returning_theme"
    )
    assert one(lake, wanted) == ["waltz.mid"]
    own = "JOIN files USING (piece_id) WHERE path = 'waltz.mid'"
    assert one(lake, f"SELECT list(DISTINCT b.source) FROM beats b {own}") == ["grid"]
    assert one(
        lake, f"SELECT [chord, key, relation, (earlier_bar % 4)::TEXT] FROM bars {own} AND bar = 18"
    ) == ["D:min", "A minor", "repeat", "2"]
    for view in ("beats", "chords", "local_keys", "bars"):
        assert one(
            lake,
            f"SELECT bool_and(coalesce(confidence BETWEEN 0 AND 1 AND source != '', false)) FROM {view}",
        )

    beats = "".join(f"{n * 0.75} {n % 2 + 1}\n" for n in range(48))
    add({"waltz.beats.txt": beats, "waltz.lab": "0 36 F#", "waltz.key.txt": "Bb"})
    assert one(lake, f"SELECT count(*) FROM beats {own}") == 48
    assert analyze(lake).n_new == 1
    query = f"SELECT [meter, key, beats_source, chords_source] FROM analysis {own}"
    assert one(lake, query) in (
        ["2/4", "Bb major", "annotation", "annotation"],
        ["6/8", "Bb major", "annotation", "annotation"],
    )
    assert one(lake, f"SELECT [count(*)::TEXT, max(chord)] FROM bars {own}") == ["24", "F#:maj"]
    block(lake, "waltz.mid", "a request", purge=True)
    assert one(lake, "SELECT count(bar_start_s) FROM music_log") == 1 and analyze(lake).n_new == 0


def test_analysis_feeds_the_quality_tiers(corpora, lake, add):
    folder = next(corpora.glob("asap/**/Bach/Prelude/bwv_846"))
    played, score = (
        next(folder.glob("[A-Z]*.mid")).read_bytes(),
        (folder / "midi_score.mid").read_bytes(),
    )
    add(
        {
            "played.mid": played,
            "score.mid": score,
            "waltz.mid": waltz(),
            "metadata.csv": "path,quality\nwaltz.mid,gold",
        }
    )
    tiers = "SELECT list(quality_tier ORDER BY path) FROM file_facts"
    assert one(lake, tiers) == ["bronze", "bronze", "gold"]
    analyze(lake)
    assert one(lake, tiers) == ["silver", "bronze", "silver"]


def test_processes_give_what_threads_do(lake, add, tmp_path, monkeypatch):
    add({"waltz.mid": waltz(), "other.mid": random_piece(0)})
    split(lake)
    analyze(lake)
    in_threads = write_shards(lake, out=tmp_path / "threads").manifest
    monkeypatch.setattr(processes, "N_CORES", 2)
    monkeypatch.setattr(processes, "SECONDS_PER_PROCESS", 1e-6)
    with processes.python_workers(None, expected_s=1) as pool:
        assert pool.executor.submit(os.getpid).result() != os.getpid()
    assert write_shards(lake, out=tmp_path / "processes").manifest == in_threads


def test_a_plan_never_replaces_its_midi_file(tmp_path):
    source = write_folder(tmp_path, {"waltz.mid": waltz()}) / "waltz.mid"
    with pytest.raises(NotelakeError, match="is the input"):
        write_plan(source, source)


def test_shards_carry_plans_wherever_the_lake_has_analysis(lake, add, tmp_path):
    build(lake, write_folder(tmp_path / "mine", {"waltz.mid": waltz()}), analyze=True, **OPEN)
    add({"later.mid": random_piece(0)}, **OPEN)
    split(lake, "all", ratios=[1, 0, 0])
    manifest = write_shards(lake, "all", out=tmp_path / "shards").manifest
    assert (
        manifest["plan_version"],
        manifest["license_tier"],
        manifest["parts"]["train"]["n_bars"],
    ) == (1, "research", 24)
    samples = webdataset.WebDataset(
        [str(tmp_path / "shards/train-000000.tar")], shardshuffle=False
    ).decode()
    shards = open_shards(tmp_path / "shards")
    for row, sample in enumerate(samples):
        assert all(
            np.array_equal(sample[f"{name}.npy"], array)
            for name, array in shards.arrays(row).items()
        )
        if "plan.npy" in sample:
            assert len(shards.arrays(row)) == 9 and sample["plan_confidence.npy"].shape == (24, 23)
            is_note, ticks = epc.is_note(sample["epc.npy"]), epc.clocks_of(sample["epc.npy"])
            assert np.array_equal(sample["bar.npy"][is_note], ticks[is_note] // 375)
            assert (
                np.abs(sample["phase.npy"][is_note] - ticks[is_note] % 375 / 375 * 256).max() < 1.5
            )
    assert sorted(shards.index["n_bars"].to_pylist()) == [0, 24]
    assert not any(finding.rows.num_rows for finding in audit(lake))

    analyze(lake)
    with pytest.raises(NotelakeError, match="analysis_checksum"):
        write_shards(lake, "all", out=tmp_path / "shards")
    split(lake, "open", [1, 0, 0], "open")
    manifest = write_shards(lake, "open").manifest
    assert (
        manifest["license_tier"],
        manifest["n_plans_above_tier"],
        manifest["parts"]["train"]["n_bars"],
    ) == ("open", 2, 0)
    assert open_lake(lake).sql("FROM analysis").num_rows == 2


def test_the_plan_command(tmp_path):
    write_folder(tmp_path, {"in.mid": waltz()})
    assert "8 bars of 3/4 in A minor" in notelake(
        "plan", "in.mid", "--at", 12, "--out", "plan.csv", cwd=tmp_path
    )
    assert len(read_plan((tmp_path / "plan.csv").read_bytes(), "").values) == 8
