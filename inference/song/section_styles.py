"""One style for the song, or one for each kind of section."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...music.section_labels import label_of
from ...support.errors import NotelakeError
from .band.styles import Style, understand
from .plan import Step

MAX_STYLE_CHARACTERS = 2000


def with_styles(steps: Sequence[Step], text: str, own_style: Style | None = None) -> list[Step]:
    """`text` is like "warm ballad; chorus: rock; verse 2: no drums".

    A section's words replace the song's if they name another style, and otherwise add to them.
    """
    if len(text) > MAX_STYLE_CHARACTERS:
        raise NotelakeError(f"--style is over the limit of {MAX_STYLE_CHARACTERS:,} characters.")
    general, own = [], [[step.style] for step in steps]
    for clause in re.split(r"[;；\n]|[,，](?=\s*[\w -]+[:=：])", text):
        name, *words = re.split(r"[:=：]", clause, maxsplit=1)
        if words and (label := label_of(name)):
            named = [i for i, step in enumerate(steps) if step.label == label]
            number = re.search(r"\d+", name)
            named = named[int(number[0]) - 1 : int(number[0])] if number else named
            if not named:
                labels = ", ".join(step.label for step in steps)
                raise NotelakeError(f"--style names a {name.strip()}, and the song has: {labels}.")
            for i in named:
                own[i].append(words[0])
        else:
            general.append(clause)

    def style(words: list[str]) -> str:
        both, alone = (", ".join(filter(None, map(str.strip, w))) for w in (general + words, words))
        of_song, of_both, of_alone = (
            understand(said, own_style).name for said in (", ".join(general), both, alone)
        )
        return alone if of_song != of_both == of_alone else both

    return [replace(step, style=style(words)) for step, words in zip(steps, own, strict=True)]
