"""One pass over a source: every member is listed, and every music file read and hashed."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from ..catalog.contents import Content, content_of
from ..catalog.piece_ids import PIECE_ID_LENGTH
from ..catalog.recordings import Part, manifest_of
from ..catalog.sheets import OPENING_BYTES, begins_as_score
from ..music.midi_reader import TOO_LARGE
from ..music.midi_timing import MAX_FILE_BYTES
from ..music.musicxml_file import heading_of
from .layouts import telemelody
from .layouts.pop909_cl import without_labels
from .listing import MAX_SIDECAR_BYTES, Listing
from .sources import READ_ERRORS, Member
from .stems import MEDLEY_RAW, recordings_of

MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi", ".smf")
SHEET_SUFFIXES = (".musicxml", ".mxl")
AUDIO_SUFFIXES = (".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff")
SIDECAR_SUFFIXES = (
    *(".txt", ".lab", ".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet", ".yaml"),
    *(".beats", ".chords", ".segments", ".f0"),
    *telemelody.SUFFIXES,
)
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
        name = member.path.rpartition("/")[2].lower()
        is_litter = name.startswith("._")  # from macOS
        is_named_music = name.endswith(MIDI_SUFFIXES + SHEET_SUFFIXES) and not is_litter
        is_audio = (
            name.endswith(AUDIO_SUFFIXES) and not is_litter and not MEDLEY_RAW.search(member.path)
        )
        is_audio = is_audio and keep_audio is not None
        data, reason = None, None
        try:
            if name.endswith(SIDECAR_SUFFIXES):
                member = _lasting(member)
            elif is_audio and member.size_bytes > MAX_AUDIO_BYTES:
                reason = f"over the limit of {MAX_AUDIO_BYTES >> 30} GiB"
            elif member.size_bytes > MAX_FILE_BYTES and not is_audio:
                reason = TOO_LARGE if is_named_music else None
            else:
                data = _music_bytes(member, is_named_music or is_audio)
        except READ_ERRORS as error:
            if member.is_fleeting:  # nothing after it in a tar can be trusted
                members.throw(error)  # type: ignore[attr-defined]
            reason = f"cannot be read: {getattr(error, 'strerror', None) or error}"

        if data is None and reason is None:
            into.listing.others[member.path] = member
            continue
        if is_audio and keep_audio:
            sha256 = None if data is None else keep_audio(data)
            audio[member.path] = Seen(member.path, member.size_bytes, sha256, reason)
            continue
        content = (
            None if data is None else content_of(data, "sheet" if _is_sheet(name, data) else "midi")
        )
        if content and content.kind == "sheet":
            into.listing.headings[member.path] = {
                fact: text for fact, text in heading_of(content.data)._asdict().items() if text
            }
        elif content and (music := without_labels(into.listing, member.path, content.data)):
            content = replace(content, music=music)
        into.listing.piece_paths.append(member.path)
        into.files.append(Seen(member.path, member.size_bytes, content and content.sha256, reason))
        if content:
            yield content
    yield from _songs_in_lists(into)
    yield from _recordings(audio, into)


def _songs_in_lists(into: Scan) -> Iterator[Content]:
    for path, data, reason in telemelody.songs(into.listing):
        content = content_of(data) if data else None
        into.listing.piece_paths.append(path)
        into.files.append(Seen(path, len(data or b""), content and content.sha256, reason))
        if content:
            yield content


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
