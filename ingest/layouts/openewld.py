"""OpenEWLD: public-domain lead sheets in `dataset/Author-Author/Title/Title.mxl`.

Its database, and the folder names made from it, are partly under a non-commercial license. So
titles and composers come from the scores themselves, as for any lead sheet.
"""

from ..listing import Facts, Layout, Listing


def describe(listing: Listing) -> dict[str, Facts]:
    has_database = any(listing.named(r"OpenEWLD\.db"))
    return {
        path: {}
        for path, match in listing.matching(r"dataset/[^/]+/[^/]+/[^/]+\.mxl")
        # The full EWLD is laid out alike, and is not in the public domain.
        if has_database or "openewld" in match.string.lower()
    }


LAYOUT = Layout(
    "openewld",
    {"license": "CC-PDM-1.0", "rights": "cleared", "credit": "OpenEWLD, Simonetta et al. 2018"},
    describe,
)
