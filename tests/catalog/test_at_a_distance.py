"""The same build on a Dask cluster, and in S3. Both servers are started here, on loopback."""

import os
import secrets
import signal
import threading

import boto3
import pytest
from distributed import Client, KilledWorker, LocalCluster
from lakes import everything, notelake
from moto.server import ThreadedMotoServer

from notelake.features.build import build
from notelake.ingest import storing
from notelake.support.errors import NotelakeError
from notelake.support.parallel import workers
from notelake.support.store import store_at


@pytest.fixture(scope="module")
def sources(example_build):
    return sorted(example_build.glob("synthetic_*"))


@pytest.fixture(scope="module")
def expected(sources, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    build(folder / "lake", *sources, out=folder / "shards")
    return everything(folder / "lake", folder / "shards")


@pytest.fixture
def s3(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {
        "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        **dict.fromkeys(("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"), "testing"),
        **dict.fromkeys(("REGION", "DEFAULT_REGION"), "us-east-1"),
        **dict.fromkeys(("ALLOW_HTTP", "EC2_METADATA_DISABLED"), "true"),
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    boto3.client("s3").create_bucket(Bucket="music")
    yield "s3://music"
    server.stop()


def test_a_cluster_that_loses_a_worker_gives_the_local_result(
    sources, expected, lake, tmp_path, monkeypatch
):
    monkeypatch.setattr(storing, "MIN_BATCH_BYTES", 9000)
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            while not killed:
                for worker in (
                    worker for worker, tasks in client.processing().items() if tasks and not killed
                ):
                    os.kill(pids[worker], signal.SIGKILL)
                    killed.append(worker)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        build(lake, *sources, out=tmp_path / "shards", scheduler=cluster.scheduler_address)
        assert killed
        ran = {prefix.removesuffix("_file") for prefix in cluster.scheduler.task_prefixes}
    assert ran >= {"write", "read_traces", "compare", "encode", "merge"}
    assert everything(lake, tmp_path / "shards") == expected


def test_a_cluster_is_used_as_it_is_and_its_failures_are_explained(capsys):
    options = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(n_workers=0, threads_per_worker=1, **options) as cluster:
        with workers(cluster.scheduler_address) as pool:
            assert "no workers yet" in capsys.readouterr().err
            cluster.scale(1)
            # Equal calls must each run, since a task writes a file of its own.
            assert len(set(pool.map(secrets.token_hex, [8, 8]))) == 2
        with (
            pytest.raises(NotelakeError, match="keep dying"),
            workers(cluster.scheduler_address),
        ):
            raise KilledWorker("task", None, 3)


def test_a_lake_and_shards_in_s3(s3, sources, expected, tmp_path):
    lake, shards = f"{s3}/my lake", f"{s3}/shards"
    notelake("build", lake, *sources, "--out", shards)
    assert everything(lake, shards) == expected
    notelake(
        "train",
        shards,
        "--model",
        "cadence-tiny",
        "--steps",
        1,
        "--context",
        64,
        "--out",
        tmp_path / "run",
    )
    assert str(tmp_path / "run") in notelake(
        "block", lake, "--corpus", "synthetic_tunes", "--reason", "x", "--purge"
    )
    notelake("vacuum", lake, "--keep-days", 0)
    notelake("sql", lake, "SELECT count(*) AS n FROM pieces", "--out", f"{s3}/n.csv", cwd=tmp_path)
    assert store_at(s3).read("n.csv") == b"n\n3\n"
