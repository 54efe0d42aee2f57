"""One pass over a source: every member is listed, and every music file read and hashed."""

import io
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from ..catalog.contents import Content, content_of
from ..catalog.piece_ids import PIECE_ID_LENGTH
from ..catalog.recordings import Part, manifest_of
from ..catalog.sheets import OPENING_BYTES
from ..music.midi_reader import TOO_LARGE
from ..music.midi_timing import MAX_FILE_BYTES
from ..music.musicxml_file import heading_of
from .formats import kind_by_opening, named_kind
from .layouts import telemelody
from .layouts.pop909_cl import without_labels
from .listing import MAX_SIDECAR_BYTES, Listing
from .sources import READ_ERRORS, Member
from .stems import recordings_of

MAX_AUDIO_BYTES = 2 << 30

KeepAudio = Callable[[bytes], str]  # stores a file, and gives its SHA-256


@dataclass(frozen=True, slots=True)
class Seen:
    path: str
    size_bytes: int
    sha256: str | None
    reason: str | None = None  # why it could not even be read
    recording_sha256: str | None = None  # of the recording that an audio file is part of

    @property
    def content_id(self) -> str | None:
        return self.sha256 and (self.recording_sha256 or self.sha256)[:PIECE_ID_LENGTH]


@dataclass
class Scan:
    listing: Listing
    files: list[Seen] = field(default_factory=list)


def scan(
    members: Iterator[Member], into: Scan, keep_audio: KeepAudio | None = None
) -> Iterator[Content]:
    """Without `keep_audio`, audio files are listed like any others that are not music."""
    audio: dict[str, Seen] = {}
    for member in members:
        kind = named_kind(member.path)
        if kind == "audio" and not keep_audio:
            kind = None
        data, reason = None, None
        try:
            if kind == "sidecar":
                member = _lasting(member)
            else:
                data, reason = _music_bytes(member, kind)
        except READ_ERRORS as error:
            if member.is_fleeting:  # nothing after it in a tar can be trusted
                members.throw(error)  # type: ignore[attr-defined]
            reason = f"cannot be read: {_cause(error)}"

        if data is None and reason is None:
            into.listing.others[member.path] = member
        elif kind == "audio" and keep_audio:
            sha256 = None if data is None else keep_audio(data)
            audio[member.path] = Seen(member.path, member.size_bytes, sha256, reason)
        else:
            content = None if data is None else _content(member.path, data, kind, into.listing)
            yield from _noted(into, member.path, member.size_bytes, content, reason)
    for path, data, reason in telemelody.songs(into.listing):
        yield from _noted(into, path, len(data or b""), content_of(data) if data else None, reason)
    yield from _recordings(audio, into)


def _content(path: str, data: bytes, kind: str | None, listing: Listing) -> Content:
    """What a file's first bytes say beats its name."""
    if (kind_by_opening(data) or kind) == "sheet":
        heading = heading_of(data)._asdict()
        listing.headings[path] = {fact: text for fact, text in heading.items() if text}
        return content_of(data, "sheet")
    music = without_labels(listing, path, data)
    return replace(content_of(data), music=music) if music else content_of(data)


def _noted(
    into: Scan, path: str, size_bytes: int, content: Content | None, reason: str | None
) -> list[Content]:
    into.listing.piece_paths.append(path)
    into.files.append(Seen(path, size_bytes, content and content.sha256, reason))
    return [content] if content else []


def _recordings(audio: dict[str, Seen], into: Scan) -> Iterator[Content]:
    """Which files belong together is known only at the end of the source."""
    listing = into.listing
    listing.audio_paths += audio
    listing.piece_paths += audio
    for name, roles in recordings_of(list(audio), listing):
        files = [audio[path] for path in roles]
        if reason := next(filter(None, (file.reason for file in files)), None):
            into.files += [replace(file, sha256=None, reason=reason) for file in files]
            continue
        content = content_of(
            manifest_of(Part(roles[f.path], f.sha256 or "") for f in files), "recording"
        )
        into.files += [replace(file, recording_sha256=content.sha256) for file in files]
        listing.recordings[name] = files[0].path
        yield content


def _music_bytes(member: Member, kind: str | None) -> tuple[bytes | None, str | None]:
    """Its bytes, or why they were not read; neither if it is not music.

    A file of no known suffix counts if it begins as MIDI or MusicXML does.
    """
    if kind == "audio" and member.size_bytes > MAX_AUDIO_BYTES:
        return None, f"over the limit of {MAX_AUDIO_BYTES >> 30} GiB"
    if kind != "audio" and member.size_bytes > MAX_FILE_BYTES:
        return None, TOO_LARGE if kind else None
    with member.open() as file:
        if kind:
            return file.read(), None
        opening = file.read(OPENING_BYTES)
        return (opening + file.read() if kind_by_opening(opening) else None), None


def _cause(error: BaseException) -> str:
    """Without the file's name, so that causes can be counted."""
    if isinstance(error, zipfile.BadZipFile):
        return "damaged in its archive"
    return getattr(error, "strerror", None) or str(error)


def _lasting(member: Member) -> Member:
    """Which sidecars matter is known only at the end, when a tar's members are gone."""
    if not member.is_fleeting or member.size_bytes > MAX_SIDECAR_BYTES:
        return member
    with member.open() as file:
        return replace(member, open=partial(io.BytesIO, file.read()))
