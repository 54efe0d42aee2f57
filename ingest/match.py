"""Checking outside files against the lake, without ingesting them."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..catalog.contents import rows_of
from ..catalog.lake import Lake, open_lake
from ..catalog.library import COUNT_COLUMNS, SKETCH_COLUMNS, Library, load_library
from ..catalog.links import KINDS, SAME_NOTES, Links, certain, merged
from ..catalog.piece_ids import id_texts
from ..catalog.queries import sql_files
from ..catalog.readiness import with_true_tiers
from ..catalog.search import Search
from ..support.errors import NotelakeError
from ..support.parallel import Workers, workers
from ..support.progress import progress
from .listing import Listing
from .scan import Scan, scan
from .sources import grouped, members
from .storing import batches

MOST_MATCHES = 16


def match(lake: Lake | str | Path, source: str | Path) -> pa.Table:
    """For each file of the source, the lake's nearest pieces, or one row without a match."""
    snapshot, found = with_true_tiers(open_lake(lake).snapshot()), Scan(Listing(""))
    [outside] = grouped([Path(source).expanduser()])
    with workers() as pool, ExitStack() as keep_open, progress("Reading files") as advance:
        contents = scan(members(outside, snapshot.lake.store.location, keep_open), found)
        prints = []
        for rows in pool.map(rows_of, batches(contents, set())):
            prints.append(
                rows.select(["sha256", "reason", "trace", *COUNT_COLUMNS, *SKETCH_COLUMNS])
            )
            advance(rows.num_rows)
    if not prints:
        raise NotelakeError(f"{source} holds no MIDI or MusicXML files that can be read.")

    read = pa.concat_tables(prints)
    library = load_library(snapshot, prints)
    n_inside = len(library.piece_ids)
    with workers() as pool, library.spill:
        links = _links(library, pool)
    is_outside = links.a >= n_inside
    pairs = {
        "sha256": read["sha256"].take(np.maximum(links.a, links.b) - n_inside),
        "piece_id": id_texts(library.piece_ids[np.minimum(links.a, links.b)]),
        "kind": pa.array(KINDS).take(links.kind),
        "closeness": links.kind,
        "score": links.score,
        "is_smaller": is_outside,
    }
    seen = {
        name: pa.array([getattr(f, name) for f in found.files], pa.string())
        for name in ("path", "sha256", "reason")
    }
    return snapshot.query(
        sql_files("queries")["matches"],
        outside_files=pa.table(seen),
        outside_contents=read.select(["sha256", "reason"]),
        pairs=pa.table(pairs),
    )


def _links(library: Library, pool: Workers) -> Links:
    n_inside = len(library.piece_ids)
    outside = np.arange(n_inside, len(library))
    # All outside files are one group, so that they skip each other.
    groups = np.minimum(np.arange(len(library)), n_inside)
    found, _ = Search(library, outside, pool).round(groups, MOST_MATCHES)

    # Pieces too short for shingles can still have the same notes.
    order = np.argsort(library.notes_hash[:n_inside], kind="stable")
    hashes, wanted = library.notes_hash[order], library.notes_hash[outside]
    runs = zip(
        np.searchsorted(hashes, wanted), np.searchsorted(hashes, wanted, "right"), strict=True
    )
    equal = [order[first:stop][:MOST_MATCHES] for first, stop in runs]
    rows = np.repeat(outside, [len(others) for others in equal])
    return merged(certain(rows, np.concatenate(equal), SAME_NOTES), found)
