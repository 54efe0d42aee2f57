"""A score and lyrics into a folder that holds the song, and everything that it was made from."""

import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...features.registration import register_if_reachable
from ...music.audio import wav_bytes
from ...music.lrc import lrc_text
from ...music.lyrics import parse_lyrics
from ...music.musicxml_writer import musicxml_bytes
from ...music.song import Song
from ...music.song_tables import chords_table, notes_table
from ...music.ustx import ustx_text
from ...support import provenance as provenances
from ...support.errors import NotelakeError
from ...support.progress import progress
from ...support.text import decode
from . import facts
from .backings import STEM, Brief, backing_named
from .band.styles import understand
from .credits import Credit, credits_text, song_provenance
from .desk import Desk
from .folder import Kept, SongFolder, sha256_of
from .frames import lyrics_table, numbered_rows
from .harmonizer import load_harmonizer
from .mix import mix
from .request import resolved
from .singer.register import Register, choose_register
from .sources import keep_sources
from .stems import as_floats, samples_of
from .vocals import keep_vocal, vocal_samples
from .writing import write_song

if TYPE_CHECKING:
    import pyarrow as pa

UNREADABLE = ("cannot be", "is empty", "holds no", "has no")  # as the readers refuse a whole file
TEXT_FILES = {
    "lyrics": "lyrics.txt",
    "chords": "chords.txt",
    "plan": "plan.csv",
    "syllables": "syllables.csv",
}
# What an editor or a spreadsheet calls one of those, when it saves in its own format.
SAVED_AS = re.compile(
    rf"({'|'.join(TEXT_FILES)})(\.txt|\.csv)?\.(txt|csv|tsv|rtf|docx?|odt|pages|xlsx?|ods|numbers)"
)


@dataclass(frozen=True)
class MadeSong:
    location: str
    song: Song
    register: Register | None  # None if the vocal is a recording
    styles: dict[str, str]  # each style text, and what was understood of it
    provenance: provenances.Provenance
    made: list[str]  # the files that this run wrote
    edited: list[str]
    stale: dict[str, tuple[str, ...]]  # edited files, and what has changed since
    notices: list[str]
    lyrics_file: bytes

    @property
    def notes(self) -> "pa.Table":
        return notes_table(self.song)

    @property
    def chords(self) -> "pa.Table":
        """A row for each bar. Any of them can be changed, and given back to `make_song`."""
        return chords_table(self.song)

    @property
    def lyrics(self) -> "pa.Table":
        """A row for each line. Any of them can be changed, and given back to `make_song`."""
        text = decode(self.lyrics_file)
        return lyrics_table(parse_lyrics(text)[0] if text.strip() else [])


def make_song(
    score: str | Path | None = None,
    *,
    out: str | Path,
    overwrite: bool = False,
    retake: Sequence[str | int] | str | int | None = None,
    recompose: bool = False,
    **options: Any,
) -> MadeSong:
    """`options` are the fields of `settings.Settings`. Only what is out of date is made again.

    Without a score, the song in `out` is brought up to date, with these options changed. In a
    new folder, lyrics alone get a composed melody, which only `recompose` or `overwrite` replaces.
    `lyrics` and `chords` may be files, text or frames. A frame with the column `line` or `bar`
    edits those lines or bars of the song in `out`.
    `overwrite` starts anew, and sets edited files aside under new names.
    `retake` has the neural backing play these sections anew: 3, "chorus" or "chorus 2".
    """
    folder = SongFolder(out, overwrite)
    edits = numbered_rows(options) if folder.settings and not overwrite else {}
    settings = resolved({"score": score, **options}, folder, edits)
    retake = [retake] if isinstance(retake, str | int) else retake or ()
    if retake and settings.backing != "sag":
        raise NotelakeError("--retake is for --backing sag. Another --seed changes any backing.")
    if recompose and settings.origin != "lyrics":
        raise NotelakeError(
            f"--recompose is for a composed melody. This is the {settings.origin}'s."
        )
    sources, remembered = keep_sources(settings, folder)
    desk = Desk(folder, settings, sources, recompose, edits)
    if options.get("harmonizer"):
        load_harmonizer(settings.harmonizer)  # a wrong name is refused even where none is needed

    try:
        song, credits = write_song(desk)
        register = choose_register(song, settings.voice, settings.octave)
        vocal, backing = _performed(desk, song, register, credits, tuple(map(str, retake)))
        provenance = _credited(desk, song, _mixed(desk, song, vocal, backing))
    except NotelakeError as error:
        unreadable = (f"{desk.name(name)} {how}" for name in folder.edited for how in UNREADABLE)
        if str(error).startswith(tuple(unreadable)):
            raise NotelakeError(
                f"{error} You may also delete it, to have it made again."
            ) from error
        raise
    moved = folder.commit(remembered)
    register_if_reachable(provenance, out)

    styles = {section.style: understand(section.style, desk.own_style) for section in song.sections}
    if ignored := dict.fromkeys(word for style in styles.values() for word in style.ignored):
        desk.notices.append(f"Not understood in the style: {', '.join(ignored)}.")
    desk.notices += [f"Your edited file was set aside as {name}." for name in moved]
    return MadeSong(
        str(out),
        song,
        None if "vocal" in sources or vocal.is_edited else register,
        {text: style.description for text, style in styles.items()},
        provenance,
        sorted(folder.made),
        sorted(folder.edited),
        dict(sorted(folder.stale.items())),
        list(dict.fromkeys(desk.notices + _unread_files(folder.path))),
        folder.read("lyrics.txt") or b"",
    )


