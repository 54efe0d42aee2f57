from dataclasses import replace
from pathlib import Path

import deltalake
import numpy as np
import pyarrow.parquet as pq
import pytest
from lakes import by_path, one, rows
from midi_files import performed_again, random_piece, unrelated, write_folder

from notelake.catalog.artifacts import register_all
from notelake.catalog.contents import content_of, rows_of
from notelake.catalog.corrections import overrule, relicense
from notelake.catalog.families import dedup
from notelake.catalog.lake import open_lake
from notelake.catalog.lineage import lineage
from notelake.catalog.splits import split
from notelake.catalog.takedown import block, unblock
from notelake.examples.corpus import altered, excerpt
from notelake.features.registration import prompt_provenance
from notelake.features.shard_writer import write_shards
from notelake.inference.piano_sound import piano_audio
from notelake.music.audio import SAMPLE_RATE, flac_bytes
from notelake.music.midi_writer import midi_bytes
from notelake.music.piece import Words
from notelake.support.errors import NotelakeError
from notelake.support.provenance import made_from, write_provenance
from notelake.support.store import store_at
from notelake.training import cadence
from notelake.training.run import train

SONG = replace(random_piece(77, 600), words=Words(("a secret track",), "a secret notice"))
FILES = unrelated(5) | {
    "song.mid": SONG,
    "copy.mid": altered(random_piece(77, 600), 2, 1.1),
    "cover.mid": performed_again(SONG, 0),
}


def blocked(lake):
    dedup(lake)
    return {
        path for path, tier in by_path(lake, "license_tier", "pieces").items() if tier == "blocked"
    }


def test_a_block_spreads_to_copies_and_survives_ingest(add, lake):
    add(FILES)
    assert block(lake, "song.mid", "asked to").n_copies == 1
    add(
        {"renamed.mid": SONG, "part.mid": altered(excerpt(SONG, 30, 30), 1, 0.9)},
        "later",
        license="CC0-1.0",
        rights="cleared",
    )
    assert blocked(lake) == {"song.mid", "copy.mid", "renamed.mid", "part.mid"}
    assert split(lake).excluded == {"blocked": 3}
    assert unblock(lake, "song.mid", "withdrawn") == 1
    assert blocked(lake) == set()


def test_a_family_or_a_corpus_is_blocked_with_all_that_joins_it(add, lake):
    add(FILES)
    add(unrelated(1, 20), "bad")
    assert block(lake, "cover.mid", "the work", family=True).n_pieces == 3
    block(lake, None, "the site", corpus="bad")
    add({"new cover.mid": performed_again(SONG, 1)})
    add(unrelated(1, 21), "bad")
    assert blocked(lake) == {
        "song.mid",
        "copy.mid",
        "cover.mid",
        "new cover.mid",
        "20.mid",
        "21.mid",
    }
    with pytest.raises(NotelakeError, match="Add --family"):
        unblock(lake, "cover.mid", "only this one")
    assert unblock(lake, None, "settled", corpus="bad") == 1
    assert "20.mid" not in blocked(lake)


def test_lineage_both_ways_and_what_a_block_or_a_new_test_piece_touches(
    add, lake, tmp_path, monkeypatch
):
    monkeypatch.setattr(cadence, "FINAL_STEPS", 64)
    add(FILES | {"metadata.csv": "path,split,quality\nsong,train,gold\n0,test,"})
    split(lake)
    shards = write_shards(lake, out=tmp_path / "shards").location
    run = train(shards, "cadence-tiny", tmp_path / "run", steps=1, context=64).location
    in_train = {path for path, part in by_path(lake, "part", "splits").items() if part == "train"}
    assert set(lineage(lake, run)["path"].to_pylist()) == in_train

    def uses(target):
        return [(row["name"], row["held_as"]) for row in lineage(lake, target).to_pylist()]

    assert uses(tmp_path / "corpus" / "song.mid") == [
        (name, "itself") for name in ("main, version 1", shards, run)
    ]
    assert (run, "a copy or excerpt") in uses("corpus/copy.mid")
    assert [name for name, _ in uses("0.mid")] == ["main, version 1", shards]

    add(
        {"exam.mid": performed_again(SONG, 5), "metadata.csv": "path,split\nexam,test"}, "benchmark"
    )
    assert split(lake).exposed_checkpoints == [run]
    assert run in block(lake, "copy.mid", "asked to").affected["name"].to_pylist()


