"""What is declared about each file of a source, by its layout and by the user."""

from dataclasses import dataclass, field

from ..catalog.declarations import PATH_COLUMNS, checked
from ..support.errors import NotelakeError
from ..support.tables import NoHeader, Table, name_of, read_rows, rows_of
from .labels import attach_labels
from .layouts import LAYOUTS, PLAIN
from .listing import Facts, Listing
from .metadata_table import MetadataTable, facts_by_path, metadata_table

OWN_TABLE = r"metadata\.(?:csv|tsv|xlsx?|ods|jsonl|parquet)"


@dataclass(frozen=True)
class Declarations:
    """The user's options."""

    layout: str | None = None
    facts: Facts = field(default_factory=dict)
    table: MetadataTable | None = None


@dataclass(frozen=True, slots=True)
class Description:
    layout: str
    usual: Facts  # from the layout, which never undoes what the lake was told before
    stated: Facts  # from the user


def declarations(
    layout: str | None, license: str | None, rights: str | None, metadata: Table | None
) -> Declarations:
    """Check the options before any work is done."""
    layout = layout and layout.lower().removesuffix("-piano").removesuffix("-midi")
    if layout not in (None, PLAIN, *LAYOUTS):
        raise NotelakeError(
            f"No layout is called {layout}. Choose from {', '.join([*LAYOUTS, PLAIN])}."
        )
    facts = {"license": checked("license", license), "rights": checked("rights", rights)}
    table = None
    if metadata is not None:
        table = metadata_table(rows_of(metadata, PATH_COLUMNS), name_of(metadata))
    return Declarations(layout, {fact: value for fact, value in facts.items() if value}, table)


def describe(listing: Listing, declared: Declarations) -> dict[str, Description]:
    usual: dict[str, tuple[str, Facts]] = {}
    for name, layout in LAYOUTS.items():
        if declared.layout in (None, name):
            for path, facts in layout.describe(listing).items():
                usual.setdefault(path, (name, layout.terms | facts))
    chosen = declared.layout or PLAIN
    unrecognised = (chosen, LAYOUTS[chosen].terms if chosen in LAYOUTS else {})

    for path, heading in listing.headings.items():
        name, facts = usual.get(path, unrecognised)
        usual[path] = (name, heading | facts)
    attach_labels(listing)
    for paths in _played_and_recorded(listing):
        known = next(
            filter(None, (usual.get(p, unrecognised)[1].get("recording_id") for p in paths)), None
        )
        midi = usual.get(paths[0], unrecognised)
        for path in paths:
            name, facts = usual.get(path, midi)
            usual[path] = (name, facts | {"recording_id": known or paths[0]})

    stated: dict[str, Facts] = {}
    for folder, table in _tables_in(listing):
        stated |= facts_by_path(table, listing, folder)
    if declared.table:
        given = facts_by_path(declared.table, listing)
        listing.is_in_given_table = bool(given)
        stated |= {path: stated.get(path, {}) | facts for path, facts in given.items()}
    return {
        path: Description(*usual.get(path, unrecognised), declared.facts | stated.get(path, {}))
        for path in listing.piece_paths
    }


def _played_and_recorded(listing: Listing) -> list[tuple[str, str]]:
    """`NAME.mid` beside `NAME.wav`, as in MAESTRO, is one performance."""
    audio = set(listing.audio_paths)
    played = (path for path in listing.piece_paths if path not in audio) if audio else ()
    pairs = ((path, listing.recordings.get(path.rpartition(".")[0])) for path in played)
    return [(path, recorded) for path, recorded in pairs if recorded]


def _tables_in(listing: Listing) -> list[tuple[str, MetadataTable]]:
    """Outermost first, so that the table nearest to a file has the last word."""
    tables = []
    for folder, path in sorted(listing.named(OWN_TABLE)):
        if path not in listing.roles:
            try:
                rows = read_rows(listing.read(path), path, PATH_COLUMNS)
            except NoHeader as error:
                listing.notices.append(f"{error} It was not used.")
                continue
            listing.roles[path] = ("index", None)
            tables.append((folder, metadata_table(rows, path)))
    return tables
