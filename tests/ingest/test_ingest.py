import hashlib
import os
import shutil
import tarfile
import zipfile
from contextlib import ExitStack

import pytest
from lakes import one, rows
from midi_files import (
    control,
    meta,
    midi,
    note,
    on,
    program,
    random_piece,
    track,
    unrelated,
    write_folder,
)

from notelake.catalog import contents
from notelake.catalog.lake import open_lake
from notelake.features.build import build
from notelake.ingest import sources
from notelake.ingest.run import ingest
from notelake.support.errors import NotelakeError

SONG = midi(
    track(meta(0, 5, b"la"), note(60, 250), control(0, 64, 99), on(0, 62, 7)),
    track(program(0, 40, 1), note(72, 750, 1)),
)
MESSY = {
    "good.mid": SONG,
    "deep/er/.hidden [1].MIDI": random_piece(1),
    "no suffix": random_piece(2),
    "测试.kar": random_piece(3),
    "again.mid": SONG,
    "empty.mid": b"",
    "page.mid": "<html>",
    "silent.mid": midi(track()),
    "._good.mid": b"\0\5\x16\7",
    "readme.txt": "hello",
}
FILES = "SELECT path, sha256, piece_id, reason FROM files ORDER BY path"


def test_every_file_gets_a_row_and_bad_ones_stop_nothing(add, lake):
    summary = add(MESSY)
    assert (summary.n_files, summary.n_new, summary.rejected) == (
        8,
        8,
        {"not a MIDI file": 2, "no notes": 1},
    )
    assert one(lake, "SELECT count(*) FROM pieces") == 4
    assert rows(lake, "SELECT path FROM other_files ORDER BY 1") == [
        ("._good.mid",),
        ("readme.txt",),
    ]
    sha256 = hashlib.sha256(SONG).hexdigest()
    assert ("good.mid", sha256, sha256[:24], None) in rows(lake, FILES)
    assert one(lake, "SELECT bool_and((piece_id IS NULL) = (reason IS NOT NULL)) FROM files")
    assert rows(
        lake, "SELECT DISTINCT length(run_id), parser_version, license_tier FROM files"
    ) == [(12, 1, "unknown")]


def test_the_views_hold_what_the_file_does(add, lake):
    add({"song.mid": SONG})
    assert rows(lake, "SELECT * EXCLUDE piece_id FROM notes") == [
        (0, 0.25, 60, 80, 0),
        (0, 0.75, 72, 80, 1),
        (0.25, 0.001, 62, 7, 0),
    ]
    assert rows(lake, "SELECT n_notes, n_pedal_events, lyrics, seconds FROM pieces") == [
        (3, 1, "la", 0.75)
    ]
    assert rows(lake, "SELECT time_s, controller, value FROM pedals") == [(0.25, 64, 99)]
    assert rows(lake, "SELECT track, program FROM tracks") == [(0, 0), (1, 40)]
    assert dict(rows(lake, "SELECT repair, n FROM repairs")) == {
        "unclosed_notes": 1,
        "zero_length_notes": 1,
    }


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_gives_what_its_folder_gives(add, lake, tmp_path, kind):
    add(MESSY | {"metadata.csv": "file,title\ngood.mid,Good"})
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path / "corpus")
    assert ingest(tmp_path / "other", archive)[0].corpus == "packed"
    assert rows(tmp_path / "other", FILES) == rows(lake, FILES)
    assert rows(tmp_path / "other", "SELECT title FROM files WHERE title IS NOT NULL") == [
        ("Good",)
    ]


def test_lone_files_are_one_source_under_their_folders_name(lake, tmp_path):
    files = unrelated(3) | {"0.lab": "0 1 C", "table.csv": "file,title\n1,One"}
    folder = write_folder(tmp_path / "mine", files | {"more/9.mid": SONG})
    given = [folder / name for name in ("0.mid", "1.mid", "0.lab", "more")]
    summaries = ingest(lake, *given, folder, metadata=folder / "table.csv")
    assert [summary.n_files for summary in summaries] == [2, 1, 4]
    assert rows(lake, "SELECT path, title FROM files WHERE corpus = 'mine' ORDER BY 1") == [
        *(("0.mid", None), ("1.mid", "One"), ("2.mid", None), ("more/9.mid", None))
    ]


def test_music_that_is_not_read_is_named(add):
    with pytest.raises(NotelakeError, match=r"no MIDI.*a.zip and 1 more were not read.*b.mscz was"):
        add({"a.zip": b"", "c/d.tar.gz": b"", "b.mscz": b"", "._b.mscz": b""})


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_names_in_a_zip_from_windows(tmp_path, encoding):
    name = "我的音乐\\晴天.mid".encode(encoding)
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("x" * len(name), SONG)
    path.write_bytes(path.read_bytes().replace(b"x" * len(name), name))
    with ExitStack() as keep_open:
        [member] = sources.members(sources.Source(path), "", keep_open)
        assert (member.path, member.open().read()) == ("我的音乐/晴天.mid", SONG)


