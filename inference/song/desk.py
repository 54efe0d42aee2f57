"""What the stages of a song share."""

from dataclasses import dataclass, field
from functools import cached_property

from ...music.song import Song
from ...support.text import decode
from .band.style_files import Style, parse_style
from .credits import Credit, fitted_credit
from .folder import SongFolder
from .frames import Rows
from .harmonizer import Harmonizer, load_harmonizer, needs_harmonizer
from .settings import Settings, Source


@dataclass
class Desk:
    folder: SongFolder
    settings: Settings
    sources: dict[str, Source]
    recomposes: bool = False
    edits: dict[str, Rows] = field(default_factory=dict)  # by option, from frames
    notices: list[str] = field(default_factory=list)
    melody_credits: tuple[Credit, ...] = ()

    @cached_property
    def harmonizer(self) -> Harmonizer:
        return load_harmonizer(self.settings.harmonizer)

    @cached_property
    def own_style(self) -> Style | None:
        source = self.sources.get("style_file")
        return parse_style(decode(source.data), source.name) if source else None

    def harmonizer_for(self, song: Song) -> Harmonizer | None:
        return self.harmonizer if needs_harmonizer(song) else None

    def credits_for(self, song: Song) -> tuple[Credit, ...]:
        used = self.harmonizer_for(song)
        return (fitted_credit("the harmoniser", used.provenance),) if used else ()

    def name(self, file: str) -> str:
        return str(self.folder.path / file)
