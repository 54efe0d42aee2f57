"""What users know better than the lake: a license that was declared wrongly, a link that is wrong."""

from pathlib import Path

from ..support.errors import NotelakeError
from .declarations import checked
from .families import up_to_date
from .lake import Lake, Snapshot, open_lake, stamped
from .lookup import check_corpus, find_piece


def relicense(
    lake: Lake | str | Path,
    corpus: str,
    reason: str,
    license: str | None = None,
    rights: str | None = None,
    where: str | None = None,
) -> int:
    """Correct the corpus's files, or those that pass `where`. Gives how many changed.

    The view `file_history` keeps what was said before. A later ingest does not undo a correction.
    """
    asked = {"license": license, "rights": rights}
    terms = {fact: checked(fact, typed) for fact, typed in asked.items() if typed is not None}
    if not terms:
        raise NotelakeError("Give --license, --rights or both.")
    check_reason(reason)

    def correct(snapshot: Snapshot) -> int:
        check_corpus(snapshot, corpus)
        query = f"SELECT file_id, corpus FROM {'file_facts' if where else 'files'}"
        chosen = snapshot.queries.answer(f"{query} WHERE (\n{where or 'true'}\n)")
        if corpus not in chosen["corpus"].unique().to_pylist():
            raise NotelakeError(f"No file of {corpus} meets the condition, so nothing changed.")
        differs = " OR ".join(f"{fact} IS DISTINCT FROM ${fact}" for fact in terms)
        rows = snapshot.query(
            f"SELECT * REPLACE (revision + 1 AS revision) FROM files SEMI JOIN chosen "
            f"USING (file_id) WHERE corpus = $corpus AND ({differs})",
            chosen=chosen.select(["file_id"]),
            corpus=corpus,
            **terms,
        )
        if rows.num_rows:
            corrected = stamped(rows, correction=reason, **terms)
            snapshot.append("file_log", corrected, {"command": "relicense", "reason": reason})
        return rows.num_rows

    return open_lake(lake).update(correct)


def overrule(
    lake: Lake | str | Path, first: str | Path, second: str | Path, is_related: bool, reason: str
) -> None:
    """Put two pieces in one family, or keep them in two by dropping the weakest link between them."""
    check_reason(reason)
    lake = open_lake(lake)

    def record(snapshot: Snapshot) -> None:
        a, b = sorted(find_piece(snapshot, target) for target in (first, second))
        if a == b:
            raise NotelakeError(f"{first} and {second} are the same piece.")
        row = stamped({"piece_a": [a], "piece_b": [b]}, is_related=is_related, reason=reason)
        snapshot.append("overrule_log", row, {"command": "overrule"})

    lake.update(record)
    up_to_date(lake)


def check_reason(reason: str) -> None:
    if not reason.strip():
        raise NotelakeError("Give a --reason: it is kept in the lake's history.")
