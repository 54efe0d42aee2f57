"""Label files beside music: `NAME.beats.txt` for one file, or `beats.txt` in a folder of stems."""

import re

from ..music.label_files import PARSERS
from ..support.errors import NotelakeError
from ..support.text import decode
from .listing import Listing

NAMES = {
    "beats": r"beats?",
    "chords": r"chords?",
    "keys": r"keys?",
    "sections": r"sections?|segments?|structure",
    "vocal_pitch": r"f0|pitch|melody1",
    "vocal_notes": r"notes",
    "captions": r"captions?|prompt",
}
LABEL_FILE = re.compile(
    r"(?P<owner>.*/|.*?[._ -]|)"
    rf"(?:{'|'.join(f'(?P<{kind}>{names})' for kind, names in NAMES.items())})(?:\.(?:txt|lab|csv|tsv))?",
    re.I,
)
FOR_NOTES = ("beats", "chords", "keys", "sections")


def attach_labels(listing: Listing) -> None:
    """A file that cannot be understood is named, and the music is ingested without it."""
    owners = {
        path.rpartition(".")[0]: path
        for path in listing.piece_paths
        if path not in listing.headings
    }
    owners |= listing.recordings  # a recording comes before a MIDI file of the same name
    for path in listing.others:
        match = LABEL_FILE.fullmatch(path)
        if path in listing.roles or path.rpartition("/")[2].startswith("._"):
            continue
        if match and (owner := owners.get(match["owner"]) or owners.get(match["owner"][:-1])):
            kind = next(kind for kind in NAMES if match[kind])
        elif path.lower().endswith(".lab") and (owner := owners.get(path[:-4])):
            kind = "chords"
        else:
            continue
        if kind in FOR_NOTES or owner in listing.recordings.values():
            try:
                listing.labels[path] = PARSERS[kind](decode(listing.read(path)))
                listing.annotates(path, owner, kind)
            except NotelakeError as error:
                listing.notices.append(f"{path} was not used as {kind.replace('_', ' ')}. {error}")
