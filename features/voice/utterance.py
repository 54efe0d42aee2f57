"""What is sung in one breath, and the inputs that the model makes it from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .phonemes import NUMBERS, STEM_NUMBERS
from .vocoder import FRAME_RATE

VERSION = 1  # of the samples and of these inputs
STRIDE = 2  # frames in a step of the decoder
MARGIN_FRAMES = (10, 16)  # of the pause before and after, in which the voice starts and dies away
GLIDE_FRAMES = 11
PHONEME_DECAYS_S, NOTE_DECAYS_S, PHRASE_DECAYS_S = (0.012, 0.03, 0.08, 0.25), (0.05, 0.2), (0.3,)
LOOKS = (-32, -18, -10, -4, 4, 10, 18, 32)  # frames from which the melody's pitch is given
N_CUES = 2 * len((*PHONEME_DECAYS_S, *NOTE_DECAYS_S, *PHRASE_DECAYS_S)) + len(LOOKS) + 2

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Utterance:
    """Times are frames from its start. It opens and closes with a pause, and is whole steps long."""

    phonemes: tuple[str, ...]
    edges: np.ndarray  # where each phoneme begins, and the end
    held: np.ndarray  # the phonemes that begin on a beat
    note_starts: np.ndarray
    note_pitch: np.ndarray

    @cached_property
    def frame_phonemes(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.phonemes)), np.diff(self.edges))

    @cached_property
    def frame_notes(self) -> np.ndarray:
        return self.note_at(np.arange(self.edges[-1]))

    @cached_property
    def line(self) -> np.ndarray:
        """For each frame, the notes' pitch with its corners rounded. The residual is added to it."""
        return rounded(self.note_pitch[self.frame_notes])

    def note_at(self, frames: np.ndarray) -> np.ndarray:
        return np.maximum(np.searchsorted(self.note_starts, frames, "right") - 1, 0)


def rounded(steps: np.ndarray) -> np.ndarray:
    window = np.hanning(GLIDE_FRAMES + 2)[1:-1]
    return np.convolve(np.pad(steps, GLIDE_FRAMES // 2, "edge"), window / window.sum(), "valid")


def phoneme_inputs(sung: Utterance, singer: int) -> Arrays:
    """They need only the edges that the score decides: those on beats, and the last note's end."""
    places = np.arange(len(sung.phonemes))
    beats = sung.edges[[*sung.held, -2]]
    syllable = np.maximum(np.searchsorted(sung.held, places, "right") - 1, 0)
    return {
        "symbol": np.array([NUMBERS[name] for name in sung.phonemes]),
        "stem": np.array([STEM_NUMBERS[name] for name in sung.phonemes]),
        "is_held": np.isin(places, sung.held),
        "singer": np.full(len(places), singer),
        "note_pitch": sung.note_pitch[sung.note_at(beats[syllable])].astype(np.float32),
        "note_s": (np.maximum(np.diff(beats), 1)[syllable] / FRAME_RATE).astype(np.float32),
    }


def frame_inputs(sung: Utterance) -> Arrays:
    frames, own, end = np.arange(sung.edges[-1]), sung.frame_phonemes, sung.edges[-2]
    note_edges, lengths = np.append(sung.note_starts, end), np.diff(sung.edges)[own]
    cues = [(frames - sung.edges[own] + 0.5) / lengths, np.log(np.minimum(lengths, 200) / 20) / 2]
    for edges, at, decays_s in (
        (sung.edges, own, PHONEME_DECAYS_S),
        (note_edges, sung.frame_notes, NOTE_DECAYS_S),
        (sung.edges[[1, -2]], 0, PHRASE_DECAYS_S),
    ):
        for gap in (frames - edges[at], edges[at + 1] - 1 - frames):
            cues += [np.exp(-np.abs(gap) / (FRAME_RATE * decay_s)) for decay_s in decays_s]
    cues += [(sung.line.take(frames + look, mode="clip") - sung.line) / 4 for look in LOOKS]
    return {
        "phoneme": own,
        "line": sung.line.astype(np.float32),
        "cues": np.column_stack(cues).astype(np.float32),
    }


def packed(phonemes: Sequence[Arrays], frames: Sequence[Arrays] = ()) -> Arrays:
    """Several utterances end to end. `*_owner` keeps each from seeing its neighbours."""
    batch: Arrays = {}
    for level, parts in (("phoneme", phonemes), ("frame", frames)):
        if parts:
            batch |= {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            counts = [len(next(iter(part.values()))) for part in parts]
            batch[f"{level}_owner"] = np.repeat(np.arange(len(parts)), counts)
    if frames:
        batch["phoneme"] += np.searchsorted(batch["phoneme_owner"], batch["frame_owner"])
    return batch
