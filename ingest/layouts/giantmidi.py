"""GiantMIDI-Piano: `Surname, First name, Title, YouTube id.mid`; its `.csv` files hold tabs."""

import unicodedata

from ...support.text import decode
from ..listing import Facts, Layout, Listing, slug

ENOUGH_TO_TELL = 20  # so many names of this form are no accident


def describe(listing: Listing) -> dict[str, Facts]:
    matches = list(listing.matching(r"(([^/,]+), ([^/,]*), ([^/]+), ([\w-]{11}))\.mid"))
    splits = _official_splits(listing) if matches else {}
    return {
        path: {
            "title": match[4],
            "composer": f"{match[3]} {match[2]}".strip(),
            "work_id": f"giantmidi:{slug(match[2] + match[3])}/{slug(match[4])}",
            "recording_id": f"youtube:{match[5]}",
            "official_split": splits.get(unicodedata.normalize("NFC", match[1])) or None,
        }
        for path, match in matches
        if splits or len(matches) >= ENOUGH_TO_TELL or "giantmidi" in slug(match.string)
    }


def _official_splits(listing: Listing) -> dict[str, str]:
    """The tables quote nothing, although titles hold quotation marks."""
    splits: dict[str, str] = {}
    for _, index in listing.named(r"[^/]*\.[ct]sv"):
        header, *rows = (line.split("\t") for line in decode(listing.read(index)).split("\n"))
        header = [heading.strip() for heading in header]
        if {"audio_name", "youtube_id"} <= set(header):
            listing.roles[index] = ("index", None)
            for row in rows:
                cells = dict(zip(header, map(str.strip, row), strict=False))
                name = unicodedata.normalize("NFC", cells.get("audio_name", ""))
                splits[name] = cells.get("split") or splits.get(name, "")
    return splits


LAYOUT = Layout(
    "giantmidi",
    {
        "license": "CC-BY-4.0",
        "rights": "uncleared",
        "credit": "GiantMIDI-Piano, Kong et al. 2020",
        "quality_tier": "silver",
    },
    describe,
)
