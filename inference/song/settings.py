"""What the writer asked for."""

import re
from dataclasses import dataclass
from pathlib import Path

from ...music.keys import parse_key
from ...support.errors import NotelakeError

COMPOSED = "composed.mid"
FOR_COMPOSING = ("composer", "reference", "meter", "emotion", "attributes")
SLOWEST_PER_MINUTE, FASTEST_PER_MINUTE = 30, 300
MAX_INTRO_BARS, MAX_TRANSPOSITION = 64, 24


@dataclass(frozen=True)
class Typed:
    """Lyrics or chords that are given as they are, and not as a file."""

    text: str


@dataclass(frozen=True)
class Settings:
    """The options of `notelake song`; docs/songs.md explains them."""

    score: str | Path | None = None
    lyrics: str | Path | Typed | None = None
    chords: str | Path | Typed | None = None
    vocal: str | Path | None = None
    style: str = ""
    style_file: str | Path | None = None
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
    if settings.style_file and settings.backing != "band":
        raise NotelakeError("--style-file is for --backing band. Leave one of the two out.")
    if re.search(r"\.toml\b", settings.style, re.I):
        raise NotelakeError("--style takes words. Give a style of your own with --style-file.")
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
