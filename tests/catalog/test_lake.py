import deltalake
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
        for view in sql_files("views"):
            assert set(DESIGNED.get(view, "").split()) <= set(
                opened.sql(f"FROM {view}").column_names
            )
    assert {name for (name,) in rows(lake, "SHOW TABLES")} >= set(sql_files("views"))


def test_other_delta_readers_see_the_same_tables(example_build):
    lake = example_build / "lake"
    for table in (name for name in SCHEMAS if (lake / name).exists()):
        assert deltalake.DeltaTable(lake / table).to_pyarrow_table(
            engine="datafusion"
        ).num_rows == one(lake, f"SELECT count(*) FROM {table}")
    stored = deltalake.DeltaTable(lake / "contents").to_pyarrow_table(engine="datafusion")
    assert sum(map(sum, stored["note_pitch"].to_pylist())) == one(
        lake, "SELECT sum(pitch) FROM notes"
    )


@pytest.mark.parametrize(
    "query",
    [
        "COPY (SELECT 1) TO '{lake}/lake.json'",
        "SELECT 1; COPY (SELECT 1) TO '{lake}/lake.json'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{lake}/lake.json'",
        "ATTACH '{lake}/x.db'",
        "SET enable_external_access = true",
        "FROM read_text('{lake}/../corpus/0.mid')",
        "SELEC 1",
        "SELECT error('late') FROM files",
        "",
    ],
)
def test_sql_only_reads_and_only_the_lake(add, lake, query):
    add(unrelated(1))
    with pytest.raises(NotelakeError):
        rows(lake, query.format(lake=lake))
    assert one(lake, "SELECT count(*) FROM files") == 1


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


@pytest.mark.parametrize("name", ["my lake's 音乐", "a=b #1 100%20", "[1]|?*^"])
def test_odd_paths(tmp_path, name):
    built = build(tmp_path / name, write_folder(tmp_path / 'the "[source]" | 音', unrelated(3)))
    assert built.families.n_pieces == one(tmp_path / name, "SELECT count(*) FROM splits") == 3


def test_a_newer_format_is_refused_by_name(lake):
    write_folder(lake, {"lake.json": '{"format": 2}'})
    with pytest.raises(NotelakeError, match="lake of format 2"):
        open_lake(lake)
