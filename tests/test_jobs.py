"""Whole jobs as users do them: the README's commands, and the same from Python with Polars."""

import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
import webdataset
from lakes import notelake
from lead_sheets import musicxml
from midi_files import random_piece, unrelated, write_folder

from notelake.catalog.artifacts import register
from notelake.catalog.lake import open_lake
from notelake.catalog.split_check import check_split
from notelake.catalog.splits import split
from notelake.catalog.takedown import block
from notelake.examples.corpus import write_examples
from notelake.features.shard_writer import write_shards
from notelake.inference.batch.run import run_batch
from notelake.inference.song.pipeline import make_song
from notelake.ingest.run import ingest
from notelake.music.song_tables import chords_table, notes_table
from notelake.support.errors import NotelakeError

ROOT = Path(__file__).parent.parent
AWKWARD = """我的 [old] "tunes", it's #1 (100%)"""
# Added to the README's commands, to make them quick.
QUICKER = {"train": "--steps 2 --context 64", "batch": "--limit 1 --tasks compose --bars 2"}


@pytest.fixture
def home(tmp_path):
    (tmp_path / AWKWARD).mkdir()
    return tmp_path / AWKWARD


def test_the_readmes_commands(home):
    write_examples(home / "my-midi")
    shutil.copytree(ROOT / "examples" / "songs", home / "examples" / "songs")
    first, second = sorted((home / "my-midi").rglob("Minuet*.mid"))[:2]
    shutil.copy(first, home / "performance.mid")
    (home / "their-split.csv").write_text(f"file;split\n{first.name};train\n{second.name};test\n")

    text = "".join(re.findall("```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S))
    said = {}
    for line in re.findall("^notelake (.*)", text.replace("\\\n", ""), re.M):
        name, *rest = shlex.split(line, comments=True)
        rest += QUICKER.get(name, "").split()
        said[name] = notelake(name, *rest, cwd=home, status=int("--check" in rest))
    assert second.name in said["split"] and first.name in said["lineage"]
    assert "checkpoint" in said["block"] and "continued.mid" in said["block"]
    assert "0 failed" in said["batch"]
    for made in ("my-song/song.wav", "new-song/composed.mid", "piece.mid", "compared/report.html"):
        assert (home / made).stat().st_size


def test_a_clean_split_from_python(home):
    write_folder(home / "mine", unrelated(9) | {"again.mid": random_piece(0, 199)})
    files = pl.DataFrame({"File Name": ["0.mid", "again.mid", "1.mid"]})
    about = files.with_columns(composer=pl.Series(["A", None, "B"]))
    ingest(home / "lake", home / "mine", metadata=about, license="CC0-1.0", rights="cleared")
    theirs = files.with_columns(split=pl.Series(["train", "test", "test"]))
    assert check_split(home / "lake", theirs).n_held_out == 2

    lake = open_lake(home / "lake")
    query = 'SELECT path, composer FROM files JOIN theirs ON path = "File Name" ORDER BY path'
    assert pl.DataFrame(lake.sql(query, theirs=theirs))["composer"].to_list() == ["A", "B", None]
    with pytest.raises(NotelakeError, match="its own files"):
        lake.sql("FROM files", files=files)
    with pytest.raises(NotelakeError, match="The frame has no column named split"):
        check_split(lake, files)

    split(lake)
    write_shards(lake, out=home.parent / "shards")
    tars = sorted(map(str, (home.parent / "shards").glob("train-*.tar")))
    keys = [each["__key__"] for each in webdataset.WebDataset(tars, shardshuffle=False).decode()]
    in_train = pl.DataFrame(lake.sql("FROM splits")).filter(part="train")["piece_id"]
    assert sorted(keys) == sorted(in_train) and keys


def test_jobs_from_a_frame(home):
    jobs = pl.DataFrame({"task": "compose", "bars": [2, 3], "key": [None, "D minor"]})
    samples = run_batch(jobs, out=home / "batch").batch.samples
    assert [sample.status for sample in samples] == ["done", "done"]


def test_editing_a_song_from_python(home):
    melody, words = "C4 C4 G4 G4|A4 A4 G4:2|F4 F4 E4 E4|D4 D4 C4:2", "la " * 14
    (home / "sheet.musicxml").write_text(musicxml(melody, "C F G C", words))
    first = make_song(home / "sheet.musicxml", out=home / "song", intro_bars=1)
    bars = pl.DataFrame(chords_table(first.song))
    assert bars.filter(label="verse")["chords"].to_list() == ["C", "F", "G", "C"]

    edited = bars.with_columns(pl.col("chords").replace({"F": "Dm7", "G": "F G7"}))
    (home / "song" / "lyrics.txt").write_text("Row " + "la " * 13)
    second = make_song(out=home / "song", chords=edited)
    assert pl.DataFrame(chords_table(second.song)).equals(edited)
    before, after = (pl.DataFrame(notes_table(made.song)) for made in (first, second))
    assert after["syllable"][0] == "Row" and after["start_s"][0] == 2
    assert after.select("bar", "start_s", "pitch").equals(before.select("bar", "start_s", "pitch"))
    assert "song.wav" in second.made
    ingest(home / "lake", home / "sheet.musicxml")
    register(home / "lake", home / "song")
    touched = block(home / "lake", "sheet.musicxml", "the writer asked").affected
    assert str(home / "song") in touched["name"].to_pylist()
    with pytest.raises(NotelakeError, match="no option called cords"):
        make_song(out=home / "song", cords=edited)
