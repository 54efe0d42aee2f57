"""MAESTRO: `<year>/<name>.midi`, listed with its official split in `maestro-v3.0.0.csv`."""

from ..listing import Facts, Layout, Listing, slug


def describe(listing: Listing) -> dict[str, Facts]:
    found: dict[str, Facts] = {}
    for root, index in listing.named(r"maestro[^/]*\.csv"):
        for row in listing.index(index, ["canonical_composer"]):
            cell = row.cells.get
            composer, title = cell("canonical_composer", ""), cell("canonical_title", "")
            found[root + cell("midi_filename", "")] = {
                "title": title,
                "composer": composer,
                "work_id": f"maestro:{slug(composer)}/{slug(title)}",
                "recording_id": f"maestro:{cell('midi_filename')}",
                "official_split": cell("split"),
            }
    return found


LAYOUT = Layout(
    "maestro",
    {
        "license": "CC-BY-NC-SA-4.0",
        "rights": "uncleared",
        "credit": "MAESTRO, Hawthorne et al. 2019",
        "quality_tier": "gold",
    },
    describe,
)
