"""Aria-MIDI: `data/aa/<id>_<segment>.mid`, and `metadata.json` keyed by the unpadded id."""

import json

from ..listing import Facts, Layout, Listing, slug


def describe(listing: Listing) -> dict[str, Facts]:
    matches = list(listing.matching(r"data/[a-z]{2}/(\d{6,7})_(\d+)\.mid"))
    recordings = listing.json_index(r"metadata\.json") if matches else {}
    found: dict[str, Facts] = {}
    for path, match in matches:
        recording_id, segment = str(int(match[1])), str(int(match[2]))
        recording = recordings.get(recording_id, {})
        about = recording.get("metadata") or {}
        composer, opus, number = (about.get(key) for key in ("composer", "opus", "piece_number"))
        title = None if opus is None else f"Op. {opus}" + f" No. {number}" * (number is not None)
        score = (recording.get("audio_scores") or {}).get(segment)
        found[path] = {
            "title": title,
            "composer": composer,
            "performer": about.get("performer"),
            "work_id": f"aria:{slug(composer)}/{opus}/{number or ''}"
            if composer and title
            else None,
            "recording_id": f"aria:{recording_id}",
            "metadata": json.dumps(about | {"audio_score": score}) if recording else None,
        }
    return found


LAYOUT = Layout(
    "aria",
    {
        "license": "CC-BY-NC-SA-4.0",
        "rights": "uncleared",
        "credit": "Aria-MIDI, Bradshaw and Colton 2025",
        "quality_tier": "silver",
    },
    describe,
)
