"""What a query would get wrong, or not find, because a stage has not been run yet."""

import re
from typing import TYPE_CHECKING

from ..support.errors import NotelakeError

if TYPE_CHECKING:
    from .lake import Snapshot

# A stage's table, the views that show it, and the names in a query that ask for what it makes.
STAGES = {
    "analyze": (
        "music_log",
        {"analysis", "bars"},
        "analysis|bars|meter|tempo|key|is_minor|n_bars|has_returning_theme|is_piano|is_performed",
    ),
    "dedup": ("family_rows", {"families", "links"}, "families|links|family_id|copy_set_id"),
    "split": ("split_log", {"split_history"}, "splits|split_history"),
}
# Among files that all declare one tier, no copy can change anything.
TIERS_MAY_SPREAD = (
    "SELECT count(DISTINCT license_tier) > 1 AND count(family_id) < count(*) "
    "FROM files LEFT JOIN families USING (piece_id) WHERE piece_id IS NOT NULL"
)


def dedup_inputs(snapshot: "Snapshot") -> list[int]:
    return [snapshot.version("file_log"), snapshot.version("overrule_log")]


def has_current_families(snapshot: "Snapshot") -> bool:
    return snapshot.last_note("family_rows").get("inputs") == dedup_inputs(snapshot)


def with_true_tiers(snapshot: "Snapshot") -> "Snapshot":
    """This snapshot, or a newer one after `dedup` if a copy not yet found could change a tier."""
    if has_current_families(snapshot) or not snapshot.query(TIERS_MAY_SPREAD)[0][0].as_py():
        return snapshot
    from .families import up_to_date  # with its kernels, which most queries never load

    try:
        return up_to_date(snapshot.lake)
    except PermissionError as error:
        raise NotelakeError(
            "Tiers are not known until copies are found, and the lake is read-only. "
            "Have someone who may write to it run `notelake dedup`."
        ) from error


def stages_to_run(snapshot: "Snapshot", sql: str) -> list[str]:
    """A sentence for each stage that the query depends on and the lake has never had."""
    from .queries import names_needed

    code = re.sub(r"'[^']*'", "", sql)
    return [
        f"{found[0]} is empty until you run `notelake {command}`."
        for command, (table, views, names) in STAGES.items()
        if table not in snapshot.tables
        and views.intersection(names_needed(code))
        and (found := re.search(rf"\b({names})\b", code, re.I))
    ]
