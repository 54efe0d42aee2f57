import re
import subprocess
import sys

import deltalake
import polars as pl
import pytest
from lakes import one, rows
from midi_files import unrelated, write_folder

from notelake.catalog.lake import Conflict, open_lake
from notelake.catalog.queries import sql_files
from notelake.catalog.schemas import SCHEMAS
from notelake.features.build import build
from notelake.support.errors import NotelakeError

DESIGNED = {
    "files": "corpus path sha256 piece_id reason license license_tier",
    "pieces": "piece_id n_notes n_pedal_events lyrics seconds license_tier quality_tier",
    "notes": "piece_id onset_s duration_s pitch velocity track",
    "families": "piece_id family_id",
    "splits": "name piece_id part",
    "beats": "piece_id time_s is_downbeat",
    "chords": "piece_id start_s end_s label",
}


def test_every_view_works_on_an_empty_and_a_full_lake(lake, example_build):
    for opened in (open_lake(lake, create=True), open_lake(example_build / "lake")):
        queries = opened.snapshot().queries
        for view in sql_files("views"):
            columns = queries.answer(f"FROM {view}").column_names
            assert set(DESIGNED.get(view, "").split()) <= set(columns)
        listed = set(queries.answer("SHOW TABLES")["name"].to_pylist())
        assert listed == {*sql_files("views"), *SCHEMAS, "history"}


def test_other_delta_readers_see_the_same_tables(example_build):
    lake = example_build / "lake"
    for table in (name for name in SCHEMAS if (lake / name).exists()):
        assert pl.read_delta(lake / table).height == one(lake, f"SELECT count(*) FROM {table}")
    # Files have no least and greatest values in the log, so a filter must skip none.
    long = pl.scan_delta(lake / "contents").filter(pl.col("n_notes") > 100)
    assert long.select(pl.col("note_pitch").list.sum().sum()).collect().item() == one(
        lake, "SELECT sum(pitch) FROM notes JOIN pieces USING (piece_id) WHERE n_notes > 100"
    )


def test_history_outlasts_a_checkpoint_and_a_clock_that_is_behind(lake):
    opened = open_lake(lake, create=True)
    for i in range(3):
        opened.snapshot().append("family_rows", {"piece_id": [str(i)]}, {"i": i})
    deltalake.DeltaTable(lake / "family_rows").create_checkpoint()
    entry = lake / "family_rows" / "_delta_log" / f"{1:020}.json"
    entry.write_text(re.sub(r'"timestamp":\d+', '"timestamp":1', entry.read_text()))
    assert [opened.sql("FROM families", version).num_rows for version in (1, 2, 3)] == [1, 2, 3]
    assert opened.snapshot().last_note("family_rows") == {"i": 2}


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("COPY (SELECT 1) TO '{lake}/x.csv'", "read-only"),
        ("SELECT 1; COPY (SELECT 1) TO '{lake}/x.csv'", "read-only"),
        ("EXPLAIN ANALYZE COPY (SELECT 1) TO '{lake}/x.csv'", "read-only"),
        ("WITH c AS (COPY (SELECT 1) TO '{lake}/x.csv') SELECT 1", "read-only"),
        ("ATTACH '{lake}/x.db'", "read-only"),
        ("SET enable_external_access = true", "read-only"),
        ("FROM read_text('{lake}/../other.txt')", "reads only the lake"),
        ("SELECT st_point(1, 2)", "no extensions"),
        ("SELEC 1", "syntax error"),
        ("FROM piece", "Did you mean pieces"),
        ('FROM files WHERE corpus = "asap"', "single quotes"),
        ("SELECT if(i < 900000, i, error('late')) FROM range(1000000) t(i)", "late"),
        ("", "read-only"),
    ],
)
def test_sql_only_reads_and_only_the_lake(lake, query, message):
    open_lake(lake, create=True)
    write_folder(lake.parent, {"other.txt": "x"})
    with pytest.raises(NotelakeError, match=message):
        rows(lake, query.format(lake=lake))
    assert [path.name for path in lake.iterdir()] == ["lake.json"]


def test_a_large_sort_spills_although_other_files_are_closed_to_it(lake):
    connection = open_lake(lake, create=True).snapshot().queries.connection
    connection.execute("SET memory_limit = '16MB'; SET threads = 1")
    query = "SELECT max(r) FROM (SELECT row_number() OVER (ORDER BY hash(i), i) r FROM range(900000) t(i))"
    assert one(lake, query) == 900_000


INTERRUPTED = """
import signal, sys
from notelake.catalog.lake import open_lake
queries = open_lake(sys.argv[1], create=True).snapshot().queries
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.05)
queries.ask("SELECT sum(hash(i)) FROM range(150_000_000) t(i)")
"""


def test_ctrl_c_stops_a_query_as_it_stops_anything(lake):
    command = [sys.executable, "-c", INTERRUPTED, lake]
    ended = subprocess.run(command, capture_output=True)
    assert ended.stderr.endswith(b"KeyboardInterrupt\n")


@pytest.mark.parametrize("pattern", ["*.parquet", "_delta_log/*.json"])
def test_a_damaged_lake_says_so(lake, pattern):
    open_lake(lake, create=True).snapshot().append("family_rows", {"piece_id": ["a"]}, {})
    next((lake / "family_rows").glob(pattern)).write_bytes(b"{cut short")
    with pytest.raises(NotelakeError, match="Restore it from a copy"):
        open_lake(lake).snapshot().query("FROM families")


def test_an_earlier_version_can_be_queried(add, lake):
    add(unrelated(2), "first")
    version = one(lake, "SELECT max(version) FROM history")
    add(unrelated(3, 10), "second")
    counts = [open_lake(lake).sql("FROM pieces", v).num_rows for v in (version, version + 1, None)]
    assert counts == [2, 2, 5]  # the commit of contents alone shows nothing
    with pytest.raises(NotelakeError, match="versions 1 to 4"):
        open_lake(lake).snapshot(99)


def test_a_commit_against_an_old_snapshot_is_refused(lake):
    opened = open_lake(lake, create=True)
    row = {name: [None] for name in SCHEMAS["family_rows"].names}
    for _ in range(2):  # creating the table, then appending to it
        mine, theirs = opened.snapshot(), opened.snapshot()
        theirs.append("family_rows", row, {})
        with pytest.raises(Conflict):
            mine.append("family_rows", row, {})
    assert one(lake, "SELECT count(*) FROM family_rows") == 2


def test_odd_paths(tmp_path):
    name = 'my lake\'s "音乐" a=b #1 100%20 [1]|?*^'
    built = build(tmp_path / name, write_folder(tmp_path / 'the "[source]" | 音', unrelated(3)))
    assert built.families.n_pieces == one(tmp_path / name, "SELECT count(*) FROM splits") == 3


def test_a_newer_format_is_refused_by_name(lake):
    write_folder(lake, {"lake.json": '{"format": 2}'})
    with pytest.raises(NotelakeError, match="lake of format 2"):
        open_lake(lake)
