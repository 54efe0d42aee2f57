import hashlib
import json
import os
import shutil
import tarfile

import numpy as np
import pytest
import webdataset
from lakes import notelake, one, rows
from midi_files import midi, note, random_piece, track, unrelated

from notelake.catalog.splits import split
from notelake.features import shard_writer
from notelake.features.epc.encoder import encode
from notelake.features.epc.performance import performance_of
from notelake.features.shard_format import open_shards, sample
from notelake.features.shard_writer import write_shards
from notelake.music.midi_reader import read_midi
from notelake.support.errors import NotelakeError


def stock_samples(folder, part="*"):
    tars = [str(path) for path in sorted(folder.glob(f"{part}-*.tar"))]
    return list(webdataset.WebDataset(tars, shardshuffle=False).decode())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def shards(add, lake, tmp_path, monkeypatch):
    monkeypatch.setattr(shard_writer, "MIN_SHARD_BYTES", 40_000)
    add(unrelated(60) | {"Op. 10 no. 3.v2.mid": random_piece(99)}, license="CC-BY-SA-4.0")
    split(lake)
    write_shards(lake, out=tmp_path / "shards")
    return tmp_path / "shards"


def test_stock_webdataset_reads_every_piece_whole(shards, lake, tmp_path):
    paths = dict(rows(lake, "SELECT piece_id, path FROM files"))
    for part in ("train", "validation", "test"):
        samples = stock_samples(shards, part)
        expected = rows(lake, f"SELECT piece_id FROM splits WHERE part = '{part}'")
        assert sorted((s["__key__"],) for s in samples) == sorted(expected) != []
        for s in samples:
            assert s["json"]["piece_id"] == s["__key__"]
            piece = read_midi(tmp_path / "corpus" / paths[s["__key__"]])
            assert np.array_equal(s["epc.npy"], encode(performance_of(piece)))


def test_a_key_with_a_dot_is_refused():
    with pytest.raises(ValueError, match="key"):
        sample("Op. 10", np.zeros((1, 9), np.uint8), "{}")


def test_member_names_are_unique_across_the_export(shards):
    names = []
    for path in shards.glob("*.tar"):
        with tarfile.open(path) as tar:
            names += tar.getnames()
    assert len(list(shards.glob("train-*.tar"))) > 3
    assert len(names) == len(set(names)) == 2 * 61


def test_the_manifest_describes_the_files(shards):
    manifest = json.loads((shards / "manifest.json").read_text())
    assert (manifest["split_version"], manifest["tokenizer_version"]) == (1, 1)
    assert manifest["license_tier"] == "research"
    assert manifest["obligations"] == ["attribution", "share-alike"]
    assert sum(part["n_notes"] for part in manifest["parts"].values()) == 61 * 200
    for shard in manifest["shards"]:
        assert hashlib.sha256((shards / shard["name"]).read_bytes()).hexdigest() == shard["sha256"]


def test_the_index_finds_what_the_tars_hold(shards):
    opened, stock = open_shards(shards), {s["__key__"]: s["epc.npy"] for s in stock_samples(shards)}
    assert len(opened.index) == len(stock)
    for row, piece_id in enumerate(opened.index["piece_id"].to_pylist()):
        assert np.array_equal(opened.tokens(row), stock[piece_id])


def test_a_rerun_is_byte_identical_in_another_process_and_lake(example_build, tmp_path):
    sources = sorted(example_build.glob("synthetic_*"))  # the other way round
    seeded = os.environ | {"PYTHONHASHSEED": "7"}
    notelake("build", tmp_path / "lake", *sources, "--out", tmp_path / "again", env=seeded)
    first, again = contents(example_build / "shards"), contents(tmp_path / "again")
    assert first.keys() == again.keys()
    assert [name for name in first if first[name] != again[name]] == ["provenance.json"]


def test_the_order_is_shuffled_over_the_whole_corpus(real_build):
    index = open_shards(real_build / "shards").index
    query = "SELECT piece_id FROM files WHERE piece_id IS NOT NULL ORDER BY corpus, path"
    place = {piece_id: i for i, (piece_id,) in enumerate(rows(real_build / "lake", query))}
    places = [place[piece_id] for piece_id in index["piece_id"].to_pylist()[:2500]]
    assert abs(np.corrcoef(places, range(len(places)))[0, 1]) < 0.1
    assert abs(np.corrcoef(places[1:], places[:-1])[0, 1]) < 0.1


def test_the_same_job_mends_its_folder_and_another_job_is_refused(shards, lake, add):
    before = contents(shards)
    (shards / "train-000001.tar").write_bytes(b"spoiled")
    with pytest.raises(NotelakeError, match="cut short"):
        open_shards(shards)
    write_shards(lake, out=shards)
    assert contents(shards) == before
    assert one(lake, "SELECT count(*) FROM artifacts") == 1

    add(unrelated(3, 200), "more")
    split(lake)
    with pytest.raises(NotelakeError, match="--overwrite"):
        write_shards(lake, out=shards)
    assert contents(shards) == before
    (shards / "notes.txt").write_text("mine")
    assert write_shards(lake, out=shards, overwrite=True).manifest["split_version"] == 2
    assert (shards / "notes.txt").exists()


def test_a_folder_of_other_files_is_never_touched(shards, lake, tmp_path):
    with pytest.raises(NotelakeError, match="holds other files"):
        write_shards(lake, out=tmp_path / "corpus", overwrite=True)


def test_a_piece_of_drums_alone_is_left_out_and_counted(add, lake):
    add(unrelated(3) | {"drums.mid": midi(track(note(36, channel=9)))})
    split(lake)
    manifest = write_shards(lake).manifest
    assert (manifest["n_drums_only"], sum(s["n_samples"] for s in manifest["shards"])) == (1, 3)


def test_a_newer_format_is_refused_by_name(shards, tmp_path):
    copy = shutil.copytree(shards, tmp_path / "copy")
    (copy / "manifest.json").write_text('{"format": 2}')
    with pytest.raises(NotelakeError, match="shard folder of format 2"):
        open_shards(copy)
