"""Every audit passes on a sound lake, and fails on one that breaks its invariant."""

import shutil
from unittest import mock

import pytest
from lakes import by_path, notelake
from midi_files import (
    meta,
    midi,
    note,
    on,
    performed_again,
    random_piece,
    track,
    unrelated,
    write_folder,
)

from notelake.catalog.artifacts import register_deletion
from notelake.catalog.audits import audit
from notelake.catalog.corrections import relicense
from notelake.catalog.queries import sql_files
from notelake.catalog.splits import split
from notelake.catalog.takedown import block
from notelake.examples.corpus import altered
from notelake.features.shard_writer import write_shards
from notelake.ingest.run import ingest
from notelake.support.errors import NotelakeError

OPEN = {"license": "CC0-1.0", "rights": "cleared"}


def failing(lake):
    return {finding.audit for finding in audit(lake) if finding.rows.num_rows}


def seed_in(lake, part):
    return next(
        int(path[:-4]) for path, found in by_path(lake, "part", "splits").items() if found == part
    )


def bridge(add, lake, shards):
    pieces = {
        f"{part}.mid": performed_again(random_piece(seed_in(lake, part)), 0)
        for part in ("train", "test")
    }
    add(pieces | {"metadata.csv": "path,work\ntrain,w\ntest,w"}, "more", **OPEN)


def official_test(add, lake, shards):
    add(
        {"t.mid": random_piece(seed_in(lake, "train")), "metadata.csv": "path,split\nt,test"},
        "more",
        **OPEN,
    )


def restricted_copy(add, lake, shards):
    add({"c.mid": altered(random_piece(0), 3, 1.1)}, "more", license="CC-BY-NC-4.0")


def relicensed(add, lake, shards):
    relicense(lake, "corpus", "misread", license="CC-BY-NC-4.0")


def stopped_before_dedup(add, lake, shards):
    with mock.patch("notelake.ingest.run.up_to_date"):
        add(unrelated(1, 50), "more", **OPEN)


def garbled(add, lake, shards):
    add({"g.mid": midi(track(*(on(9, 200) + note(60 + i) for i in range(20))))}, "more", **OPEN)


BREAKAGES = {
    "families_across_parts": bridge,
    "official_test_in_training": official_test,
    "tier_violations": relicensed,
    "artifacts_with_outdated_tiers": relicensed,
    "conflicting_licenses": restricted_copy,
    "heavily_repaired_files": garbled,
    "undeclared_licenses": lambda add, *_: add(unrelated(1, 50), "more"),
    "pieces_without_family": stopped_before_dedup,
    "copyright_in_open_files": lambda add, *_: add(
        {"c.mid": midi(track(meta(0, 2, b"(c) EMI"), note()))}, "more", **OPEN
    ),
    "artifacts_with_blocked_pieces": lambda _, lake, __: block(lake, "0.mid", "asked to"),
    "altered_shard_files": lambda _, __, shards: (shards / "train-000000.tar").write_bytes(b"x"),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    ingest(folder / "lake", write_folder(folder / "corpus", unrelated(6)), **OPEN)
    split(folder / "lake", max_tier="open")
    write_shards(folder / "lake")
    shutil.copytree(folder / "lake", folder / "untouched")
    return folder


@pytest.fixture
def lake(sound):
    """Restored in place, since it knows where its shards are."""
    shutil.rmtree(sound / "lake")
    return shutil.copytree(sound / "untouched", sound / "lake")


@pytest.fixture
def shards(lake):
    return next(lake.glob("shards/*"))


def test_a_sound_lake_passes_and_every_audit_has_a_breakage(shards, lake):
    assert failing(lake) == set()
    assert set(BREAKAGES) == set(sql_files("audits"))


@pytest.mark.parametrize("name", BREAKAGES)
def test_each_audit_can_fail(add, lake, shards, tmp_path, name):
    BREAKAGES[name](add, lake, shards)
    assert name in failing(lake)
    if BREAKAGES[name] in (bridge, official_test, restricted_copy):
        assert_shards_wait_for_a_new_split(lake, tmp_path)
    if BREAKAGES[name] is garbled:
        assert split(lake).excluded == {"heavily repaired": 1}
        assert failing(lake) == set()


def assert_shards_wait_for_a_new_split(lake, tmp_path):
    with pytest.raises(NotelakeError, match="nothing was written"):
        write_shards(lake, out=tmp_path / "new")
    assert not (tmp_path / "new").exists()
    split(lake)
    assert write_shards(lake, out=tmp_path / "new").manifest["split_version"] == 2


def test_deleted_shards_are_missing_until_the_lake_is_told(lake, shards):
    with pytest.raises(NotelakeError, match="still there"):
        register_deletion(lake, shards)
    shutil.rmtree(shards)
    assert failing(lake) == {"altered_shard_files"}
    register_deletion(lake, shards)
    assert failing(lake) == set()


def test_users_add_their_own(lake, shards, tmp_path):
    write_folder(
        tmp_path, {"mine.sql": "FROM pieces WHERE seconds < 1000;\r\n".encode("utf-8-sig")}
    )
    assert "Audit mine found 6 rows" in notelake("audit", lake, tmp_path / "mine.sql", status=1)
    write_folder(
        lake, {"audits/short.sql": "-- Blocking: Too short.\nFROM pieces WHERE seconds < 1000"}
    )
    with pytest.raises(NotelakeError, match=r"audit short found 6 rows.*Too short"):
        write_shards(lake)


def test_the_real_corpora_pass(real_build):
    assert failing(real_build / "lake") == set()
