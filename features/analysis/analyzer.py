"""The weights that analysis runs on: those that ship, or a folder from `fit-analyzer`."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from ...support.arrays import read_arrays
from ...support.errors import NotelakeError
from ...support.provenance import (
    FILE_NAME,
    Provenance,
    part_provenance,
    read_provenance,
    write_provenance,
)
from ...support.store import Store, store_at
from . import beat_network, context_network

SHIPPED = Path(__file__).parent / "data"
LAKE_FOLDER = "analyzers"
FILES = (beat_network.WEIGHTS_FILE, context_network.WEIGHTS_FILE)
CREDITS = [
    "Analysis by models fitted on ASAP (Foscarin et al. 2020), POP909 (Wang et al. 2020), POP909-CL "
    "(Yao et al. 2026), its structure labels (Dai et al. 2020) and Lakh (Raffel 2016)"
]


@dataclass(frozen=True, eq=False)
class Analyzer:
    beat_weights: beat_network.Weights
    harmony_weights: context_network.Weights
    provenance: Provenance
    folder: Path


def load_analyzer(folder: str | Path | None = None) -> Analyzer:
    if folder is None:
        return _shipped()
    store = store_at(folder)
    provenance = read_provenance(store)
    if provenance.kind != "analyzer" or _checksums(store) != provenance.details["checksums"]:
        raise NotelakeError(
            f"{folder} is not a whole analyser. Make one with `notelake fit-analyzer`."
        )
    path = Path(store.location)
    return Analyzer(*_weights(path, provenance.artifact_id), provenance, path)


def keep_analyzer(analyzer: Analyzer, lake: Store) -> None:
    """The lake keeps a copy of each that it uses, which also analyses the prompts in its shards."""
    kept = f"{LAKE_FOLDER}/{analyzer.provenance.artifact_id}"
    if not lake.exists(f"{kept}/{FILE_NAME}"):
        for name in FILES:
            lake.write(f"{kept}/{name}", (analyzer.folder / name).read_bytes())
        write_provenance(lake, analyzer.provenance, f"{kept}/{FILE_NAME}")


def kept_provenance(lake: Store, analyzer_id: str) -> Provenance:
    return read_provenance(lake, f"{LAKE_FOLDER}/{analyzer_id}/{FILE_NAME}")


def kept_analyzer(lake: Store, analyzer_id: str) -> Analyzer:
    with TemporaryDirectory() as folder:
        for name in FILES:
            Path(folder, name).write_bytes(lake.read(f"{LAKE_FOLDER}/{analyzer_id}/{name}"))
        weights = _weights(Path(folder), analyzer_id)
    return Analyzer(*weights, kept_provenance(lake, analyzer_id), Path(folder))


@cache
def _shipped() -> Analyzer:
    licenses, duties = (
        ["CC-BY-4.0", "CC-BY-NC-SA-4.0", "MIT"],
        ["attribution", "non-commercial", "share-alike"],
    )
    provenance = part_provenance(
        "the analyser that ships",
        "research",
        licenses,
        CREDITS,
        duties,
        _checksums(store_at(SHIPPED)),
    )
    weights = beat_network.shipped_weights(), context_network.shipped_weights()
    return Analyzer(*weights, provenance, SHIPPED)


@lru_cache(2)
def _weights(folder: Path, _identity: str) -> tuple[beat_network.Weights, context_network.Weights]:
    return beat_network.load_weights(folder / FILES[0]), read_arrays(folder / FILES[1])


def _checksums(store: Store) -> dict[str, str | None]:
    return {name: store.sha256(name) for name in FILES}
