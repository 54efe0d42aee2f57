"""PJS: `pjs001/pjs001_song.wav` with its `.lab`, `.mid` and `.musicxml`, or a folder of each kind."""

import re

from ..labels import attach_label_file
from ..listing import Facts, Layout, Listing

CREDIT = "PJS, Koguchi and Takamichi 2020"
FILE = r"pjs(\d{3})(_song|_speech)?\.\w+"
CORRECTED = re.compile(r"(^|/)lab/")  # the labels that come with the corpus have known mistakes


def describe(listing: Listing) -> dict[str, Facts]:
    found: dict[str, Facts] = {}
    paths = [path for _, path in listing.named(r"pjs\d{3}(_song)?\.lab")]
    paths.sort(key=lambda path: bool(CORRECTED.search(path)))
    labels = {path.rpartition("/")[2][3:6]: path for path in paths}
    recorded = set(listing.recordings.values())
    for path, match in listing.matching(FILE):
        number, is_sung = match[1], match[2] != "_speech"
        found[path] = {"title": f"pjs{number}", "work_id": f"pjs:{number}"}
        found[path] |= {"recording_id": f"pjs:{number}"} if is_sung else {}
        if is_sung and path in recorded and number in labels:
            attach_label_file(listing, labels[number], path, "phonemes")
            if CORRECTED.search(labels[number]):
                found[path]["credit"] = f"{CREDIT}, with labels by UtaUtaUtau"
    return found


LAYOUT = Layout(
    "pjs",
    {"license": "CC-BY-SA-4.0", "rights": "cleared", "credit": CREDIT, "performer": "PJS"},
    describe,
)