def _performed(
    desk: Desk, song: Song, register: Register, credits: tuple[Credit, ...], retake: tuple[str, ...]
) -> tuple[Kept, Kept]:
    """The vocal and the backing. Only one task at a time shows its progress."""
    settings, backing = desk.settings, backing_named(desk.settings.backing)
    as_sung = song.melody._replace(pitch=song.melody.pitch + 12 * register.octave)
    brief = Brief(
        replace(song, melody=as_sung),
        lambda: as_floats(vocal_samples(desk, song, vocal)),
        credits,
        settings.seed,
        Path(settings.soundfont) if settings.soundfont else None,
        str(settings.checkpoint) if settings.checkpoint else None,
        retake,
        desk.own_style,
    )
    if settings.backing == "sag":  # it listens to the voice, and each of the two takes its own time
        vocal = keep_vocal(desk, song, register)
        return vocal, backing(brief, desk.folder)
    with progress("Singing and playing", 2) as advance, ThreadPoolExecutor(1) as thread:
        playing = thread.submit(backing, brief, desk.folder)
        vocal = keep_vocal(desk, song, register)
        advance(1, "playing")
        return vocal, playing.result()


def _mixed(desk: Desk, song: Song, vocal: Kept, backing: Kept) -> Kept:
    def mixing() -> bytes:
        return wav_bytes(
            mix(vocal_samples(desk, song, vocal), samples_of(backing, desk.name(STEM)))
        )

    inputs = {"vocal": vocal.sha256, "backing": backing.sha256}
    with progress("Mixing", 1), ThreadPoolExecutor(1) as thread:
        exporting = thread.submit(_export, desk.folder, song)
        mixed = desk.folder.keep("song.wav", inputs, mixing, (*vocal.credits, *backing.credits))
        exporting.result()
    return mixed


def _credited(desk: Desk, song: Song, mixed: Kept) -> provenances.Provenance:
    credits = (*desk.melody_credits, *mixed.credits)
    given = [sha256_of(source.data) for source in desk.sources.values()]  # for takedowns to trace
    details = {"title": song.title, "sha256": mixed.sha256, "given": given}
    provenance = song_provenance(credits, details)
    record = {"format": provenances.FORMAT, **asdict(provenance)}
    texts = {
        "CREDITS.txt": credits_text(song.title, credits),
        provenances.FILE_NAME: json.dumps(record, indent=1, ensure_ascii=False),
    }
    for name, text in texts.items():
        desk.folder.keep(name, {"credits": text}, text.encode)
    return provenance


def _unread_files(folder: Path) -> list[str]:
    """Notices of edits that were saved under a name that is not read."""
    notices = []
    for path in sorted(folder.iterdir()):
        if match := SAVED_AS.fullmatch(path.name.lower()):
            read = folder / TEXT_FILES[match[1]]
            if path.stat().st_mtime > read.stat().st_mtime:
                notices.append(f"{path.name} is not read. To use it, save it as plain {read.name}.")
    return notices


def _export(folder: SongFolder, song: Song) -> None:
    sung = facts.of(song, "title", "bars", "tempo", "melody", "words")
    folder.keep("lyrics.lrc", sung, lambda: lrc_text(song).encode())
    folder.keep("song.ustx", sung, lambda: ustx_text(song, STEM).encode())
    sheet = sung | facts.of(song, "key", "chords", "sections")
    folder.keep("song.musicxml", sheet, lambda: musicxml_bytes(song))
