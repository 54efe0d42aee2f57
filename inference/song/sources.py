"""The files that the writer gives, and the folder's own copies of them."""

import re
from pathlib import Path
from typing import Any

from ...music.song_tables import chart_of
from ...support.errors import NotelakeError
from ...support.tables import Frame
from .folder import STATE_FILE, SongFolder
from .settings import Settings, Source, Typed

SOURCES = "sources"
MAX_SOURCE_BYTES = {"score": 64 << 20, "lyrics": 1 << 20, "chords": 2 << 20, "vocal": 2 << 30}
MAX_SOURCE_BYTES |= {"reference": MAX_SOURCE_BYTES["score"], "style_file": 1 << 20}
TEXT_SOURCES = ("lyrics", "chords", "style_file")
DOCUMENTS = (b"{\\rtf", b"PK\x03\x04", b"%PDF", b"\xd0\xcf\x11\xe0")  # as such files begin
OWN_FILES = {
    "lyrics": ("lyrics.txt",),
    "chords": ("chords.txt", "chords.lab"),
    "vocal": ("vocal.wav",),
}


def path_or_typed(role: str, value: Any) -> Any:
    """Lyrics or chords may be a frame, or text that no file could be named: several lines, or bars."""
    if isinstance(value, Frame):
        from .frames import lyrics_of

        return Typed(chart_of(value) if role == "chords" else lyrics_of(value))
    if not isinstance(value, str):
        return value
    has_bars = role == "chords" and "|" in value and not re.search(r"\.\w{2,4}$", value)
    return Typed(value) if has_bars or "\n" in value else value


def read_source(role: str, value: str | Path | Typed) -> Source:
    if isinstance(value, Typed):
        return Source("--chords" if role == "chords" else role, value.text.encode())
    path, what = Path(value).expanduser(), role.replace("_", " ")
    if not path.is_file():
        hint = ' Bars may be typed too: "| C | Am7 F/A |".' * (role == "chords")
        state = "is a folder" if path.is_dir() else "does not exist"
        raise NotelakeError(f"{value} {state}. Give the file that holds the {what}.{hint}")
    if path.stat().st_size > MAX_SOURCE_BYTES[role]:
        raise NotelakeError(f"{path} is over the limit of {MAX_SOURCE_BYTES[role] >> 20} MiB.")
    data = path.read_bytes()
    if role in TEXT_SOURCES and data.startswith(DOCUMENTS):
        raise NotelakeError(f"{value} is a document or a workbook. Save the {what} as plain text.")
    return Source(str(value), data)


def keep_sources(
    settings: Settings, folder: SongFolder
) -> tuple[dict[str, Source], dict[str, Any]]:
    """Each file given, and the settings to remember. They name the copies, so the folder can move."""
    sources, remembered = {}, dict(vars(settings))
    for role in MAX_SOURCE_BYTES:
        if (value := getattr(settings, role)) is None:
            continue
        is_typed = isinstance(value, Typed)
        name = f"{SOURCES}/{role}/{f'{role}.txt' if is_typed else Path(value).name}"
        is_copy = is_own(value, folder, (name,))
        if is_copy and not (folder.path / name).exists():
            raise NotelakeError(
                f"{folder.path / name} is missing, and the song is made from it. Copy your file "
                "there again."
            )
        sources[role], remembered[role] = read_source(role, value), name
        if not is_copy:
            folder.copy(name, sources[role].data)
    _refuse_mixing(settings, folder, sources[settings.origin], remembered[settings.origin])
    return sources, remembered


def is_own(value: Any, folder: SongFolder, names: tuple[str, ...]) -> bool:
    if not (folder.settings and isinstance(value, str | Path)):
        return False
    return Path(value).expanduser().resolve() in [(folder.path / name).resolve() for name in names]


def _refuse_mixing(settings: Settings, folder: SongFolder, score: Source, name: str) -> None:
    roles = ("lyrics",) if folder.settings.get("composer") else ("score", "vocal")
    earlier = folder.path / next(filter(None, map(folder.settings.get, roles)), name)
    is_other = earlier != folder.path / name and not (
        earlier.exists() and earlier.read_bytes() == score.data
    )
    if is_other and not folder.starts_anew:
        raise NotelakeError(
            f"{folder.path} holds a song made from {earlier.name}. Give another folder, or "
            "--overwrite to replace it."
        )
    chords = Path(settings.chords) if isinstance(settings.chords, str | Path) else Path()
    is_of_song = chords.name in OWN_FILES["chords"] and (chords.parent / STATE_FILE).exists()
    if is_of_song and Path(score.name).resolve() != chords.with_name("melody.mid").resolve():
        raise NotelakeError(
            f"{chords} counts from the intro of its own song, not from the start of {score.name}. "
            f"Give {chords.with_name('melody.mid')} as the score, or copy that whole folder."
        )
