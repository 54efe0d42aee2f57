"""The options of one call, with those that the folder remembers, into settings."""

from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ...support.errors import NotelakeError
from .folder import SongFolder
from .settings import COMPOSED, Settings, Typed, checked
from .sources import MAX_SOURCE_BYTES, OWN_FILES, is_own, path_or_typed

EXAMPLES = (  # a value that only options of one kind take, and what those are called
    (Typed(""), "a path, text or a data frame"),
    (Path(), "a path"),
    ("", "text"),
    (0.0, "a number"),
    (0, "a whole number"),
    (True, "True or False"),
)


def resolved(given: dict[str, Any], folder: SongFolder, edited: Collection[str] = ()) -> Settings:
    """With a score, the options given are the whole request. Without, they amend the folder's last.

    `edited` are the options that edit the folder's files, and leave their sources as they are.
    """
    given = _normalised({name: value for name, value in given.items() if value is not None})
    if is_own(given.get("score"), folder, ("melody.mid", COMPOSED)):
        del given["score"]
    for role, names in OWN_FILES.items():
        if role in edited or is_own(given.get(role), folder, names):  # it is used in any case
            given[role] = folder.settings.get(role) and folder.path / folder.settings[role]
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
            f"alone, to have one composed. {folder.path} holds no song to go on with."
        )
    earlier = {
        f.name: folder.settings[f.name] for f in fields(Settings) if f.name in folder.settings
    }
    if given.get("backing", earlier.get("backing")) != earlier.get("backing"):
        earlier |= {"checkpoint": None, "style_file": None}  # they were the other backing's
    if "style_file" in given:
        earlier["style"] = ""  # a style that it named would be played instead
    copies = {role: folder.path / earlier[role] for role in MAX_SOURCE_BYTES if earlier.get(role)}
    return checked(Settings(**earlier | copies | given))


def _normalised(given: dict[str, Any]) -> dict[str, Any]:
    """Models and SoundFonts are not copied, so they are remembered by their absolute paths."""
    given = {name: _of_its_type(name, value) for name, value in given.items()}
    for role in given.keys() & {"voice", "backing"}:
        if str(given[role]).casefold() in ("female", "male", "band", "piano", "sag"):
            given[role] = str(given[role]).casefold()
    if given.get("voice", "female") not in ("female", "male"):
        from .singer.trained import located

        given["voice"] = located(str(given["voice"]))
    for role in given.keys() & {"soundfont", "harmonizer", "checkpoint", "composer"}:
        if given[role] not in ("default", "open"):
            given[role] = str(Path(given[role]).expanduser().absolute())
    return given


def _of_its_type(name: str, value: Any) -> Any:
    kinds: dict[str, Any] = {field.name: field.type for field in fields(Settings)}
    if name not in kinds:
        raise NotelakeError(f"A song has no option called {name}. It has: {', '.join(kinds)}.")
    if isinstance(value, np.generic):
        value = value.item()
    if name in ("lyrics", "chords"):
        value = path_or_typed(name, value)
    elif name in ("track", "voice") and isinstance(value, int | Path):
        value = str(value)
    elif isinstance(value, int) and isinstance(0.0, kinds[name]):
        value = float(value)
    if not isinstance(value, kinds[name]):
        wanted = next(text for example, text in EXAMPLES if isinstance(example, kinds[name]))
        raise NotelakeError(f"{name} is a {type(value).__name__}. It must be {wanted}.")
    return value
