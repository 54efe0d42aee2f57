"""Lakh: `clean_midi/Artist/Title[.N].mid`, and MD5 names under `lmd_full` or `lmd_matched`."""

import json
import re
from pathlib import PurePosixPath

from ..listing import Facts, Layout, Listing, slug


def describe(listing: Listing) -> dict[str, Facts]:
    found: dict[str, Facts] = {}
    for path, match in listing.matching(r"clean_midi/([^/]+)/([^/]+?)(\.\d+)?\.mid"):
        # By title alone: artists are spelled several ways, and covers are the same work.
        work = slug(re.sub(r"(?<=.)\(.*?\)", "", match[2]))
        found[path] = {
            "title": match[2],
            "performer": match[1],
            "work_id": f"lakh:{work}" if work else None,
        }
    by_md5 = r"(?:lmd_\w+/(?:[A-Z]/){3}(TR\w{16})/|([0-9a-f])/(?=\2))([0-9a-f]{32})\.mid"
    matches = list(listing.matching(by_md5))
    first_paths = listing.json_index(r"md5_to_paths\.json") if matches else {}
    for path, match in matches:
        if first_paths or "lmd_" in match.string:
            names = first_paths.get(match[3])
            found[path] = {
                "title": PurePosixPath(names[0]).stem if names else None,
                "work_id": match[1] and f"msd:{match[1]}",
                "metadata": json.dumps({"original_paths": names}) if names else None,
            }
    return found


LAYOUT = Layout(
    "lakh",
    {
        "license": "CC-BY-4.0",
        "rights": "uncleared",
        "credit": "Lakh MIDI Dataset, Raffel 2016",
    },
    describe,
)
