"""Opencpop: `segments/transcriptions.txt` with `wavs/2001000001.wav`, a line of song 2001."""

import re

from ...support.text import decode
from ..listing import Facts, Layout, Listing
from ..transcriptions import attach

NAME = "opencpop"
ROW = re.compile(r"^\s*(2[01]\d{8})\|", re.M)
FILE = r"(?:wavs|midis)/((2[01]\d\d)(?:\d{6})?)\.\w+"


def describe(listing: Listing) -> dict[str, Facts]:
    parts: dict[str, str] = {}
    roots = []
    for folder, table in listing.named(r"transcriptions\.txt") if listing.recordings else ():
        if ROW.search(decode(listing.read(table))) or listing.layout == NAME:
            attach(listing, folder, table)
            roots.append(folder.removesuffix("segments/"))
            for part in ("train", "test"):
                if (path := f"{folder}{part}.txt") in listing.others:
                    parts |= {name[:4]: part for name in ROW.findall(decode(listing.read(path)))}
                    listing.roles[path] = ("index", None)
    return {
        path: {"work_id": f"opencpop:{match[2]}", "official_split": parts.get(match[2])}
        for path, match in (listing.matching(FILE) if roots else ())
        if path.startswith(tuple(roots))
    }


LAYOUT = Layout(
    NAME,
    {
        "license": "CC-BY-NC-ND-4.0",
        "rights": "uncleared",
        "credit": "Opencpop, Wang et al. 2022",
        "performer": "Opencpop",
    },
    describe,
)
