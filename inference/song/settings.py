"""What the writer asked for, and the folder's own copies of the files that they gave."""

import re
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from ...music.keys import parse_key
from ...music.song_tables import chart_of
from ...support.errors import NotelakeError
from ...support.tables import Frame
from .folder import STATE_FILE, SongFolder

SOURCES, COMPOSED = "sources", "composed.mid"
FOR_COMPOSING = ("composer", "reference", "meter", "emotion", "attributes")
SLOWEST_PER_MINUTE, FASTEST_PER_MINUTE = 30, 300
MAX_INTRO_BARS, MAX_TRANSPOSITION = 64, 24
MAX_SOURCE_BYTES = {"score": 64 << 20, "lyrics": 1 << 20, "chords": 2 << 20, "vocal": 2 << 30}
MAX_SOURCE_BYTES["reference"] = MAX_SOURCE_BYTES["score"]
OWN_FILES = {
    "lyrics": ("lyrics.txt",),
    "chords": ("chords.txt", "chords.lab"),
    "vocal": ("vocal.wav",),
}


@dataclass(frozen=True)
class Settings:
    """The options of `notelake song`; docs/songs.md explains them."""

    score: str | Path | None = None
    lyrics: str | Path | None = None
    chords: str | Path | None = None  # a file, or the bars themselves
    vocal: str | Path | None = None
    style: str = ""
    key: str | None = None
    transpose: int | None = None
    tempo: float | None = None
    intro_bars: int | None = None
    track: str | None = None
    keep_bars: bool = False
    reharmonize: bool = False
    voice: str | None = None
    octave: int | None = None
    vocal_start: float | None = None
    bpm: float | None = None
    harmonizer: str | Path = "default"
    backing: str = "band"
    checkpoint: str | Path | None = None  # the run of a neural backing
    soundfont: str | Path | None = None
    seed: int = 0
    composer: str | Path | None = None  # "default" or a run, if the melody is composed
    reference: str | Path | None = None
    meter: str | None = None
    emotion: str | None = None
    attributes: str = ""

    @property
    def origin(self) -> str:
        """The source that the melody comes from."""
        return "score" if self.score is not None else "lyrics" if self.composer else "vocal"


@dataclass(frozen=True)
class Source:
    name: str  # for messages
    data: bytes


def checked(settings: Settings) -> Settings:
    limits = {
        "tempo": (SLOWEST_PER_MINUTE, FASTEST_PER_MINUTE),
        "bpm": (SLOWEST_PER_MINUTE, FASTEST_PER_MINUTE),
        "intro_bars": (0, MAX_INTRO_BARS),
        "transpose": (-MAX_TRANSPOSITION, MAX_TRANSPOSITION),
        "vocal_start": (-1800, 1800),
        "seed": (0, 2**32 - 1),
    }
    for name, (least, most) in limits.items():
        if (value := getattr(settings, name)) is not None and not least <= value <= most:
            raise NotelakeError(
                f"--{name.replace('_', '-')} is {value}. It must be from {least} to {most}."
            )
    if settings.checkpoint and settings.backing == "band":
        raise NotelakeError("The band has no --checkpoint. Name the neural backing with --backing.")
    if settings.key is not None:
        parse_key(settings.key)
    asked = [name for name in FOR_COMPOSING if getattr(settings, name)]
    if asked and settings.origin != "lyrics":
        raise NotelakeError(
            f"--{asked[0].removesuffix('s')} is for composing a melody, and this song has its own "
            f"from the {settings.origin}. Give only --lyrics, and a new folder."
        )
    if settings.origin == "vocal" and (
        settings.tempo or settings.transpose or settings.vocal_start
    ):
        raise NotelakeError(
            "Without a score, the song keeps the pitch and timing of the recording, so --tempo, "
            "--transpose and --vocal-start do not apply. --bpm says what its tempo is."
        )
    if settings.origin != "vocal" and settings.bpm:
        raise NotelakeError(
            "--bpm is for a recorded vocal without a score. To change a score's tempo, give --tempo."
        )
    return settings


