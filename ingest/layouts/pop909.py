"""POP909: `NNN/NNN.mid` beside its annotations, drafts in `NNN/versions/`, titles in `index.xlsx`."""

import math

from ...music.label_files import parse_keys
from ...support.errors import NotelakeError
from ..listing import Facts, Layout, Listing

ANNOTATIONS = ("beat_midi", "chord_midi", "beat_audio", "chord_audio", "key_audio")


def describe(listing: Listing) -> dict[str, Facts]:
    songs = {
        row.cells.get("song_id", "").zfill(3): row.cells
        for _, index in listing.named(r"index\.xlsx")
        for row in listing.index(index, ["num_quavers_per_beat"])
    }
    # Numbered folders alone could be anyone's.
    is_pop909 = bool(songs) or any(listing.named(r"(beat|chord)_midi\.txt"))
    found: dict[str, Facts] = {}
    for path, match in listing.matching(r"(\d{3})/(versions/\1-v\d+|\1)\.mid"):
        if is_pop909 or "pop909" in match.string.lower():
            song, is_draft = songs.get(match[1], {}), match[2] != match[1]
            found[path] = {
                "title": song.get("name"),
                "performer": song.get("artist"),
                "work_id": f"pop909:{match[1]}",
                "quality_tier": "bronze" if is_draft else "silver",
            }
            if not is_draft:
                folder = path[: -len("NNN.mid")]
                for name in ANNOTATIONS:
                    listing.annotates(f"{folder}{name}.txt", path, f"pop909_{name}")
                _take_only_key(listing, f"{folder}key_audio.txt", path)
    return found


def _take_only_key(listing: Listing, path: str, piece_path: str) -> None:
    """Changes of key are timed to the recording, but a song's only key holds for its MIDI too."""
    try:
        keys = parse_keys(listing.read(path).decode("latin-1")) if path in listing.others else []
    except NotelakeError as error:
        listing.notices.append(f"{path} was not used as keys. {error}")
        return
    if len({key.text for key in keys}) == 1:
        listing.labels[path] = [keys[0]._replace(start_s=0.0, end_s=math.inf)]
        listing.annotates(path, piece_path, "keys")


LAYOUT = Layout(
    "pop909",
    {"license": "MIT", "rights": "uncleared", "credit": "POP909, Wang et al. 2020"},
    describe,
)
