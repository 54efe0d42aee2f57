"""A run's folder: which command may resume it or replace it, and whether it has ended."""

from typing import Any

from ..support.errors import NotelakeError
from ..support.output_folder import JOB_FILE, JOB_FORMAT, RELEASED, claim, release
from ..support.provenance import FILE_NAME, Provenance, read_json, read_provenance
from ..support.store import Store, store_at
from .checkpoints import RESUME, WEIGHTS, read_stages

# The keys of a run's job that are not named after an option, as the user knows them.
IN_WORDS = {
    "batches_per_update": "another number of ranks times --accumulate",
    "settings": "other --set values",
    "curriculum": "another --curriculum",
    "inputs": "other shards or another --init",
}


def claim_run(store: Store, job: dict[str, Any], overwrite: bool) -> None:
    """`job` holds all that decides the weights."""
    if store.exists(JOB_FILE):
        earlier = read_json(store, JOB_FILE, JOB_FORMAT, "a run")
        if RELEASED not in earlier:
            _check_earlier(store, earlier, job, overwrite)
    for stage in read_stages(store) if overwrite else []:
        release(store_at(store.path(stage["name"])))
    claim(store, job, overwrite)


def finished(store: Store) -> Provenance | None:
    provenance = read_provenance(store) if store.exists(FILE_NAME) else None
    if not (provenance and provenance.details["is_final"] and store.exists(WEIGHTS)):
        return None
    store.delete(RESUME)  # a kill at the very end leaves it
    return provenance


def release_if_unsaved(store: Store) -> None:
    """A run that failed before its first save must not stand in the way of the mended command."""
    if not (store.exists(WEIGHTS) or store.exists(RESUME)):
        release(store)


def _check_earlier(
    store: Store, earlier: dict[str, Any], job: dict[str, Any], overwrite: bool
) -> None:
    if (
        earlier.keys() != job.keys()
    ):  # such as the shards themselves, which overwriting would delete
        raise NotelakeError(
            f"{store.location} holds an output that is no training run. Give --out a new folder."
        )
    differing = [_as_typed(key, earlier[key]) for key in job if job[key] != earlier[key]]
    if differing and not overwrite:
        raise NotelakeError(
            f"{store.location} was begun with {', '.join(differing)}. Only the same command "
            "resumes it. To train on from its weights, give it as --init with a new --out; "
            "to replace it, add --overwrite."
        )


def _as_typed(key: str, value: Any) -> str:
    option = f"--{key.replace('_', '-')}"
    return IN_WORDS.get(key) or (f"no {option}" if value is None else f"{option} {value}")
