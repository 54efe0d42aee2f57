"""Ingest: sources into the lake."""

import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from ..catalog.contents import Content
from ..catalog.families import up_to_date
from ..catalog.lake import Lake, Snapshot, open_lake
from ..support.errors import NotelakeError
from ..support.parallel import workers
from ..support.progress import progress
from ..support.tables import Table
from .describe import Declarations, declarations, describe
from .file_rows import Described, new_files, new_sidecars, sidecar_rows
from .formats import unread_notices
from .layouts import pop909, pop909_structure
from .listing import Listing
from .scan import Scan, scan
from .sources import Source, grouped, members, printable
from .storing import Reasons, audio_keeper, store_contents


@dataclass(frozen=True)
class Ingested:
    corpus: str
    layouts: list[str]
    n_files: int
    n_new: int
    n_redeclared: int
    rejected: dict[str, int]  # by reason
    n_other_files: int
    notices: list[str]


def ingest(
    lake: Lake | str | Path,
    *sources: str | Path,
    corpus: str | None = None,
    layout: str | None = None,
    license: str | None = None,
    rights: str | None = None,
    metadata: Table | None = None,
    scheduler: str | None = None,
    audio: bool = True,
) -> list[Ingested]:
    """Add each source's files to the lake, which is made if need be. Gives a summary of each.

    The lake keeps a copy of every recording, unless `audio` is false.
    """
    declared = declarations(layout, license, rights, metadata)
    if "" in sources:  # an unset variable of the shell, which would mean the working folder
        raise NotelakeError('A source is empty text. For the working folder, write ".".')
    paths = [Path(source).expanduser() for source in sources]
    if missing := [path for path in paths if not path.exists()]:
        raise NotelakeError(
            f"{missing[0]} does not exist. A source is a folder, a file or an archive."
        )
    lake = open_lake(lake, create=True)
    described: list[Described] = []
    keep = audio_keeper(lake) if audio else None

    def contents() -> Iterator[Content]:
        """One stream for all sources, so the workers parse while a finished one is described."""
        with progress("Reading files") as advance:
            for source in grouped(path.absolute() for path in paths):
                found = Scan(Listing(source.name, declared.layout))
                with ExitStack() as keep_open:
                    for content in scan(
                        members(source, lake.store.location, keep_open), found, keep
                    ):
                        advance()
                        yield content
                    described.append(_described(source, found, declared, corpus, audio))
        if declared.table and not any(each.scan.listing.is_in_given_table for each in described):
            raise NotelakeError(
                f"No row of {declared.table.name} names a file of "
                f"{' or '.join(each.scan.listing.name for each in described)}. "
                "Its path column must hold the files' names."
            )

    with workers(scheduler) as pool:
        reasons = store_contents(lake, contents(), pool)
    summaries = lake.update(lambda snapshot: _record(snapshot, described, reasons))
    for summary in summaries:
        if {pop909.LAYOUT.name, pop909_structure.NAME} & set(summary.layouts):
            summary.notices.extend(lake.update(pop909_structure.time_phrases))
    if "family_rows" in lake.snapshot().tables:  # so that a new copy changes tiers at once
        up_to_date(lake, scheduler)
    return summaries


def _described(
    source: Source, found: Scan, declared: Declarations, corpus: str | None, takes_audio: bool
) -> Described:
    listing = found.listing
    listing.notices += unread_notices(listing.others)
    if not found.files:
        pop909_structure.describe(listing)
        if not listing.label_layouts:
            nothing = f"{source.path} holds no MIDI or MusicXML files{' or audio' * takes_audio}."
            raise NotelakeError(" ".join([nothing, *listing.notices]))
    descriptions, path = describe(listing, declared), printable(str(source.path))
    return Described(corpus or listing.name, path, found, descriptions, sidecar_rows(found))


def _record(snapshot: Snapshot, sources: list[Described], reasons: Reasons) -> list[Ingested]:
    run_id = uuid.uuid4().hex[:12]
    note = {"command": "ingest", "run_id": run_id, "corpora": [source.corpus for source in sources]}
    sidecars = [new_sidecars(snapshot, source, run_id) for source in sources]
    files = [new_files(snapshot, source, reasons, run_id) for source in sources]
    for table, parts in (("sidecar_log", sidecars), ("file_log", files)):
        rows = pa.concat_tables(parts)
        if len({source.corpus for source in sources}) < len(sources):  # they may hold the same file
            query = "FROM added QUALIFY row_number() OVER (PARTITION BY corpus, path, sha256) = 1"
            rows = snapshot.query(query, added=rows)
        if rows.num_rows:
            snapshot.append(table, rows, note)
    return [_summary(source, rows, reasons) for source, rows in zip(sources, files, strict=True)]


def _summary(source: Described, added: pa.Table, reasons: Reasons) -> Ingested:
    files = source.scan.files
    why = (reasons[f.content_id] if f.content_id else f.reason for f in files)
    n_new = int((added["revision"].to_numpy() == 1).sum())
    layouts = {description.layout for description in source.descriptions.values()}
    return Ingested(
        source.corpus,
        sorted(layouts | source.scan.listing.label_layouts),
        len(files),
        n_new,
        added.num_rows - n_new,
        dict(Counter(filter(None, why)).most_common()),
        len(source.scan.listing.others),
        source.scan.listing.notices,
    )
