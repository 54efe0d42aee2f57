"""MUSDB18-HQ: `train/Artist - Title/` and `test/...`, each with a mixture and four stems."""

from ..listing import Facts, Layout, Listing

STEM = r"(?:mixture|vocals|drums|bass|other)\.\w+"
TRACK = rf"(?i:musdb)[^/]*/(?:.*/)?(train|test)/(?:([^/]+?) - )?([^/]+)/{STEM}"


def describe(listing: Listing) -> dict[str, Facts]:
    """Other data sets copy these folders, so only its name tells that it is this one."""
    return {
        path: {"official_split": match[1], "performer": match[2], "title": match[3]}
        for path, match in (listing.matching(TRACK) if listing.recordings else ())
    }


# Its tracks come under several licenses, and the whole is for educational use only.
LAYOUT = Layout(
    "musdb",
    {
        "license": "LicenseRef-MUSDB18",
        "rights": "uncleared",
        "credit": "MUSDB18, Rafii et al. 2017",
    },
    describe,
)
