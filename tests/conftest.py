import gc
import os
from pathlib import Path

# Each worker has one core. Torch's threads would spin while they wait for each other to get one.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# The tests expect a CPU's repeatable sums. `make test-gpu` runs those of tests/gpu without this file.
os.environ["CUDA_VISIBLE_DEVICES"] = ""

import pytest
from hypothesis import HealthCheck, settings
from midi_files import write_folder

from notelake.examples.corpus import write_examples
from notelake.features.build import build
from notelake.ingest.run import ingest

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
gc.set_threshold(200_000)  # as the command does

# Files that need the same costly fixture go to one worker, which then makes it once.
SHARED = ("real_build", "example_run")
# The first worker compiles the lake's kernels. The second starts on what needs other kernels, so
# that none is compiled twice. Short files come last, so that both end together.
ORDER = (
    "real_build",
    "tests/inference/song",
    "tests/models",
    "tests/features/audio",
    "example_run",
)
ORDER += ("tests/catalog", "tests/cli", "tests/inference", "tests/training", "tests/features", "")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    groups = {item.path: item.nodeid.partition("::")[0] for item in items}
    groups |= {item.path: name for name in SHARED for item in items if name in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups[item.path]))
    items.sort(
        key=lambda item: [groups[item.path].startswith(first) for first in ORDER].index(True)
    )


@pytest.fixture(scope="session")
def corpora():
    """The folder that holds asap, pop909, lakh_clean and the other real corpora."""
    if not os.environ.get("NOTELAKE_CORPORA"):
        pytest.skip("NOTELAKE_CORPORA is not set")
    return Path(os.environ["NOTELAKE_CORPORA"])


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


@pytest.fixture
def add(lake, tmp_path):
    """Write files into a folder named after their corpus, and ingest it."""

    def add(files, name="corpus", **options):
        return ingest(lake, write_folder(tmp_path / name, files), **options)[0]

    return add


@pytest.fixture(scope="session")
def example_build(tmp_path_factory):
    """A folder with the demo's examples, lake and shards."""
    folder = tmp_path_factory.mktemp("examples")
    build(folder / "lake", *write_examples(folder), out=folder / "shards")
    return folder


@pytest.fixture(scope="session")
def example_run(example_build):
    from notelake.training.run import train

    options = {"steps": 150, "batch_size": 4, "context": 64}
    return train(example_build / "shards", "cadence-tiny", example_build / "run", **options)


@pytest.fixture(scope="session")
def real_build(corpora, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    sources = [corpora / name for name in ("asap", "pop909", "lakh_clean")]
    build(folder / "lake", *sources, out=folder / "shards")
    return folder
