"""DiffSinger's data sets: `SINGER/raw/transcriptions.csv` beside `wavs/`, or the older `.txt`."""

import re

from ..listing import Facts, Layout, Listing
from ..transcriptions import TABLE, attach

SLICE_NUMBER = re.compile(r"[_#-](?:seg)?\d+$")


def describe(listing: Listing) -> dict[str, Facts]:
    found: dict[str, Facts] = {}
    for folder, table in listing.named(TABLE) if listing.recordings else ():
        if table in listing.roles:  # Opencpop's
            continue
        folders = [listing.name, *folder.split("/")]
        singer = [name for name in folders if name not in ("", "raw", "segments")] or folders[:1]
        names = attach(listing, folder, table)
        songs = {path: SLICE_NUMBER.sub("", name) for path, name in names.items()}
        # Slices of one song stay in one part of a split, unless all files are numbered as one run.
        songs = songs if len(set(songs.values())) > 1 else names
        for path, song in songs.items():
            found[path] = {"performer": singer[-1], "title": song, "work_id": song}
    return found


LAYOUT = Layout("diffsinger", {}, describe)
