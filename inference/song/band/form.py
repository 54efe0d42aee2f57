"""How hard the band plays in each stretch of a song."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....music.song import Section, Song
from .styles import Style, understand

PHRASE_BARS = 8
# From 0 (quiet) to 2 (full): the first time, and later.
ENERGY = {
    "intro": (1.0, 1.0),
    "verse": (0.2, 0.9),
    "pre-chorus": (1.1, 1.3),
    "chorus": (1.8, 2.1),
    "post-chorus": (1.8, 2.0),
    "bridge": (0.8, 1.2),
    "interlude": (1.3, 1.3),
    "solo": (1.8, 1.8),
    "break": (0.0, 0.0),
    "outro": (1.0, 1.0),
}
ARC = (0.2, 2.2)  # from the first verse to the last, in a song that has no chorus
GROWTH = 0.35  # with each further phrase of a section


@dataclass(frozen=True)
class Passage:
    """A phrase of a section, played in one way."""

    section: Section
    bars: range
    style: Style
    energy: float

    @property
    def level(self) -> int:
        return min(max(round(self.energy), 0), 2)

    @property
    def opens_section(self) -> bool:
        return self.bars.start == self.section.first_bar


def passages(song: Song, own_style: Style | None = None) -> list[Passage]:
    return passages_of(song.sections or (Section("verse", 0, song.timeline.n_bars),), own_style)


def passages_of(sections: Sequence[Section], own_style: Style | None = None) -> list[Passage]:
    phrases = [(section, _phrases(section)) for section in sections]
    n_verses = sum(len(bars) for section, bars in phrases if section.label == "verse")
    has_chorus = any(section.label == "chorus" for section in sections)
    arc = iter(np.linspace(*ARC, max(n_verses, 3))[n_verses == 1 :].tolist())
    found, heard = [], set()
    for section, all_bars in phrases:
        style = understand(section.style, own_style)
        for i, bars in enumerate(all_bars):
            energy = ENERGY.get(section.label, ENERGY["verse"])[section.label in heard]
            energy += GROWTH * min(i, 1)
            if section.label == "verse" and not has_chorus:
                energy = next(arc)
            found.append(Passage(section, bars, style, energy + style.energy))
        heard.add(section.label)
    return found


def _phrases(section: Section) -> list[range]:
    """Of eight bars; fewer than six left over join the last."""
    end = section.first_bar + section.n_bars
    starts = list(range(section.first_bar, end - 5, PHRASE_BARS)) or [section.first_bar]
    return [range(*pair) for pair in zip(starts, [*starts[1:], end], strict=True)]
