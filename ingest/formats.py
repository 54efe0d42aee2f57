"""What kind of file a name, or a file's first bytes, stand for."""

import re
from collections.abc import Iterable

from ..catalog.sheets import begins_as_score
from .layouts import telemelody
from .sources import ARCHIVE_SUFFIX
from .stems import MEDLEY_RAW

MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi", ".smf")
SHEET_SUFFIXES = (".musicxml", ".mxl")
AUDIO_SUFFIXES = (".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff")
SIDECAR_SUFFIXES = (
    *(".txt", ".lab", ".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".xls", ".ods", ".parquet"),
    *(".yaml", ".beats", ".chords", ".segments", ".f0"),
    *telemelody.SUFFIXES,
)
# Files that probably hold music, but are not read: their suffixes, and what to do about them.
UNREAD = {
    ARCHIVE_SUFFIX.pattern: "An archive is opened only when it is given as a source.",
    r"\.(rar|7z|midi?\.gz)$": "Unpack such files first.",
    r"\.(msc[zx]|sib|musx?|dorico|gp[345x]?|krn|abc|mei)$": "Export such scores as MusicXML or MIDI.",
    r"\.(m4a|aac|wma|mp4)$": "Convert such audio to FLAC or WAV.",
}


def named_kind(path: str) -> str | None:
    """By its suffix: midi, sheet, audio or sidecar."""
    name = path.rpartition("/")[2].lower()
    if name.endswith(SIDECAR_SUFFIXES):
        return "sidecar"
    if is_litter(path):
        return None
    if name.endswith(MIDI_SUFFIXES):
        return "midi"
    if name.endswith(SHEET_SUFFIXES):
        return "sheet"
    return "audio" if name.endswith(AUDIO_SUFFIXES) and not MEDLEY_RAW.search(path) else None


def kind_by_opening(data: bytes) -> str | None:
    """Midi or sheet."""
    if data[:4] == b"MThd" or data[8:12] == b"RMID":
        return "midi"
    return "sheet" if begins_as_score(data) else None


def is_litter(path: str) -> bool:
    """What macOS leaves beside each file."""
    return path.rpartition("/")[2].startswith("._")


def unread_notices(paths: Iterable[str]) -> list[str]:
    notices = []
    paths = [path for path in paths if not (path.endswith(SIDECAR_SUFFIXES) or is_litter(path))]
    for suffixes, advice in UNREAD.items():
        if unread := list(filter(re.compile(suffixes, re.I).search, paths)):
            more = f" and {len(unread) - 1:,} more were" if unread[1:] else " was"
            notices.append(f"{unread[0]}{more} not read. {advice}")
    return notices