def test_a_second_run_adds_only_what_changed(add, lake, monkeypatch):
    add(MESSY)
    n_commits = one(lake, "SELECT count(*) FROM history")
    assert add({}).n_new == 0
    assert one(lake, "SELECT count(*) FROM history") == n_commits

    parsed, read_many = [], contents.read_many
    monkeypatch.setattr(
        contents, "read_many", lambda files: parsed.extend(files) or read_many(files)
    )
    assert add({"good.mid": random_piece(8), "moved.mid": SONG}).n_new == 2
    assert len(parsed) == 1
    assert (one(lake, "SELECT count(*) FROM files"), one(lake, "SELECT count(*) FROM pieces")) == (
        10,
        5,
    )


def test_a_later_run_can_correct_a_license_but_does_not_forget_one(add, lake):
    add(unrelated(1), license="cc by 4.0", rights="cleared")
    add({})
    assert rows(lake, "SELECT license, license_tier FROM files") == [("CC-BY-4.0", "open")]
    assert add({}, license="CC-BY-NC-4.0").n_redeclared == 1
    assert rows(lake, "SELECT license_tier FROM pieces") == [("research",)]
    assert rows(lake, "SELECT license_tier FROM file_history ORDER BY revision") == [
        ("open",),
        ("research",),
    ]


def test_the_sources_can_be_deleted(add, lake, tmp_path):
    add(MESSY)
    expected = {path.read_bytes() for path in (tmp_path / "corpus").rglob("*") if path.is_file()}
    shutil.rmtree(tmp_path / "corpus")
    assert {data for (data,) in rows(lake, "SELECT bytes FROM originals")} == expected - {
        b"hello",
        b"\0\5\x16\7",
    }
    built = build(lake, write_folder(tmp_path / "next", unrelated(1, 50)))
    assert sum(shard["n_samples"] for shard in built.shards.manifest["shards"]) == 5


def test_odd_entries_of_a_folder(lake, tmp_path):
    folder = write_folder(tmp_path / "corpus", {os.fsdecode(b"caf\xe9.mid"): SONG})
    (folder / "loop").symlink_to(folder)
    (folder / "dangling.mid").symlink_to("nowhere")
    (folder / "self.mid").symlink_to("self.mid")
    write_folder(folder, {".Trash-1000/deleted.mid": SONG})
    os.mkfifo(folder / "pipe.mid")
    with open(folder / "huge.mid", "wb") as file:
        file.truncate(1 << 30)
    ingest(folder / "lake", folder)
    assert ingest(folder / "lake", folder)[0].n_other_files == 0
    assert rows(folder / "lake", "SELECT path, reason FROM files ORDER BY 1") == [
        ("caf\\xe9.mid", None),
        ("dangling.mid", "cannot be read: not a regular file"),
        ("huge.mid", "over the limit of 32 MiB"),
        ("pipe.mid", "cannot be read: not a regular file"),
        ("self.mid", "cannot be read: not a regular file"),
    ]


def test_a_members_name_never_reaches_the_file_system(lake, tmp_path):
    with zipfile.ZipFile(tmp_path / "odd.zip", "w") as archive:
        archive.writestr("../escaped.mid", SONG)
    ingest(lake, tmp_path / "odd.zip")
    assert one(lake, "SELECT path FROM files") == "../escaped.mid"
    assert not list(tmp_path.parent.rglob("escaped.mid"))


def test_a_damaged_zip_member_is_one_rejected_file(lake, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("bad.mid", SONG)
        archive.writestr("good.mid", midi(track(note())))
    path.write_bytes(path.read_bytes().replace(b"la", b"xx", 1))
    ingest(lake, path)
    assert rows(lake, "SELECT path, reason[:14] FROM files ORDER BY 1") == [
        ("bad.mid", "cannot be read"),
        ("good.mid", None),
    ]


@pytest.mark.parametrize(
    ("name", "share"), [("a.tar", 0.3), ("a.tar", 0.25), ("a.tar.gz", 0.5), ("a.zip", 0.5)]
)
def test_a_cut_archive_is_refused(lake, tmp_path, name, share):
    folder, path = write_folder(tmp_path / "corpus", unrelated(20)), tmp_path / name
    with tarfile.open(path, "w:gz" if name.endswith("gz") else "w") as archive:
        archive.add(folder, "")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(NotelakeError, match="damaged or cut short"):
        ingest(lake, path)
    assert one(lake, "SELECT count(*) FROM files") == 0


def test_an_archive_that_expands_too_far_is_refused(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "FREE_EXPANSION_BYTES", 1 << 20)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.mid", bytes(2 << 20))
    with pytest.raises(NotelakeError, match="over 500 times"):
        ingest(lake, tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"license": "free!"}, "SPDX"),
        ({"rights": "maybe"}, "cleared, uncleared"),
        ({"layout": "x"}, "asap"),
    ],
)
def test_bad_options_are_refused_before_a_lake_is_made(add, lake, options, message):
    with pytest.raises(NotelakeError, match=message):
        add(unrelated(1), **options)
    assert not lake.exists()


def test_an_empty_name_is_not_the_working_folder(lake):
    with pytest.raises(NotelakeError, match="empty text"):
        ingest(lake, "")


def test_a_folder_of_other_files_is_no_lake(tmp_path):
    folder = write_folder(tmp_path / "corpus", unrelated(1))
    with pytest.raises(NotelakeError, match="holds other files"):
        ingest(folder, folder)
    with pytest.raises(NotelakeError, match="is not a lake"):
        open_lake(folder)