def resolved(given: dict[str, Any], folder: SongFolder) -> Settings:
    """With a score, the options given are the whole request. Without, they amend the folder's last."""
    given = {name: value for name, value in given.items() if value is not None}
    if unknown := given.keys() - {field.name for field in fields(Settings)}:
        raise NotelakeError(f"A song has no option called {min(unknown)}.")
    if isinstance(given.get("chords"), Frame):
        given["chords"] = chart_of(given["chords"])
    if _is_own(given.get("score"), folder, ("melody.mid", COMPOSED)):
        del given["score"]
    for role, names in OWN_FILES.items():
        if _is_own(given.get(role), folder, names):  # it is used in any case
            given[role] = folder.settings.get(role) and folder.path / folder.settings[role]
    if given.get("voice", "female") not in ("female", "male"):
        from .singer.trained import located

        given["voice"] = located(str(given["voice"]))
    for role in ("soundfont", "harmonizer", "checkpoint", "composer"):
        if role in given and given[role] not in ("default", "open"):
            given[role] = str(Path(given[role]).expanduser().absolute())
    has_melody = not folder.settings.get("composer") and (folder.settings or "vocal" in given)
    if "composer" in given and has_melody:
        raise NotelakeError("--composer is for a song from --lyrics alone, in a new folder.")
    if "score" in given or ("vocal" in given and not folder.settings):
        return checked(Settings(**given))
    if not folder.settings and "lyrics" in given:
        given.setdefault("composer", "default")
        return checked(Settings(**given))
    if not folder.settings:
        raise NotelakeError(
            "Give a melody: a MIDI or MusicXML file, or a recording with --vocal. Or give --lyrics "
            "alone, to have one composed."
        )
    earlier = {
        f.name: folder.settings[f.name] for f in fields(Settings) if f.name in folder.settings
    }
    if given.get("backing", earlier.get("backing")) != earlier.get("backing"):
        earlier["checkpoint"] = None  # it was the other backing's
    copies = {role: folder.path / earlier[role] for role in MAX_SOURCE_BYTES if earlier.get(role)}
    return checked(Settings(**earlier | copies | given))


def read_source(settings: Settings, role: str) -> Source | None:
    if (value := getattr(settings, role)) is None:
        return None
    if (
        role == "chords"
        and isinstance(value, str)
        and "|" in value
        and not re.search(r"\.\w{2,4}$", value)
    ):
        return Source("--chords", value.encode())
    path = Path(value).expanduser()
    if path.stat().st_size > MAX_SOURCE_BYTES[role]:
        raise NotelakeError(f"{path} is over the limit of {MAX_SOURCE_BYTES[role] >> 20} MiB.")
    return Source(str(value), path.read_bytes())


def keep_sources(
    settings: Settings, folder: SongFolder
) -> tuple[dict[str, Source], dict[str, Any]]:
    """Each file given, and the settings to remember. They name the copies, so the folder can move."""
    sources, remembered = {}, asdict(settings)
    for role in MAX_SOURCE_BYTES:
        if source := read_source(settings, role):
            name = f"{SOURCES}/{role}/{'chords.txt' if source.name == '--chords' else Path(source.name).name}"
            is_copy = Path(source.name).resolve() == (folder.path / name).resolve()
            if not is_copy:
                folder.copy(name, source.data)
            sources[role], remembered[role] = source, name
    _refuse_mixing(settings, folder, sources[settings.origin], remembered[settings.origin])
    return sources, remembered


def _is_own(value: Any, folder: SongFolder, names: tuple[str, ...]) -> bool:
    paths = [(folder.path / name).resolve() for name in names]
    return (
        bool(value and folder.settings) and "|" not in str(value) and Path(value).resolve() in paths
    )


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
    chords = Path(settings.chords or "") if "|" not in str(settings.chords) else Path()
    is_of_song = chords.name in OWN_FILES["chords"] and (chords.parent / STATE_FILE).exists()
    if is_of_song and Path(score.name).resolve() != chords.with_name("melody.mid").resolve():
        raise NotelakeError(
            f"{chords} counts from the intro of its own song, not from the start of {score.name}. "
            f"Give {chords.with_name('melody.mid')} as the score, or copy that whole folder."
        )
