"""One pass over a source: every member is listed, and every music file read and hashed."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from ..catalog.contents import Content, content_of
from ..catalog.sheets import OPENING_BYTES, begins_as_score
from ..music.midi_reader import TOO_LARGE
from ..music.midi_timing import MAX_FILE_BYTES
from .listing import MAX_SIDECAR_BYTES, Listing
from .sheet_headings import heading_of
from .sources import READ_ERRORS, Member

MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi", ".smf")
SHEET_SUFFIXES = (".musicxml", ".mxl")
SIDECAR_SUFFIXES = (".txt", ".lab", ".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet")


@dataclass(frozen=True, slots=True)
class Seen:
    path: str
    size_bytes: int
    sha256: str | None
    reason: str | None = None  # why it could not even be read


@dataclass
class Scan:
    listing: Listing
    files: list[Seen] = field(default_factory=list)


def scan(members: Iterator[Member], into: Scan) -> Iterator[Content]:
    for member in members:
        name = member.path.rpartition("/")[2].lower()
        is_litter = name.startswith("._")  # from macOS
        is_named_music = name.endswith(MIDI_SUFFIXES + SHEET_SUFFIXES) and not is_litter
        data, reason = None, None
        try:
            if name.endswith(SIDECAR_SUFFIXES):
                member = _lasting(member)
            elif member.size_bytes > MAX_FILE_BYTES:
                reason = TOO_LARGE if is_named_music else None
            else:
                data = _music_bytes(member, is_named_music)
        except READ_ERRORS as error:
            if member.is_fleeting:  # nothing after it in a tar can be trusted
                members.throw(error)  # type: ignore[attr-defined]
            reason = f"cannot be read: {getattr(error, 'strerror', None) or error}"

        if data is None and reason is None:
            into.listing.others[member.path] = member
            continue
        content = None if data is None else content_of(data, _is_sheet(name, data))
        if content and content.is_sheet:
            into.listing.headings[member.path] = heading_of(content.data)
        into.listing.piece_paths.append(member.path)
        into.files.append(Seen(member.path, member.size_bytes, content and content.sha256, reason))
        if content:
            yield content


def _music_bytes(member: Member, is_named_music: bool) -> bytes | None:
    """A file of another name counts if it begins as MIDI or MusicXML does."""
    with member.open() as file:
        if is_named_music:
            return file.read()
        opening = file.read(OPENING_BYTES)
        is_music = _begins_as_midi(opening) or begins_as_score(opening)
        return opening + file.read() if is_music else None


def _begins_as_midi(data: bytes) -> bool:
    return data[:4] == b"MThd" or data[8:12] == b"RMID"


def _is_sheet(name: str, data: bytes) -> bool:
    return not _begins_as_midi(data) and (name.endswith(SHEET_SUFFIXES) or begins_as_score(data))


def _lasting(member: Member) -> Member:
    """Which sidecars matter is known only at the end, when a tar's members are gone."""
    if not member.is_fleeting or member.size_bytes > MAX_SIDECAR_BYTES:
        return member
    with member.open() as file:
        return replace(member, open=partial(io.BytesIO, file.read()))
