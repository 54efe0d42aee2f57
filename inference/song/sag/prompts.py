"""A song's styles as prompts for a model that knows only the words of its training captions."""

from collections.abc import Sequence

from ....music.song import UNSUNG_LABELS, Section
from ..band.form import passages_of
from ..band.style_files import Style


def spelled_out(sections: Sequence[Section], own_style: Style | None = None) -> list[str]:
    """For each section, its style in the captions' words, and who would play at that point.

    So synonyms, Chinese and "no drums" work as they do for the band, and a chorus is fuller.
    """
    form, prompts = passages_of(sections, own_style), []
    for section in sections:
        own = [passage for passage in form if passage.section == section]
        is_unsung = section.label in UNSUNG_LABELS
        playing = [
            part.instrument
            for passage in own
            for part in passage.style.parts
            if (is_unsung if part.plays == "lead" else part.patterns[passage.level])
        ]
        style = own[0].style
        prompts.append(", ".join(dict.fromkeys([style.description, *playing, *style.ignored])))
    return prompts
