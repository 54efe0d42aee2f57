"""The record that every shard set, checkpoint and generation carries, and the tiers in it."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from .errors import NotelakeError
from .store import Store

FORMAT = 1
FILE_NAME = "provenance.json"
TIERS: tuple[str, ...] = ("open", "research", "unknown", "blocked")  # from least to most restricted
QUALITY_TIERS: tuple[str, ...] = ("gold", "silver", "bronze")
PARTS: tuple[str, ...] = ("train", "validation", "test")


@dataclass(frozen=True)
class Provenance:
    artifact_id: str
    kind: str  # shards, checkpoint, generation, prompt, part and so on
    license_tier: str
    lake: str | None
    licenses: list[str]
    credits: list[str]
    obligations: list[str]  # attribution, share-alike, non-commercial, no-derivatives
    parents: list["Provenance"] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)


def most_restricted(tiers: Iterable[str]) -> str:
    return max(tiers, key=TIERS.index, default="unknown")


def digest(*facts: Any) -> str:
    """A stable id for whatever is decided by these JSON values."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:24]


def made_from(kind: str, parents: list[Provenance], details: dict[str, Any]) -> Provenance:
    """Something made from others takes the most restricted tier and every obligation."""
    return Provenance(
        digest(kind, [parent.artifact_id for parent in parents], details),
        kind,
        most_restricted(parent.license_tier for parent in parents),
        next((parent.lake for parent in parents if parent.lake), None),
        sorted({name for parent in parents for name in parent.licenses}),
        sorted({credit for parent in parents for credit in parent.credits}),
        sorted({duty for parent in parents for duty in parent.obligations}),
        parents,
        details,
    )


def with_parents(own: Provenance, parents: list[Provenance], details: dict[str, Any]) -> Provenance:
    """Something with terms of its own, from a lake's pieces, that is also made from others."""
    together = made_from(own.kind, [own, *parents], details)
    return replace(together, artifact_id=own.artifact_id, parents=parents)


def part_provenance(
    name: str,
    tier: str,
    licenses: list[str],
    credits: list[str],
    obligations: list[str],
    version: Any = None,
) -> Provenance:
    """Of something from outside any lake that goes into an output: weights, a voice, a SoundFont."""
    identity = digest(name, credits, version)
    return Provenance(
        identity, "part", tier, None, licenses, credits, obligations, [], {"name": name}
    )


def write_json(store: Store, name: str, version: int, content: dict[str, Any]) -> None:
    text = json.dumps({"format": version, **content}, indent=1, ensure_ascii=False)
    store.write(name, f"{text}\n".encode())


def read_json(store: Store, name: str, version: int, what: str) -> dict[str, Any]:
    """The file that makes a folder `what` (a lake, a run), unless its format is newer than ours."""
    if not store.exists(name):
        raise NotelakeError(f"{store.location} is not {what}: it has no {name}.")
    try:
        content = json.loads(store.read(name))
        found = int(content.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise NotelakeError(f"{store.location}/{name} is damaged: {error}") from error
    check_format(found, version, f"{store.location} is {what}")
    return content


def check_format(found: int, version: int, subject: str) -> None:
    if found > version:
        raise NotelakeError(
            f"{subject} of format {found}, and this notelake reads up to format {version}. "
            "Upgrade notelake."
        )


def write_provenance(store: Store, provenance: Provenance, name: str = FILE_NAME) -> None:
    write_json(store, name, FORMAT, asdict(provenance))


def read_provenance(store: Store, name: str = FILE_NAME) -> Provenance:
    content = read_json(store, name, FORMAT, "an output of notelake")
    try:
        return provenance_from(content)
    except (TypeError, KeyError) as error:
        raise NotelakeError(f"{store.location}/{name} is damaged: {error}") from error


def provenance_from(content: dict[str, Any]) -> Provenance:
    return replace(Provenance(**content), parents=[provenance_from(p) for p in content["parents"]])
