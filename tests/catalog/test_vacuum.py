import os
import time

import pytest
from lakes import one

from notelake.catalog.lake import open_lake
from notelake.catalog.vacuum import vacuum
from notelake.support.errors import NotelakeError

ROW = {"piece_id": ["a"]}


def age(lake, days):
    for path in lake.rglob("*"):
        os.utime(path, (then := time.time() - days * 86_400, then))


def test_leftovers_go_once_no_writer_can_still_want_them(lake):
    opened = open_lake(lake, create=True)
    opened.snapshot().append("family_rows", ROW, {})
    for table in ("family_rows", "contents"):  # the second never had a commit
        opened.write(table, ROW)
    (lake / "contents" / f"x.parquet.{'0' * 32}.partial").write_bytes(b"half")
    age(lake, 8)
    writer, under_way = opened.snapshot(), opened.write("family_rows", ROW)
    done = vacuum(lake)
    assert (done.n_files, done.n_too_young) == (3, 1)
    writer.commit("family_rows", [under_way], {})
    assert one(lake, "SELECT count(*) FROM family_rows") == 2


def test_a_writer_that_lost_its_file_commits_nothing(lake):
    opened = open_lake(lake, create=True)
    under_way = opened.write("family_rows", ROW)
    vacuum(lake, keep_days=0)
    with pytest.raises(NotelakeError, match="was not committed"):
        opened.snapshot().commit("family_rows", [under_way], {})
    assert one(lake, "SELECT count(*) FROM family_rows") == 0


def test_old_families_count_from_their_replacement_and_lifted_blocks_stay(lake):
    opened = open_lake(lake, create=True)
    for table in ("family_rows", "block_log"):
        opened.snapshot().append(table, ROW, {})
    age(lake, 30)
    reader = opened.snapshot()
    for table in ("family_rows", "block_log"):
        opened.snapshot().replace(table, {"piece_id": ["b"]}, {})
    assert vacuum(lake).n_files == 0
    assert reader.query("FROM families")["piece_id"].to_pylist() == ["a"]

    assert vacuum(lake, keep_days=0).n_files == 1
    assert one(lake, "SELECT piece_id FROM families") == "b"
    assert opened.sql("FROM blocks", 2)["piece_id"].to_pylist() == ["a"]
    with pytest.raises(NotelakeError, match="vacuum` has deleted"):
        opened.sql("FROM families", 2)
