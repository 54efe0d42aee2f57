"""What may be declared about a file, in the words that people use for it."""

from ..support.errors import NotelakeError
from ..support.provenance import PARTS, QUALITY_TIERS
from ..support.tables import Row, column_name
from .licenses import RIGHTS, spdx_id

PATH_COLUMNS = (
    *("path", "file", "filename", "file_name", "file_path", "filepath", "midi", "midi_file"),
    *("midi_filename", "midi_path", "audio", "audio_file", "audio_path"),
)
COLUMN_NAMES = {
    "license": ("license", "licence", "spdx", "license_id"),
    "rights": ("rights", "rights_cleared", "cleared"),
    "credit": ("credit", "attribution", "credits"),
    "quality_tier": ("quality_tier", "quality"),
    "title": ("title", "song", "song_title", "canonical_title"),
    "composer": ("composer", "canonical_composer"),
    "performer": ("performer", "artist", "pianist"),
    "work_id": ("work_id", "work"),
    "recording_id": ("recording_id", "recording"),
    "rendered_from": ("rendered_from",),
    "official_split": ("official_split", "split", "part", "subset"),
}
CHOICES = {"rights": RIGHTS, "quality_tier": QUALITY_TIERS, "official_split": PARTS}
SYNONYMS = {
    **dict.fromkeys(("yes", "y", "true", "1"), "cleared"),
    **dict.fromkeys(("no", "n", "false", "0", "not_cleared"), "uncleared"),
    **dict.fromkeys(("val", "valid", "dev"), "validation"),
    "training": "train",
    "testing": "test",
}
NOTHING = {"", "n_a", "na", "none", "null", "nan", "unknown", "noassertion"}


def checked(fact: str, typed: str | None) -> str | None:
    """A value in the lake's own spelling, or an error that lists the right ones."""
    if typed is None or fact in ("title", "credit"):
        return typed
    word = column_name(typed)
    if word in NOTHING:
        return None
    if fact == "license":
        return spdx_id(typed)
    if fact not in CHOICES:
        return typed
    word = SYNONYMS.get(word, word)
    if word not in CHOICES[fact]:
        raise NotelakeError(f"{fact} is {typed!r}, and must be one of {', '.join(CHOICES[fact])}.")
    return word


def path_in(row: Row) -> str | None:
    return next((row.cells[column] for column in PATH_COLUMNS if column in row.cells), None)


def fact_in(row: Row, fact: str, table_name: str) -> str | None:
    typed = next((row.cells[column] for column in COLUMN_NAMES[fact] if column in row.cells), None)
    try:
        return checked(fact, typed)
    except NotelakeError as error:
        raise NotelakeError(f"{table_name}, row {row.number}: {error}") from None
