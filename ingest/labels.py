"""Label files beside music: `NAME.beats.txt` for one file, or `beats.txt` in a folder of stems."""

import re
from functools import cache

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
    "phonemes": r"phonemes?|phones",
    "captions": r"captions?|prompt",
}
LABEL_FILE = re.compile(
    r"(?P<owner>.*/|.*?[._ -]|)"
    rf"(?:{'|'.join(f'(?P<{kind}>{names})' for kind, names in NAMES.items())})(?:\.(?:txt|lab|csv|tsv))?",
    re.I,
)
FOR_NOTES = ("beats", "chords", "keys", "sections")
PAUSE = re.compile(r"\b(pau|sil|SP|AP)\b")  # by which a .lab file holds phonemes, and not chords


def attach_labels(listing: Listing) -> None:
    owners = {
        path.rpartition(".")[0]: path
        for path in listing.piece_paths
        if path not in listing.headings
    }
    owners |= listing.recordings  # a recording comes before a MIDI file of the same name
    recorded = set(listing.recordings.values())
    in_any_case = cache(lambda: {name.casefold(): path for name, path in owners.items()})

    def owner_of(*names: str) -> str | None:
        exact = next(filter(None, map(owners.get, names)), None)
        return exact or next(filter(None, (in_any_case().get(n.casefold()) for n in names)), None)

    for path in listing.others:
        if path in listing.roles:
            continue
        match = LABEL_FILE.fullmatch(path)
        if match and (owner := owner_of(match["owner"], match["owner"][:-1])):
            kind = next(kind for kind in NAMES if match[kind])
        elif path.lower().endswith(".lab") and (owner := owner_of(path[:-4])):
            kind = None
        else:
            continue
        if kind in (None, *FOR_NOTES) or owner in recorded:
            attach_label_file(listing, path, owner, kind)


def attach_label_file(listing: Listing, path: str, owner: str, kind: str | None) -> None:
    """A file that cannot be understood is named, and the music is ingested without it."""
    try:
        text = decode(listing.read(path))
        kind = kind or ("phonemes" if PAUSE.search(text) else "chords")
        listing.labels[path] = PARSERS[kind](text)
        listing.annotates(path, owner, kind)
    except NotelakeError as error:
        role = (kind or "labels").replace("_", " ")
        listing.notices.append(f"{path} was not used as {role}. {error}")
