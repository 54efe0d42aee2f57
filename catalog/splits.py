"""Named, versioned splits that keep every family in one part."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..support.errors import NotelakeError
from ..support.provenance import PARTS, TIERS, most_restricted
from .assignment import FREE, deal
from .families import up_to_date
from .grouping import group
from .lake import Lake, Snapshot, open_lake, stamped
from .links import USER, certain, merged
from .piece_ids import id_bytes, rows_in
from .queries import sql_files
from .readiness import stages_to_run
from .search import sharing

GROUPINGS = ("family", "composer", "performer")


@dataclass(frozen=True)
class Settings:
    ratios: tuple[float, ...] = (90.0, 5.0, 5.0)
    max_tier: str = "unknown"
    where: str | None = None
    seed: int = 0
    by: str = "family"
    since_version: int = 1  # the first version that was drawn with these settings


@dataclass(frozen=True)
class Split:
    name: str
    version: int
    license_tier: str
    n_pieces: dict[str, int]  # by part
    hours: dict[str, float]
    excluded: dict[str, int]  # by reason
    exposed_checkpoints: list[str]  # they were trained on relatives of held-out pieces


def split(
    lake: Lake | str | Path,
    name: str = "main",
    ratios: Sequence[float] | None = None,
    max_tier: str | None = None,
    where: str | None = None,
    seed: int | None = None,
    by: str | None = None,
    scheduler: str | None = None,
) -> Split:
    """Make the split, or its next version. Settings that are left out stay as they were."""
    given = {
        "ratios": None if ratios is None else tuple(ratios),
        "max_tier": max_tier and max_tier.lower(),
        "where": where,
        "seed": seed,
        "by": by and by.lower(),
    }
    asked = {key: value for key, value in given.items() if value is not None}
    _check(Settings(**asked))
    if not name.strip():
        raise NotelakeError("The split's --name is empty. Leave it out for the name main.")
    lake = open_lake(lake)
    return lake.update(lambda _: _split(up_to_date(lake, scheduler), name, asked))


def latest_version(snapshot: Snapshot, name: str) -> tuple[int, Settings]:
    """Version 0, with the default settings, if there is no such split yet."""
    query = "SELECT max(version), arg_max(settings, version) FROM split_log WHERE name = $name"
    version, text = (column[0].as_py() for column in snapshot.query(query, name=name).columns)
    stored = json.loads(text or "{}")
    return version or 0, Settings(
        **stored | {"ratios": tuple(stored.get("ratios", Settings.ratios))}
    )


def existing_version(snapshot: Snapshot, name: str) -> int:
    if version := latest_version(snapshot, name)[0]:
        return version
    names = snapshot.query("SELECT DISTINCT name FROM split_log ORDER BY name")[0].to_pylist()
    hint = f"It has {', '.join(names)}." if names else "Run `notelake split` first."
    raise NotelakeError(f"The lake has no split named {name}. {hint}")


def _check(settings: Settings) -> None:
    ratios = settings.ratios
    if len(ratios) != 3 or not all(math.isfinite(r) and r >= 0 for r in ratios) or not sum(ratios):
        raise NotelakeError(
            "Ratios are three numbers, for train, validation and test, such as 90,5,5 or 80,0,20."
        )
    if settings.max_tier not in TIERS[:-1]:
        raise NotelakeError(
            f"The tier limit is one of {', '.join(TIERS[:-1])}, not {settings.max_tier}."
        )
    if settings.by not in GROUPINGS:
        raise NotelakeError(f"A split goes by {' or '.join(GROUPINGS)}, not by {settings.by}.")


def _split(snapshot: Snapshot, name: str, asked: dict) -> Split:
    version, earlier = latest_version(snapshot, name)
    settings = replace(earlier, **asked)
    if version and settings != earlier:
        if snapshot.query("SELECT 1 FROM artifacts WHERE split_name = $name", name=name).num_rows:
            raise NotelakeError(
                f"Shards or models were made from the split {name}, and drawing it again with other "
                "settings would move training pieces into its test part. Give the new one another "
                "--name."
            )
        settings = replace(settings, since_version=version + 1)

    drawn = _draw(snapshot, name, settings)
    query = "SELECT piece_id, part, reason FROM split_log WHERE name = $name AND version = $version"
    before = snapshot.query(f"{query} ORDER BY piece_id", name=name, version=version)
    if settings != earlier or not drawn.equals(before):
        version += 1
        rows = stamped(drawn, name=name, version=version, settings=json.dumps(asdict(settings)))
        snapshot.append("split_log", rows, {"command": "split", "name": name, "version": version})
        snapshot = snapshot.lake.snapshot()
    return summary(snapshot, name, version)


def _draw(snapshot: Snapshot, name: str, settings: Settings) -> pa.Table:
    pieces = snapshot.query(
        sql_files("queries")["split_candidates"],
        name=name,
        since_version=settings.since_version,
        tiers=list(TIERS),
        max_tier=settings.max_tier,
        seed=str(settings.seed),
        has_condition=bool(settings.where),
        chosen=pieces_where(snapshot, settings.where),
    )
    reasons = pieces["reason"].combine_chunks()
    is_in = reasons.is_null().to_numpy(zero_copy_only=False)
    if not is_in.any():
        raise _nothing_left(snapshot, Counter(reasons.to_pylist()), settings)
    official, earlier, corpus, lot = (
        pieces[column].to_numpy() for column in ("official_part", "earlier_part", "corpus", "lot")
    )

    # Number the groups in the order of their lots. A later part beats an earlier one.
    leaders, groups = np.unique(_groups(snapshot, pieces, settings.by), return_inverse=True)
    order = np.argsort(lot[leaders], kind="stable")
    groups = np.argsort(order)[groups]
    pinned = np.full(len(leaders), FREE)
    np.maximum.at(pinned, groups, np.maximum(official, earlier))
    seconds = np.bincount(groups, pieces["seconds"].to_numpy() * is_in)
    shares = np.array(settings.ratios) / sum(settings.ratios)
    parts = deal(pinned, seconds, corpus[leaders[order]], shares)[groups]

    has_lost = is_in & (
        ((official >= 0) & (official < parts)) | ((earlier >= 0) & (earlier < parts))
    )
    lost_to = pa.array([f"related to {part}" for part in PARTS]).take(
        pa.array(parts, mask=~has_lost)
    )
    return pa.table(
        {
            "piece_id": pieces["piece_id"],
            "part": pa.array([*PARTS, "excluded"]).take(
                np.where(is_in & ~has_lost, parts, len(PARTS))
            ),
            "reason": reasons.fill_null(lost_to),
        }
    )


def _nothing_left(snapshot: Snapshot, reasons: Counter[str], settings: Settings) -> NotelakeError:
    excluded = ", ".join(f"{n:,} excluded ({reason})" for reason, n in reasons.most_common())
    hints = stages_to_run(snapshot, f"FROM file_facts WHERE {settings.where}")
    if "license tier" in reasons:
        hints.append("Raise --max-tier, or declare the terms with `notelake relicense`.")
    return NotelakeError(
        " ".join([f"No piece is left to split: {excluded or 'the lake is empty'}.", *hints])
    )


def pieces_where(snapshot: Snapshot, where: str | None) -> pa.Table:
    if not where:
        return pa.table({"piece_id": pa.array([], pa.string())})
    return snapshot.queries.answer(f"SELECT DISTINCT piece_id FROM file_facts WHERE (\n{where}\n)")


def _groups(snapshot: Snapshot, pieces: pa.Table, by: str) -> np.ndarray:
    """Families, joined further where they share a composer or a performer."""
    piece_ids = id_bytes(pieces["piece_id"])
    _, firsts, numbers = np.unique(
        id_bytes(pieces["family_id"]), return_index=True, return_inverse=True
    )
    families = firsts[numbers]
    if by == "family":
        return families
    named = snapshot.query(sql_files("queries")["people"], role=by)
    if named.num_rows == 0:
        raise NotelakeError(
            f"No file names its {by}, so the split cannot go by that. Ingest the files again, with "
            f"a --metadata table that has a column named {by}."
        )
    people = sharing(rows_in(piece_ids, named["piece_id"]), named["person"].to_numpy(), USER)
    kin = certain(np.arange(len(families)), families, USER)
    return group(len(families), merged(people, kin))[0]


def summary(snapshot: Snapshot, name: str, version: int) -> Split:
    queries = sql_files("queries")
    rows = snapshot.query(queries["split_summary"], name=name, version=version).to_pylist()
    n_pieces, hours, excluded = dict.fromkeys(PARTS, 0), dict.fromkeys(PARTS, 0.0), Counter()
    for row in rows:
        if row["reason"]:
            excluded[row["reason"]] += row["n_pieces"]
        else:
            n_pieces[row["part"]] += row["n_pieces"]
            hours[row["part"]] += row["hours"]
    exposed = []
    if version > 1:
        exposed = snapshot.query(queries["exposed_checkpoints"], name=name)[0].to_pylist()
    tier = most_restricted(row["license_tier"] for row in rows if not row["reason"])
    return Split(name, version, tier, n_pieces, hours, dict(excluded), exposed)
