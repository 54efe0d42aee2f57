"""The table of a batch's measures, and scores that other tools gave its samples."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...support.errors import NotelakeError
from ...support.tables import Row, column_name, csv_bytes, from_cell, read_rows
from ...support.text import decode
from .catalogue import MEASURES, TASKS, Measure, imported
from .folder import Batch, Sample
from .jobs import EMPTY, parse_number
from .naming import folded

FACTS = ("sample", "system", "task", "item", "title", "cut", "seed")
FACTS += ("status", "error", "file", "tier")
NAMES_SAMPLE = ("sample", "file", "id", "filename", "file_name", "path")
NUMBER = re.compile(r"['+−-]*[.,]?\d[\d.,]*([eE][-+]?\d+)?")
SAMPLE_ID = re.compile(rf"(?:{'|'.join(TASKS)})-[0-9a-f]{{12}}")


def measures_csv(batch: Batch) -> bytes:
    rows = [
        [
            *(s.id, s.system, s.task, s.item, s.title, s.cut, s.seed, s.status, s.error),
            s.midi or (s.song and f"{s.song}/song.wav"),
            s.provenance and s.provenance.license_tier,
            *(s.measures.get(measure.name) for measure in batch.measures),
        ]
        for s in batch.samples
    ]
    return csv_bytes([[*FACTS, *(measure.name for measure in batch.measures)], *rows])


def read_scores(table: Path) -> list[Row]:
    """Also JSON that holds the scores under each file's name, as SongEval writes it."""
    data = table.read_bytes()
    if table.suffix.lower() == ".json":
        with suppress(ValueError, AttributeError, TypeError):
            by_file = json.loads(decode(data)).items()
            data = json.dumps([{"file": name, **scores} for name, scores in by_file]).encode()
    return read_rows(data, str(table), (*NAMES_SAMPLE, "item"))


def with_scores(
    samples: Sequence[Sample], table: Path
) -> tuple[list[Sample], list[Measure], list[str]]:
    """Every column of numbers becomes a measure. Also gives those measures, and notices."""
    rows, by_id, by_item = read_scores(table), {}, defaultdict(list)
    for sample in (sample for sample in samples if sample.error is None):
        by_id[sample.id] = sample
        by_item[folded(sample.item)].append(sample)
    columns, scores = _score_columns(rows, table), dict[str, dict[str, float]]()
    for row in rows:
        try:
            if (sample := _sample_of(row, by_id, by_item)) is None:
                continue
            if sample.id in scores:
                raise NotelakeError(f"{sample.id} was scored in an earlier row too.")
            cells = {c: v for c, v in row.cells.items() if c in columns and v.lower() not in EMPTY}
            scores[sample.id] = {columns[c]: parse_number(v, c) for c, v in cells.items()}
        except NotelakeError as error:
            raise NotelakeError(f"{table}, row {row.number}: {error}") from error
    if not any(scores.values()):
        raise NotelakeError(
            f"{table} gives no sample of this batch a number. Name each by its id in measures.csv, "
            "or by system, item and seed."
        )
    tasks = tuple(task for task in TASKS if any(by_id[each].task == task for each in scores))
    n_strays = len(rows) - len(scores)
    return (
        [replace(s, measures=s.measures | scores.get(s.id, {})) for s in samples],
        [
            imported(name, name.replace("_", " ").capitalize(), table.name, tasks)
            for name in columns.values()
        ],
        [f"In {table.name}, {n_strays} of {len(rows)} rows name no sample."] * bool(n_strays),
    )


def _score_columns(rows: Sequence[Row], table: Path) -> dict[str, str]:
    """Those with any number, and the names of their measures. Ours keep their own names."""
    numeric = [(c, v) for row in rows for c, v in row.cells.items() if NUMBER.fullmatch(v)]
    with_comma, with_point = ([v for _, v in numeric if mark in v] for mark in ",.")
    if with_comma and (thousands := [v for v in with_point if re.fullmatch(r"[1-9]\d*\.\d{3}", v)]):
        raise NotelakeError(
            f"{table} has both {with_comma[0]} and {thousands[0]}. Leave out the marks between thousands."
        )
    is_our_table = all("status" in row.cells for row in rows)
    return {
        column: column_name(f"{table.stem} {column}") if column in MEASURES else column
        for column, _ in numeric
        if column not in (*FACTS, *NAMES_SAMPLE) and not (is_our_table and column in MEASURES)
    }


def _sample_of(
    row: Row, by_id: dict[str, Sample], by_item: dict[str, list[Sample]]
) -> Sample | None:
    cells = {column: from_cell(cell) for column, cell in row.cells.items()}
    names = " ".join(cells.get(column, "") for column in NAMES_SAMPLE)
    if named := SAMPLE_ID.search(names.lower()):
        return by_id.get(named[0])
    fitting = [
        sample
        for sample in by_item.get(folded(cells.get("item", "")), ())
        if folded(cells.get("system", sample.system)) == folded(sample.system)
        and ("seed" not in cells or parse_number(cells["seed"], "seed") == sample.seed)
    ]
    if len(fitting) > 1:
        raise NotelakeError(f"{len(fitting)} samples fit it. Add columns for system and seed.")
    return fitting[0] if fitting else None
