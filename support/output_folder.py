"""An output folder is resumed by the same job, and never overwritten unasked by another."""

import re
from typing import Any

from .errors import NotelakeError
from .provenance import read_json, write_json
from .store import UNFINISHED, Store

JOB_FILE, JOB_FORMAT = "job.json", 1
RELEASED = "is_released"  # a folder that any job may claim, though the user keeps files in it
# What overwriting removes. Files that the user added stay.
OURS = re.compile(
    r"(train|validation|test)-\d+\.tar|index\.parquet|(manifest|provenance|stages)\.json"
    r"|(model|resume)\.safetensors|metrics\.jsonl|events\.out\.tfevents\..*"
)


def claim(store: Store, job: dict[str, Any], overwrite: bool | None) -> None:
    """`job` holds, as JSON values, every input and setting that decides the result.

    `overwrite` is None for a command that has no such option.
    """
    names = refuse_other_files(store)
    if JOB_FILE in names:
        earlier = read_json(store, JOB_FILE, JOB_FORMAT, "an output of notelake")
        differing = [key for key in job | earlier if job.get(key) != earlier.get(key)]
        if differing and not (overwrite or RELEASED in earlier):
            raise NotelakeError(
                f"{store.location} was made with other settings or inputs ({', '.join(differing)}). "
                f"Give another folder{'' if overwrite is None else ', or --overwrite to replace it'}."
            )
    for name in names:
        if UNFINISHED.fullmatch(name) or (overwrite and OURS.fullmatch(name)):
            store.delete(name)
    write_json(store, JOB_FILE, JOB_FORMAT, job)


def refuse_other_files(store: Store) -> list[str]:
    """The names in a folder that is new, empty or some job's."""
    names = [file.base_name for file in store.list()]
    if JOB_FILE not in names and any(not name.startswith((".", JOB_FILE)) for name in names):
        raise NotelakeError(f"{store.location} holds other files. Give a new or empty folder.")
    return names


def release(store: Store) -> None:
    """Remove what a job wrote, and its folder unless the user added to it."""
    for name in (file.base_name for file in store.list()):
        if UNFINISHED.fullmatch(name) or OURS.fullmatch(name):
            store.delete(name)
    if all(file.base_name == JOB_FILE for file in store.list()):
        store.delete("")
    else:
        write_json(store, JOB_FILE, JOB_FORMAT, {RELEASED: True})
