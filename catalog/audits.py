"""Audits: each is one SQL file that returns the rows which break an invariant."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from ..support.errors import NotelakeError
from ..support.parallel import in_threads
from ..support.store import store_at
from ..support.text import decode
from .lake import Lake, Snapshot, open_lake
from .queries import sql_files

USERS_FOLDER = "audits"
HEADER = re.compile(r"\s*--\s*(?:(blocking|advisory)\s*:)?\s*(.*)", re.I)


@dataclass(frozen=True)
class Finding:
    audit: str
    is_blocking: bool
    meaning: str
    rows: pa.Table  # none if the audit passed


def audit(lake: Lake | str | Path, extra: Sequence[str | Path] = ()) -> list[Finding]:
    """Run the built-in audits, those in the lake's `audits` folder, and the SQL files in `extra`."""
    return run_audits(open_lake(lake).snapshot(), extra)


def run_audits(
    snapshot: Snapshot, extra: Sequence[str | Path] = (), blocking_only: bool = False
) -> list[Finding]:
    store, texts = snapshot.lake.store, list(sql_files("audits").items())
    for name in sorted(file.base_name for file in store.list(USERS_FOLDER)):
        if name.lower().endswith(".sql") and not name.startswith("."):
            texts.append((name[:-4], decode(store.read(f"{USERS_FOLDER}/{name}"))))
    texts += [(Path(path).stem, decode(Path(path).expanduser().read_bytes())) for path in extra]

    findings = []
    for name, text in texts:
        header = HEADER.match(text)
        is_blocking = bool(header) and (header[1] or "").lower() == "blocking"
        if blocking_only and not is_blocking:
            continue
        if "stored_shard_files" in text:
            snapshot.queries.add_frame("stored_shard_files", _stored_shard_files(snapshot))
        try:
            rows = snapshot.queries.answer(text)
        except NotelakeError as error:
            raise NotelakeError(f"The audit {name} cannot run. {error}") from error
        findings.append(Finding(name, is_blocking, header[2].strip() if header else "", rows))
    return findings


def refuse_if_blocking(findings: list[Finding], split_name: str) -> None:
    """Rows about another split are no reason to hold this one back."""
    for finding in (finding for finding in findings if finding.is_blocking):
        rows = finding.rows.to_pylist()
        if finding.audit in sql_files("audits"):
            rows = [row for row in rows if row.get("name", split_name) == split_name]
        if rows:
            raise NotelakeError(
                f"The audit {finding.audit} found {len(rows):,} row{'s' * (len(rows) > 1)}, "
                f"so nothing was written. {finding.meaning}"
            )


def _stored_shard_files(snapshot: Snapshot) -> pa.Table:
    """The files of every shard set that should be present, as they are now."""
    sets = snapshot.query(
        "SELECT location, provenance::VARCHAR AS provenance FROM artifacts "
        "WHERE kind = 'shards' AND is_present AND location IS NOT NULL ORDER BY location"
    )
    rows = [
        {"location": shards["location"], "name": name, "sha256": sha256}
        for shards in sets.to_pylist()
        for name, sha256 in json.loads(shards["provenance"])["details"]["checksums"].items()
    ]
    checksums = in_threads(lambda row: store_at(row["location"]).sha256(row["name"]), rows)
    for row, found in zip(rows, checksums, strict=True):
        row["found_sha256"] = found
    columns = ("location", "name", "sha256", "found_sha256")
    return pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(columns, pa.string())))
