"""ASAP: `metadata.csv` names each performance, its score, and the beat annotations of both."""

import re

from ..listing import Facts, Layout, Listing, slug


def describe(listing: Listing) -> dict[str, Facts]:
    found: dict[str, Facts] = {}
    for root, index in listing.named(r"metadata\.csv"):
        for row in listing.index(index, ["midi_score_annotations"]):
            cell = row.cells.get
            composer, title = cell("composer", ""), cell("title", "")
            work = re.sub(r"(_no\w*)?_repeat$", "", title)
            facts: Facts = {
                "title": title.replace("_", " "),
                "composer": composer,
                "work_id": f"asap:{slug(composer)}/{work}",
            }
            score, performance = (root + cell(c, "") for c in ("midi_score", "midi_performance"))
            maestro_path = cell("maestro_midi_performance")  # {maestro}/2006/NAME.midi
            # A file is named after its pianist, then a take: Denisova06M.mid.
            pianist = re.match(r"[^\d.]*", performance.rpartition("/")[2])
            found[score] = facts | {"quality_tier": "silver"}
            found[performance] = facts | {
                "quality_tier": "gold",
                "performer": (pianist and pianist[0]) or None,
                "recording_id": maestro_path and maestro_path.replace("{maestro}/", "maestro:"),
            }
            listing.annotates(root + cell("midi_score_annotations", ""), score, "asap_beats")
            listing.annotates(root + cell("performance_annotations", ""), performance, "asap_beats")
    return found


LAYOUT = Layout(
    "asap",
    {
        "license": "CC-BY-NC-SA-4.0",
        "rights": "uncleared",
        "credit": "ASAP, Foscarin et al. 2020",
    },
    describe,
)
