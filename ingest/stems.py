"""Which audio files make one recording: a folder of stems, a MedleyDB track, or a mix alone."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..catalog.recordings import BACKING, MIX, VOCAL
from ..support.errors import NotelakeError
from .listing import Listing

WORD_START, WORD_END = r"(?<![a-z])", r"s?(?![a-z])"
ROLE_WORDS = {
    BACKING: r"no[ _-]?vocal|accompaniment|instrumental|karaoke|伴奏",
    VOCAL: r"vocal|vox|voice|a ?capp?ella|singer|choir|bgv|人[声聲]",
    MIX: r"mixture|mix|song|master",
}
INSTRUMENT_WORDS = (
    r"backing|drum|bass|other|guitar|gtr|piano|key|keyboard|synth|string|brass|horn|organ|pad|"
    r"percussion|perc|kick|snare|fx|music"
)
QUALIFIERS = r"lead|main|electric|acoustic|official|full|final|stereo"
ANY_WORD = "|".join([*ROLE_WORDS.values(), INSTRUMENT_WORDS, QUALIFIERS])
STEM_NAME = re.compile(rf"(?:{WORD_START}(?:{ANY_WORD}){WORD_END}[\W\d_]*)+$", re.I)
MEDLEY_FILE = re.compile(
    r"(?P<folder>(?:.*/)?)(?:(?P<name>[^/]+)_MIX|(?P<of>[^/]+)_STEMS/[^/]+)\.\w+"
)
MEDLEY_RAW = re.compile(r"(^|/)[^/]+_RAW/[^/]+_RAW_\d+_\d+\.\w+$")  # what its stems were mixed from
MEDLEY_VOICES = re.compile(r"singer|vocalist|rapper|speaker|screamer|choir|beatbox")


class Recording(NamedTuple):
    name: str  # what its label files start with: a folder with its slash, or a path without its suffix
    roles: dict[str, str]  # by path


def recordings_of(paths: list[str], listing: Listing) -> list[Recording]:
    folders: dict[str, list[str]] = defaultdict(list)
    medley: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        if match := MEDLEY_FILE.fullmatch(path):
            medley[match["folder"] + (match["name"] or match["of"])].append(path)
        else:
            folders[path[: path.rfind("/") + 1]].append(path)
    metadata = {path.lower(): path for path in listing.others} if medley else {}
    found = []
    for name, members in medley.items():
        found += _medley_track(
            name, members, metadata.get(f"{name}_metadata.yaml".lower()), listing
        )
    for folder, members in folders.items():
        found += _folder(folder, members, listing)
    return found


def medley_facts(listing: Listing, path: str) -> dict[str, Any]:
    import yaml

    try:
        facts = yaml.safe_load(listing.read(path))
    except (yaml.YAMLError, NotelakeError) as error:
        listing.notices.append(f"{path} cannot be read: {error}")
        return {}
    stems = facts.get("stems") if isinstance(facts, dict) else None
    # Other corpora, such as Slakh, have a metadata.yaml with stems of another form.
    if not (stems and isinstance(stems, dict) and all(map(_is_medley_stem, stems.values()))):
        return {}
    listing.roles[path] = ("index", None)
    return facts


def _is_medley_stem(stem: object) -> bool:
    return isinstance(stem, dict) and "instrument" in stem


def _mixes(paths: Iterable[str]) -> list[Recording]:
    return [Recording(path.rpartition(".")[0], {path: MIX}) for path in paths]


def _folder(folder: str, paths: list[str], listing: Listing) -> list[Recording]:
    """Stems end in the name of a part, after nothing but a number or a title that they share."""
    titled: dict[str, dict[str, str]] = defaultdict(dict)
    for path in paths:
        stem = path[len(folder) :].rpartition(".")[0]
        if part := STEM_NAME.search(stem):
            titled[re.sub(r"^[\W\d_]+$|[\W_]+$", "", stem[: part.start()])][path] = part[0].lower()
    found = []
    for title, parts in titled.items():
        roles = [_role(part) for part in parts.values()]
        is_whole = BACKING in roles and (VOCAL in roles or roles.count(BACKING) > 2)
        if is_whole and roles.count(MIX) <= 1 and len(set(parts.values())) == len(parts):
            found.append(Recording(folder + title, dict(zip(parts, roles, strict=True))))
    stems = {path for recording in found for path in recording.roles}
    rest = [path for path in paths if path not in stems]
    if rest and any(recording.name == folder for recording in found):
        listing.notices.append(
            f"{rest[0]} lies beside stems, but its name does not say what it is, so it is a recording "
            'of its own. To join them, name it like "mix" or "other 2".'
        )
    return found + _mixes(rest)


def _role(part: str) -> str:
    def has(words: str) -> bool:
        return bool(re.search(f"{WORD_START}({words}){WORD_END}", part))

    if has(ROLE_WORDS[VOCAL]) and not has(ROLE_WORDS[BACKING]):
        return VOCAL
    return (
        MIX
        if has(ROLE_WORDS[MIX]) and not has(f"{ROLE_WORDS[BACKING]}|{INSTRUMENT_WORDS}")
        else BACKING
    )


def _medley_track(
    name: str, paths: list[str], metadata_path: str | None, listing: Listing
) -> list[Recording]:
    """Only its metadata says which stems are voices."""
    stems = medley_facts(listing, metadata_path).get("stems", {}) if metadata_path else {}
    instruments = {
        str(s.get("filename")).rpartition(".")[0]: str(s.get("instrument")) for s in stems.values()
    }
    roles = {}
    for path in paths:
        stem = path.rpartition("/")[2].rpartition(".")[0]
        if stem.endswith("_MIX"):
            roles[path] = MIX
        elif stem in instruments:
            roles[path] = VOCAL if MEDLEY_VOICES.search(instruments[stem]) else BACKING
        else:
            listing.notices.append(
                f"{name}_METADATA.yaml does not name {path}, so no file counts as a stem."
            )
            return _mixes(paths)
    return [Recording(name, roles)]
