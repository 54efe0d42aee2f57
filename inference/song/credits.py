"""What each part of a song is made from, and whether the song may be released."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...support.provenance import (
    Provenance,
    made_from,
    most_restricted,
    part_provenance,
    provenance_from,
)

ANSWERS = {
    "open": "Yes, commercially too, as far as notelake's parts go.",
    "research": "Not commercially: {} used data that is for research only.",
    "unknown": "Not known: nothing is declared about the terms of {}.",
    "blocked": "No: {} used music that has been taken down.",
}
AVOIDABLE = ("the harmoniser", "the composer")
WAYS_OUT = (
    "To be free of research-only data, bring your own melody, keep to --backing band, and give chords "
    "for every sung bar with --chords or use --harmonizer open. Chords that you edited in this folder "
    "still count as the harmoniser's."
)


@dataclass(frozen=True)
class Credit:
    """Something whose data is heard in the song: a voice, a SoundFont, a fitted model."""

    name: str
    license: str  # an SPDX id, or several joined by AND
    license_tier: str  # of what is made with it
    source: str  # who is to be credited
    obligations: tuple[str, ...] = ()  # those that pass to the song
    remark: str = ""
    provenance: Provenance | None = None  # of what was fitted from a lake


def credit_from(fields: dict[str, Any]) -> Credit:
    provenance = fields["provenance"] and provenance_from(fields["provenance"])
    return Credit(
        **fields | {"obligations": tuple(fields["obligations"]), "provenance": provenance}
    )


def fitted_credit(name: str, provenance: Provenance) -> Credit:
    license, source = " AND ".join(provenance.licenses), "; ".join(provenance.credits)
    duties = tuple(provenance.obligations)
    return Credit(name, license, provenance.license_tier, source, duties, provenance=provenance)


def credits_text(title: str, credits: Sequence[Credit]) -> str:
    tier = most_restricted(credit.license_tier for credit in credits)
    binding = [credit for credit in credits if credit.license_tier == tier]
    duties = sorted({duty for credit in credits for duty in credit.obligations})
    paragraphs = [
        f"May I release this? {ANSWERS[tier].format(' and '.join(c.name for c in binding))}",
        WAYS_OUT * (tier != "open" and any(credit.name in AVOIDABLE for credit in binding)),
        f"Tier: {tier}. Obligations: {', '.join(duties) or 'none'}.",
        "The words, and any melody, chords or recording that you gave, are taken to be yours. "
        "If they are someone else's, you need their permission too. This is not legal advice.",
    ]
    blocks = [title, *(textwrap.fill(text, 100) for text in paragraphs if text)]
    for credit in credits:
        facts = {
            "Tier": credit.license_tier,
            "License": credit.license,
            "Obligations": ", ".join(credit.obligations),
            "Credit": credit.source,
            "Note": credit.remark,
        }
        wrapper = textwrap.TextWrapper(100, initial_indent="  ", subsequent_indent="    ")
        lines = (wrapper.fill(f"{key}: {text}") for key, text in facts.items() if text)
        blocks.append("\n".join([credit.name, *lines]))
    return "\n\n".join(blocks) + "\n"


def song_provenance(credits: Sequence[Credit], details: dict[str, Any]) -> Provenance:
    parents = [
        c.provenance
        or part_provenance(
            c.name, c.license_tier, c.license.split(" AND "), [c.source], list(c.obligations)
        )
        for c in credits
        if c.provenance or c.license  # the writer's own recording has no terms
    ]
    return made_from("generation", parents, details)
