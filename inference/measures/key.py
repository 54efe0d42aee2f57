"""Key accuracy: is the key that is heard the one that was asked for?"""

from collections import defaultdict
from dataclasses import dataclass

import mir_eval
import numpy as np

from ...features.audio.key import find_key
from ...music.keys import Key
from ...music.song import Song


@dataclass(frozen=True)
class KeyMatch:
    heard: Key | None  # None in silence
    is_exact: bool
    weighted: float  # mir_eval's: 1 exact, 0.5 a fifth above, 0.3 relative, 0.2 parallel


def key_accuracy(reference: Key, audio: np.ndarray, rate: int) -> KeyMatch:
    return match_keys(reference, find_key(audio, rate))


def match_keys(reference: Key, heard: Key | None) -> KeyMatch:
    weighted = mir_eval.key.weighted_score(str(reference), str(heard)) if heard else 0.0
    return KeyMatch(heard, heard == reference, float(weighted))


def main_key(song: Song) -> Key | None:
    """The one that lasts longest, if the song has any."""
    lengths_q = np.diff([*(q for q, _ in song.keys), song.timeline.end_q])
    totals = defaultdict[Key, float](float)
    for (_, key), length_q in zip(song.keys, lengths_q, strict=True):
        totals[key] += length_q
    return max(totals, key=lambda key: totals[key], default=None)