def test_a_folder_of_outputs_is_searched_and_each_is_traced(add, lake, tmp_path):
    add({"song.mid": SONG, "other.mid": random_piece(0)})
    split(lake)
    score = content_of(midi_bytes(SONG)).sha256
    outputs = write_folder(
        tmp_path / "outputs",
        {"a/take.mid": "x", "my song/song.wav": "x", "b/provenance.json": "{}"},
    )
    song = made_from("generation", [], {"given": [score]})
    prompt = prompt_provenance(tmp_path / "corpus" / "song.mid", None)
    split_of_theirs = {"split": "main", "split_version": 1, "split_checksum": "0"}
    shipped = made_from("shards", [], split_of_theirs)
    take = made_from("generation", [shipped, prompt], {})
    write_provenance(store_at(outputs / "theirs"), replace(shipped, lake="/their/lake"))
    write_provenance(store_at(outputs / "my song"), song)
    write_provenance(store_at(outputs / "a"), take, "take.mid.provenance.json")
    with pytest.raises(NotelakeError, match="notelake register"):
        lineage(lake, outputs / "my song")

    damaged, foreign = register_all(lake, outputs).refusals
    assert "is damaged" in damaged and "from another lake" in foreign
    assert [(row["name"], row["part"]) for row in lineage(lake, "song.mid").to_pylist()[1:]] == [
        (str(outputs / "a" / "take.mid"), "prompt"),
        (str(outputs / "my song"), "prompt"),
    ]
    assert lineage(lake, "other.mid")["kind"].to_pylist() == ["split"]
    moved = outputs.rename(tmp_path / "moved")
    assert lineage(lake, moved / "my song" / "song.wav")["path"].to_pylist() == ["song.mid"]


def test_an_ancestor_that_is_registered_later_is_listed_once(lake, tmp_path):
    run = made_from("checkpoint", [], {})
    for name, made in (("a", made_from("generation", [run], {})), ("b", run)):
        write_provenance(store_at(tmp_path / "outputs" / name), made)
    register_all(open_lake(lake, create=True), tmp_path / "outputs")
    assert rows(lake, "SELECT location[-1] FROM artifacts ORDER BY 1") == [("a",), ("b",)]


def test_a_purge_erases_the_renders_of_a_piece(add, lake):
    noises = np.random.default_rng(0).normal(0, 0.1, (2, 2 * SAMPLE_RATE)).astype(np.float32)
    table = f"path,rendered_from\nrender.flac,{content_of(midi_bytes(SONG)).piece_id}"
    files = dict(zip(("render.flac", "other.flac"), map(flac_bytes, noises), strict=True))
    add(files | {"song.mid": SONG, "metadata.csv": table})
    done = block(lake, "song.mid", "court order", purge=True)
    add({"again.flac": files["render.flac"]}, "later")
    assert [path.read_bytes() for path in (lake / "audio").iterdir()] == [files["other.flac"]]
    assert list(by_path(lake, "medium", "pieces")) == ["other.flac"]
    assert done.n_renders == 1
    assert done.affected.select(["name", "is_present"]).to_pylist() == [
        {"name": "corpus/render.flac", "is_present": False}
    ]


def test_a_block_reaches_a_copy_of_a_render(add, lake):
    sound = piano_audio(SONG)[: 12 * SAMPLE_RATE]
    table = f"path,rendered_from\nrender.flac,{content_of(midi_bytes(SONG)).piece_id}"
    add({"render.flac": flac_bytes(sound), "song.mid": SONG, "metadata.csv": table})
    add({"quieter.flac": flac_bytes(sound / 2)}, "scraped")
    assert block(lake, "song.mid", "court order").n_renders == 2
    assert set(by_path(lake, "license_tier", "pieces").values()) == {"blocked"}


def everything_in(lake):
    """Every value of every Parquet file, committed or not, and the bytes of all other files."""
    for path in (path for path in lake.rglob("*") if path.is_file()):
        yield repr(
            pq.read_table(path).to_pydict() if path.suffix == ".parquet" else path.read_bytes()
        )


