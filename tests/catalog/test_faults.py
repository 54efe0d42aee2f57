"""Kills, full disks and rivals. A reader never sees half, and a rerun ends as a clean run does."""

import errno
import multiprocessing
import os
import signal

import pytest
from lakes import everything, one, rows
from midi_files import performed_again, random_piece, unrelated, write_folder
from sampling import stride

from notelake.catalog.lake import Snapshot
from notelake.features.build import build
from notelake.features.shard_format import open_shards
from notelake.ingest import storing
from notelake.ingest.run import ingest

# Children are forked from a server that has imported everything but started no threads.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["notelake.features.build", "numba.np.arraymath", "duckdb"])


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    kin = {f"again {i}.mid": performed_again(random_piece(i), i) for i in range(10)}
    build(
        folder / "lake",
        write_folder(folder / "corpus", unrelated(30) | kin | {"bad.mid": "?"}),
        out=folder / "shards",
    )
    return folder


def in_a_child(code, **names):
    """`code` is text, since a child cannot import this module by name."""
    child = PROCESSES.Process(target=exec, args=(code, names))
    child.start()
    return child


SMALL_BATCHES = """
import itertools, os, resource, signal
from notelake.features.build import build, ingest
from notelake.ingest import storing
storing.MIN_BATCH_BYTES, storing.BATCHES_PER_COMMIT = 9000, 3
"""
KILLED = f"""{SMALL_BATCHES}
from notelake.catalog.lake import Snapshot
from notelake.support.store import Store
counter = itertools.count()
def deadly(function):
    def call(*arguments, **options):
        if next(counter) == point: os.kill(os.getpid(), signal.SIGKILL)
        result = function(*arguments, **options)
        if next(counter) == point: os.kill(os.getpid(), signal.SIGKILL)
        return result
    return call
os.replace, Snapshot.commit = deadly(os.replace), deadly(Snapshot.commit)
build(lake, source, out=shards)
"""


def assert_whole(lake, shards):
    if (lake / "lake.json").exists():
        n_files, n_pieces = (
            one(lake, "SELECT count(*) FROM files"),
            one(lake, "SELECT count(*) FROM pieces"),
        )
        assert (n_files, n_pieces, one(lake, "SELECT count(*) FROM notes")) in [
            (0, 0, 0),
            (41, 40, 8000),
        ]
        counts = [
            one(lake, f"SELECT count(*) FROM {view}") for view in ("families", "links", "splits")
        ]
        assert counts in [[0, 0, 0], [40, 10, 0], [40, 10, 40]]
    if (shards / "manifest.json").exists():
        assert len(open_shards(shards).index) == 40


def assert_rerun_ends_clean(clean, lake, shards):
    assert_whole(lake, shards)
    build(lake, clean / "corpus", out=shards)
    assert everything(lake, shards) == everything(clean / "lake", clean / "shards")


# A build has about sixty moments just before or after a file or a commit becomes visible.
@pytest.mark.parametrize("point", range(57, -1, -stride(13)))
def test_killed_at_any_point(clean, lake, tmp_path, point):
    child = in_a_child(
        KILLED, point=point, lake=lake, source=clean / "corpus", shards=tmp_path / "shards"
    )
    child.join()
    assert child.exitcode == -signal.SIGKILL
    assert_rerun_ends_clean(clean, lake, tmp_path / "shards")


@pytest.mark.parametrize("room_bytes", [0, 60_000, 200_000, 330_000, 450_000][:: stride(2)])
def test_the_disk_fills(clean, lake, tmp_path, monkeypatch, room_bytes):
    replace, used = os.replace, []

    def until_full(partial, path):
        used.append(os.path.getsize(partial))
        if sum(used) > room_bytes:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(partial, path)

    with monkeypatch.context() as patch:
        patch.setattr(storing, "MIN_BATCH_BYTES", 15_000)
        patch.setattr(os, "replace", until_full)
        with pytest.raises(OSError, match="No space"):
            build(lake, clean / "corpus", out=tmp_path / "shards")
    assert not list(tmp_path.rglob("*.partial"))
    assert_rerun_ends_clean(clean, lake, tmp_path / "shards")


@pytest.mark.parametrize("limit_bytes", [1000, 20_000])
def test_the_system_cuts_a_write_short(clean, lake, tmp_path, limit_bytes):
    code = f"{SMALL_BATCHES}resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))\n"
    code += "build(lake, source, out=shards)"
    child = in_a_child(
        code, limit=limit_bytes, lake=lake, source=clean / "corpus", shards=tmp_path / "shards"
    )
    child.join()
    assert child.exitcode == 1
    assert_rerun_ends_clean(clean, lake, tmp_path / "shards")


def test_ingests_at_once_double_nothing(clean, lake, tmp_path):
    other = write_folder(tmp_path / "other", unrelated(20, 20))
    code = f"{SMALL_BATCHES}ingest(lake, source)"
    children = [
        in_a_child(code, lake=lake, source=source)
        for source in (clean / "corpus", clean / "corpus", other)
    ]
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0, 0]
    assert rows(lake, "SELECT count(*), count(DISTINCT piece_id) FROM contents") == [(51, 51)]
    assert rows(lake, "SELECT corpus, count(*) FROM file_log GROUP BY 1 ORDER BY 1") == [
        ("corpus", 41),
        ("other", 20),
    ]


@pytest.mark.parametrize("table", ["contents", "file_log"])
def test_a_rival_commits_at_the_worst_moment(clean, lake, tmp_path, monkeypatch, table):
    commit, rivals = Snapshot.commit, [write_folder(tmp_path / "corpus", unrelated(20, 20))]

    def late(snapshot, name, *arguments, **options):
        if name == table and rivals:
            ingest(lake, rivals.pop())
        commit(snapshot, name, *arguments, **options)

    monkeypatch.setattr(Snapshot, "commit", late)
    ingest(lake, clean / "corpus")
    assert [
        one(lake, f"SELECT count(*) FROM {name}") for name in ("contents", "file_log", "pieces")
    ] == [51, 51, 50]
