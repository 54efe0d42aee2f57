"""A caption for each section of a backing, from what is declared and what can be measured."""

from collections.abc import Sequence

import numpy as np

from ...music.label_files import Label
from .spectra import FRAMES_PER_S, N_BANDS, Spectra

PACES = ((76, "slow"), (120, "medium-paced"), (np.inf, "fast"))  # below so many beats a minute
LEVELS = ((-9, "quiet"), (-3, "restrained"), (np.inf, "full"))  # in dB below the loudest section
TONES = ((-23, "mellow"), (-16, ""), (np.inf, "bright"))  # the treble, in dB below the whole
TEXTURES = ((0.11, "dense"), (0.17, ""), (np.inf, "sparse"))  # how much the treble rises in a frame
TREBLE = slice(3 * N_BANDS // 4, None)


def describe_sections(
    backing: Spectra,
    sections: Sequence[Label],
    beats: Sequence[Label],
    keys: Sequence[Label],
    declared: str = "",
) -> list[Label]:
    """Like "Rock, full, bright, dense, fast at 132 BPM, in E minor"."""
    parts = [
        backing.bands[int(s.start_s * FRAMES_PER_S) : int(s.end_s * FRAMES_PER_S) + 2]
        for s in sections
    ]
    powers = [float((part**2).sum() / max(len(part), 1)) + 1e-12 for part in parts]
    beats_s, captions = np.array([beat.start_s for beat in beats]), []
    for section, part, power in zip(sections, parts, powers, strict=True):
        treble = part[:, TREBLE]
        words = [
            declared,
            _word(LEVELS, 10 * np.log10(power / max(powers))),
            _word(TONES, 10 * np.log10((treble**2).sum() / max(len(part), 1) / power + 1e-12)),
            _word(TEXTURES, np.diff(treble, axis=0).clip(0).sum() / (treble.sum() + 1e-12)),
            pace_and_key(section, beats_s, keys),
        ]
        captions.append(Label(section.start_s, section.end_s, ", ".join(filter(None, words))))
    return captions


def pace_and_key(section: Label, beats_s: np.ndarray, keys: Sequence[Label]) -> str:
    own_s = beats_s[(beats_s >= section.start_s) & (beats_s <= section.end_s)]
    middle_s = (section.start_s + section.end_s) / 2
    words = [f"in {key.text}" for key in keys if key.start_s <= middle_s < key.end_s]
    if len(own_s) > 1:
        tempo = 60 / np.median(np.diff(own_s))
        words.insert(0, f"{_word(PACES, tempo)} at {tempo:.0f} BPM")
    return ", ".join(words)


def _word(scale: Sequence[tuple[float, str]], value: float) -> str:
    return next(word for limit, word in scale if value < limit)