def test_a_purge_leaves_only_hashes_in_any_file_or_version(add, lake):
    data, labels = midi_bytes(SONG), "0.5\t2\tF#:secret\n"
    add(FILES | {"001/001.mid": SONG, "001/chord_midi.txt": labels})
    split(lake)
    shards, version = (
        Path(write_shards(lake).location),
        one(lake, "SELECT max(version) FROM history"),
    )
    open_lake(lake).write("contents", rows_of([content_of(data)]))  # as a killed ingest leaves it
    piece_id = content_of(data).piece_id
    traces = ["secret", repr(data)[40:200], repr(SONG.notes.onset_us.tolist())[1:200]]
    assert all(any(trace in text for text in everything_in(lake)) for trace in traces)
    others = rows(lake, f"FROM notes WHERE piece_id != '{piece_id}' ORDER BY ALL")

    block(lake, piece_id[:10], "court order", purge=True)
    add({})
    add({"again.mid": SONG, "moved.mid": altered(random_piece(77, 600), -4, 0.8)}, "later")
    assert not any(trace in text for text in everything_in(lake) for trace in traces)
    assert not shards.exists()
    assert blocked(lake) == {"copy.mid", "moved.mid"}
    assert one(lake, "SELECT reason FROM files WHERE path = 'again.mid'") == "purged"
    assert one(lake, "SELECT license_tier FROM files WHERE path = 'song.mid'") == "blocked"
    earlier = open_lake(lake).sql("FROM notes ORDER BY ALL", version)
    assert [tuple(row.values()) for row in earlier.to_pylist()] == others
    assert (
        deltalake.DeltaTable(lake / "contents").to_pyarrow_table(engine="datafusion").num_rows == 9
    )
    with pytest.raises(NotelakeError, match="no such block"):
        unblock(lake, piece_id, "sorry")
    split(lake)
    assert sum(part["n_samples"] for part in write_shards(lake).manifest["parts"].values()) == 6


def test_a_purged_piece_is_known_again_by_its_sketch_alone(add, lake):
    add(unrelated(3) | {"song.mid": SONG})
    block(lake, "song.mid", "court order", purge=True)
    add({"moved.mid": altered(SONG, -4, 0.8)}, "later")
    assert blocked(lake) == {"moved.mid"}


def test_a_correction_has_a_history_and_outlasts_the_mistaken_table(add, lake):
    add(unrelated(2) | {"metadata.csv": "path,license,rights\n0,MIT,yes\n1,MIT,yes"})
    for n_changed in (1, 0):
        assert (
            relicense(lake, "corpus", "misread", rights="uncleared", where="path = '0.mid'")
            == n_changed
        )
    with pytest.raises(NotelakeError, match="No file of corpus meets"):
        relicense(lake, "corpus", "misread", rights="uncleared", where="path = 'typo'")
    add({"metadata.csv": "path,license,rights,title\n0,MIT,yes,Zero\n1,MIT,yes,One"})
    assert by_path(lake, "license_tier", "pieces") == {"0.mid": "research", "1.mid": "open"}
    history = (
        "SELECT rights, correction, title FROM file_history WHERE path = '0.mid' ORDER BY revision"
    )
    assert rows(lake, history) == [
        ("cleared", None, None),
        ("uncleared", "misread", None),
        ("uncleared", "misread", "Zero"),
    ]


def test_users_overrule_links_even_indirect_ones(add, lake):
    add(FILES)

    def together(a, b):
        families = by_path(lake, "family_id", "families")
        return families[a] == families[b]

    overrule(lake, "0.mid", "1.mid", True, "one work")
    overrule(lake, "cover.mid", "song.mid", False, "chance")
    assert together("0.mid", "1.mid") and together("song.mid", "copy.mid")
    assert not together("cover.mid", "song.mid")
    assert one(lake, "SELECT count(*) FROM links WHERE NOT is_joined") >= 1
    overrule(lake, "song.mid", "cover.mid", True, "on second thoughts")
    assert together("cover.mid", "song.mid")


@pytest.mark.parametrize(
    ("target", "message"), [("x.mid", "could be corpus/"), ("y.mid", "no piece that is")]
)
def test_an_unclear_target_blocks_nothing(add, lake, target, message):
    add({"a/x.mid": random_piece(1), "b/x.mid": random_piece(2)})
    with pytest.raises(NotelakeError, match=message):
        block(lake, target, "asked to")
    assert one(lake, "SELECT count(*) FROM blocks") == 0
