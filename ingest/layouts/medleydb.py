"""MedleyDB: `Track/Track_MIX.wav` with `Track_STEMS/` and `Track_METADATA.yaml`, or a folder of
summed stems beside the track's `metadata.yaml`."""

import json

from ..listing import Facts, Layout, Listing
from ..stems import MEDLEY_VOICES, medley_facts


def describe(listing: Listing) -> dict[str, Facts]:
    found: dict[str, Facts] = {}
    for folder, path in listing.named(r"([^/]+_)?metadata\.yaml") if listing.recordings else ():
        if about := medley_facts(listing, path):
            name = str(about.get("mix_filename", path)).removesuffix("_MIX.wav")
            composers = about.get("composer") or []
            composer = ", ".join(map(str, composers)) if isinstance(composers, list) else composers
            instruments = (str(stem.get("instrument")) for stem in about["stems"].values())
            played = [name for name in dict.fromkeys(instruments) if not MEDLEY_VOICES.search(name)]
            facts: Facts = {
                "title": str(about.get("title") or name),
                "performer": str(about.get("artist") or "") or None,
                "composer": str(composer),
                "work_id": f"medleydb:{name}",
                "metadata": json.dumps(
                    {"genre": str(about.get("genre") or ""), "instruments": ", ".join(played)}
                ),
            }
            found |= {own: facts for own in listing.audio_paths if own.startswith(folder)}
    return found


LAYOUT = Layout(
    "medleydb",
    {"license": "CC-BY-NC-SA-4.0", "rights": "cleared", "credit": "MedleyDB, Bittner et al. 2014"},
    describe,
)
