"""A song's styles as prompts for a model that knows only the words of its training captions."""

from collections.abc import Sequence

from ....music.song import UNSUNG_LABELS, Section
from ..band.form import passages_of


def spelled_out(sections: Sequence[Section]) -> list[str]:
    """For each section, its style in the captions' words, and who would play at that point.

    So synonyms, Chinese and "no drums" work as they do for the band, and a chorus is fuller.
    """
    form, prompts = passages_of(sections), []
    for section in sections:
        own = [passage for passage in form if passage.section == section]
        playing = (
            part.instrument
            for passage in own
            for part in passage.style.parts
            if (
                section.label in UNSUNG_LABELS
                if part.plays == "lead"
                else part.patterns[passage.level]
            )
        )
        style = own[0].style
        prompts.append(", ".join(dict.fromkeys([style.description, *playing, *style.ignored])))
    return prompts
