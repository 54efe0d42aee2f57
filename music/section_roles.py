"""Which of a song's sections are its verses, its chorus and its bridge, told from the music."""

import re
from collections import Counter
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np

from .likeness import onsets_in_bars, with_tunes
from .song import Section, Song

SAME_WORDS = 0.7  # the share of syllables that two sections have in common


def labelled(song: Song, sections: list[Section]) -> list[Section]:
    """The chorus is the tune that comes back with the same words, or failing words, the highest."""
    sections = list(with_tunes(replace(song, sections=tuple(sections))).sections)
    tunes, place = [section.tune for section in sections], onsets_in_bars(song)
    counts = Counter(tunes)
    inside = [(place >= s.first_bar) & (place < s.first_bar + s.n_bars) for s in sections]
    words = [
        [re.sub(r"\W", "", s.text.lower()) for s in song.syllables if notes[s.first_note]]
        for notes in inside
    ]

    def chorus_score(tune: str) -> float:
        own = [i for i, other in enumerate(tunes) if other == tune]
        pitch = np.concatenate([song.melody.pitch[inside[i]] for i in own])
        repeats = any(
            words[i] and SequenceMatcher(None, words[i], words[j], False).ratio() > SAME_WORDS
            for i, j in pairwise(own)
        )
        height = (pitch.mean() if len(pitch) else 0) - song.melody.pitch.mean()
        return 3 * repeats + 0.5 * height + min(counts[tune], 3) - 4 * (tune == tunes[0])

    def is_bridge(i: int) -> bool:
        """Heard once, late, and followed by a return."""
        returns = any(tune in tunes[:i] for tune in tunes[i + 1 :])
        return counts[tunes[i]] == 1 and i >= 2 and returns

    candidates = [tune for i, tune in enumerate(tunes) if not is_bridge(i)]
    chorus = max(dict.fromkeys(candidates), key=chorus_score)
    chorus = chorus if len(set(candidates)) > 1 else None
    labels: dict[str, str] = {}
    for i, tune in enumerate(tunes):
        if tune == chorus or tune == tunes[0]:
            label = "chorus" if tune == chorus else "verse"
        elif is_bridge(i):
            label = "bridge"
        elif tunes[i - 1] == chorus and chorus != tunes[0]:
            label = "post-chorus"
        else:
            label = "pre-chorus" if chorus in tunes[i + 1 : i + 2] else "verse"
        labels.setdefault(tune, label)
    return [replace(section, label=labels[section.tune]) for section in sections]
