"""Phrases of voice shards as batches. The encoder sees a whole phrase, and the decoder a crop."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from ..features.shard_format import Shards
from ..features.voice.phonemes import SYMBOLS
from ..features.voice.stored import read_take
from ..features.voice.utterance import STRIDE, Arrays, frame_inputs, packed, phoneme_inputs
from ..features.voice.vocoder import N_BANDS

N_KEPT_PHRASES = 1024  # about 300 MB, and all of a corpus of an hour
N_SURVEYED_PHRASES = 1024


class Crops:
    def __init__(self, shards: Shards, part: str, singers: dict[str, int]) -> None:
        """A singer who is only in held-out parts has no embedding, and is passed over."""
        self.shards, self.singers = shards, singers
        self.names = shards.index["singer"].to_pylist()
        self.rows = [row for row in shards.rows_of(part).tolist() if self.names[row] in singers]
        self.ends = np.cumsum(shards.index["n_frames"].to_numpy()[self.rows])
        self.example = lru_cache(N_KEPT_PHRASES)(self._example)

    def draw(self, random: np.random.Generator, n_crops: int, n_frames: int) -> Arrays:
        """Phrases by their length. A crop may hang over an end, so that the ends are seen as often."""
        places = np.searchsorted(self.ends, random.integers(self.ends[-1], size=n_crops), "right")
        phonemes, frames = zip(*(self.example(self.rows[place]) for place in places), strict=True)
        crops = []
        for own in frames:
            spare = max(0, len(own["line"]) - n_frames)
            first = np.clip(random.integers(-n_frames // 3, spare + n_frames // 3), 0, spare)
            first -= first % STRIDE
            crops.append({name: rows[first : first + n_frames] for name, rows in own.items()})
        return packed(phonemes, crops)

    def whole(self, rows: Sequence[int]) -> Arrays:
        return packed(*zip(*map(self.example, rows), strict=True))

    @cached_property
    def phoneme_means_db(self) -> tuple[np.ndarray, np.ndarray]:
        """Each symbol's mean envelope, and that of all, which one that never occurs takes."""
        sums, counts = np.zeros((len(SYMBOLS), N_BANDS)), np.zeros((len(SYMBOLS), 1))
        for phonemes, frames in map(self.example, self.rows[:N_SURVEYED_PHRASES]):
            symbols = phonemes["symbol"][frames["phoneme"]]
            np.add.at(sums, symbols, frames["envelope_db"].astype(float))
            np.add.at(counts, symbols, 1)
        overall = sums.sum(0) / counts.sum()
        return np.where(counts > 0, sums / counts.clip(1), overall), overall

    def _example(self, row: int) -> tuple[Arrays, Arrays]:
        take = read_take(self.shards, row)
        sung, phonemes = take.sung, phoneme_inputs(take.sung, self.singers[self.names[row]])
        is_sung = np.pad(np.ones(len(sung.phonemes) - 2, bool), 1)
        phonemes["frames"] = np.diff(sung.edges).clip(1).astype(np.float32)
        phonemes["is_timed"] = is_sung & ~phonemes["is_held"]  # the others take what is left
        return phonemes, frame_inputs(sung) | {
            "envelope_db": take.envelope_db,
            "periodicity": take.periodicity,
            "residual": take.residual,
            "is_sung": is_sung[sung.frame_phonemes],
        }
