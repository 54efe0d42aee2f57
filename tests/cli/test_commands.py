import csv
import io
import json
import re
import shutil
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lakes import command, notelake, run_here
from midi_files import random_piece, unrelated, write_folder
from songs import TWINKLE_WORDS, saved, song_of

from notelake.catalog.lake import open_lake
from notelake.cli import demo
from notelake.music.midi_reader import read_midi


def test_the_stages_one_by_one(tmp_path):
    write_folder(tmp_path / "mine", unrelated(6) | {"bad.mid": "x"})

    def run(*arguments, **options):
        return notelake(*arguments, cwd=tmp_path, **options)

    assert "1 not a MIDI file" in run("ingest", "lake", "mine")
    assert "6 families" in run("dedup", "lake", "--notes-only")
    assert "test 2" in run("split", "lake", "--ratios", "1,1,1", "--seed", 3)
    assert "undeclared_licenses" in run("audit", "lake", status=1)
    run("ingest", "lake", "mine", "--license", "CC0-1.0", "--rights", "cleared")
    assert "tier open" in run("shards", "lake", "--out", "shards")
    run("audit", "lake")
    assert "bits per note" in run(
        "train", "shards", "--model", "cadence-tiny", "--steps", 2, "--context", 64, "--out", "run"
    )
    assert "tier open" in run(
        "continue", "mine/0.mid", "--at", 10, "--checkpoint", "run", "--out", "more.mid"
    )
    assert read_midi(tmp_path / "more.mid").seconds > 35
    assert "generation" in run("register", "lake", "more.mid")


def test_tokens_there_and_back(tmp_path):
    write_folder(tmp_path, {"in.mid": random_piece(0)})
    for source, tokens in (("in.mid", "first"), ("out.mid", "second")):
        notelake("tokenize", source, "--out", tokens, cwd=tmp_path)
        notelake("detokenize", tokens, "--out", "out.mid", cwd=tmp_path)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert np.array_equal(read_midi(tmp_path / "out.mid").notes.pitch, random_piece(0).notes.pitch)
    np.save(tmp_path / "pickle.npy", np.array([{}]))
    assert "not a token file" in notelake(
        "detokenize", "pickle.npy", "--out", "x.mid", cwd=tmp_path, status=2
    )


def test_query_formats(example_build):
    query = "SELECT true a, sum(1) b, '=1+1' || chr(27) || '[red]é' c, -1.5 d FROM pieces"

    def output(format):
        return run_here("sql", example_build / "lake", query, "--format", format).stdout

    assert json.loads(output("json")) == [{"a": True, "b": 53, "c": "=1+1\x1b[red]é", "d": -1.5}]
    assert list(csv.reader(io.StringIO(output("csv").decode())))[1] == [
        "True",
        "53",
        "'=1+1\x1b[red]é",
        "-1.5",
    ]
    piped = subprocess.check_output(
        command("sql", example_build / "lake", query, "--format", "parquet")
    )
    assert pq.read_table(pa.BufferReader(piped))["c"].to_pylist() == ["=1+1\x1b[red]é"]
    assert "=1+1 [red]é" in output("table").decode()


def test_a_file_of_rows_is_whole_and_of_the_kind_that_its_name_says(lake, tmp_path):
    open_lake(lake, create=True)
    query = "SELECT i, 0.1::FLOAT a, 'ab'::BLOB b, ['nan'::DOUBLE] c FROM range(1001) t(i)"
    for name in ("rows.CSV", "rows.json", "rows.parquet"):
        notelake("sql", lake, query, "--out", tmp_path / name)
    assert (tmp_path / "rows.CSV").read_text().endswith("\n1000,0.1,6162,[nan]\n")
    last = json.loads((tmp_path / "rows.json").read_text())[-1]
    assert last == {"i": 1000, "a": 0.1, "b": "6162", "c": [None]}
    assert pq.read_table(tmp_path / "rows.parquet").num_rows == 1001
    assert "Give --format" in notelake("sql", lake, query, "--out", tmp_path / "r.xlsx", status=2)
    assert "is a folder" in notelake("sql", lake, query, "--out", tmp_path, status=2)
    assert "notelake analyze" in notelake("sql", lake, "FROM file_facts WHERE is_minor")
    assert "Note" not in notelake("sql", lake, "FROM key_signatures WHERE is_minor")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build lake nowhere", "nowhere does not exist"),
        ("sql nowhere SELECT", "is not a lake"),
        ("build lake . --out ..", "holds other files"),
        ("split lake --check a.csv --seed 1", "makes no split"),
        ("split lake --out a.csv", "notelake export"),
        ("split lake --ratios most", "three numbers"),
        ("tokenize nothing.mid --out t", "nothing.mid: No such file"),
        ("train nowhere --model cadence-12m --out run", "is not a shard folder"),
    ],
)
def test_errors_are_plain_and_leave_nothing(tmp_path, arguments, message):
    assert message in notelake(*arguments.split(), cwd=tmp_path, status=2)
    assert not list(tmp_path.iterdir())


def test_the_demo(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(demo, "TRAINING_STEPS", 5)
    monkeypatch.setattr(demo, "LAKE_JOBS", demo.LAKE_JOBS | {"limit": 1, "seconds": 2})
    monkeypatch.setattr(demo, "JOBS", demo.JOBS.replace("compose,16", "compose,2"))
    songs = shutil.copytree(demo.SONGS, tmp_path / "songs")
    assert all((songs / f"paper-boat.{kind}").exists() for kind in ("mid", "txt"))
    saved(songs / "paper-boat.mid", song_of(tempo=160.0))  # a shorter one
    (songs / "paper-boat.txt").write_text(TWINKLE_WORDS)
    monkeypatch.setattr(demo, "SONGS", songs)
    demo.run_demo(str(tmp_path / "demo"))
    said = capsys.readouterr().out
    assert "synthetic" in said and str(tmp_path / "demo") in said
    assert re.search(r"transposed and faster.mid +copy +Greensleeves 1.mid", said)
    assert re.search(r"excerpt.mid +excerpt +Minuet in G 1.mid", said)
    assert "16 samples, 2 of them from an earlier run; 0 failed" in said
    assert "band: 1 sample, tier open" in said
    assert (tmp_path / "demo" / "song" / "song.wav").stat().st_size > 10**6
    report = tmp_path / "demo" / "batch" / "report.html"
    assert said.strip().endswith(report.as_uri()) and "starter" in report.read_text()
