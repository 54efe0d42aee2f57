"""A trained voice's phrases as vocoder frames."""

from itertools import pairwise

import numpy as np
import torch

from ....features.voice.phonemes import BREATH, HUMMED, SILENCE, VOWELS
from ....features.voice.utterance import (
    MARGIN_FRAMES,
    STRIDE,
    Arrays,
    Utterance,
    frame_inputs,
    packed,
    phoneme_inputs,
    rounded,
)
from ....features.voice.vocoder import FRAME_RATE, Frames
from ....models.voice import Singer, Size
from ....training.voice import ENDS
from ....training.weights import fill, saved_tensors
from .articulation import fitted_edges, held_places, inhale_s
from .expression import hertz_of, unsteadiness, vibrato
from .phrasing import Phrase
from .trained import TrainedVoice

GUESSED_S, PHONEME_S = 0.06, (0.02, 0.4)
CONSONANT_SHARE = 0.7  # more than the bank's singer has: these lengths already suit the note
FADE_FRAMES = 6
N_TUNINGS = 3
# Analysis finds less periodicity than there is, the more so in high bands and as the pitch moves.
VOICED_FROM, FULL_AT = 0.35, np.array([0.7, 0.65, 0.5, 0.4, 0.4], np.float32)
FULL_PERIODICITY = np.array([0.9995, 0.997, 0.98, 0.85, 0.2], np.float32)


class TrainedPerformer:
    def __init__(self, voice: TrainedVoice) -> None:
        self.voice = voice
        with torch.random.fork_rng([]):
            self.network = Singer(Size(**voice.checkpoint.model["size"]), ENDS).eval()
        fill(saved_tensors(self.network), voice.checkpoint.weights)

    @torch.inference_mode()
    def __call__(self, phrase: Phrase, random: np.random.Generator) -> list[tuple[int, Frames]]:
        """With the frame at which they begin."""
        n_phones = sum(len(sung.phones) for sung in phrase.syllables)
        _, guessed = self._timed(phrase, np.full(n_phones, GUESSED_S))
        encoded = self.network.encode(self._batch(guessed))
        lengths_s = self.network.log_frames(encoded).exp().numpy()[1:-1] / FRAME_RATE
        first, sung = self._timed(phrase, lengths_s.astype(float).clip(*PHONEME_S))
        envelope_db, periodicity, residual = self.predict(sung)

        times_s = (first + np.arange(len(residual))) / FRAME_RATE
        pitch = in_tune(sung, sung.line + residual)
        pitch += vibrato(
            phrase, times_s, self.voice.vibrato_hz, self.voice.vibrato_semitones, random
        )
        pitch += unsteadiness(random, len(pitch))
        return [(first, frames_of(pitch, envelope_db, periodicity))]

    @torch.inference_mode()
    def predict(self, sung: Utterance) -> tuple[np.ndarray, ...]:
        """The envelopes, the periodicities as analysis would find them, and the pitch residual."""
        return tuple(
            each.numpy() for each in self.network(self._batch(sung, frame_inputs(sung)))[1:]
        )

    def _batch(self, sung: Utterance, *frames: Arrays) -> dict[str, torch.Tensor]:
        """Beyond its range, a voice keeps the colour that it has at the edge."""
        arrays = packed([phoneme_inputs(sung, self.voice.number)], frames)
        for name in arrays.keys() & {"note_pitch", "line"}:
            arrays[name] = arrays[name].clip(self.voice.usable[0], self.voice.usable[1])
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def _timed(self, phrase: Phrase, lengths_s: np.ndarray) -> tuple[int, Utterance]:
        """Vowels begin on the beat, and take what the other phonemes leave of their notes."""
        phones, held = held_places(phrase)
        is_drawn_out = [
            it.name in VOWELS or (it.name in HUMMED and not it.is_strong) for it in phones
        ]
        inner = fitted_edges(phrase, held, lengths_s, is_drawn_out, CONSONANT_SHARE)
        breath_s = self.voice.breathes * inhale_s(phrase, *inner[[0, -1]] / FRAME_RATE)
        first = max(0, inner[0] - (round(breath_s * FRAME_RATE) or MARGIN_FRAMES[0]))
        end = inner[-1] + MARGIN_FRAMES[1]
        edges = np.array([first, *inner, end + (first - end) % STRIDE]) - first
        starts = np.maximum(np.rint(phrase.note_starts_s * FRAME_RATE) - first, edges[held[0] + 1])
        names = (BREATH if breath_s else SILENCE, *(phone.name for phone in phones), SILENCE)
        return int(first), Utterance(names, edges, held + 1, starts.astype(int), phrase.pitch)


def in_tune(sung: Utterance, pitch: np.ndarray) -> np.ndarray:
    """The singer's slides and scoops, moved so that each note's vowel centres on the note."""
    is_held = np.isin(sung.frame_phonemes, sung.held)
    spans = [slice(*span) for span in pairwise([*sung.note_starts, sung.edges[-1]])]
    for _ in range(N_TUNINGS):
        errors = [
            np.median(pitch[span][is_held[span]]) - wanted if is_held[span].any() else 0
            for span, wanted in zip(spans, sung.note_pitch, strict=True)
        ]
        pitch = pitch - rounded(np.array(errors, float)[sung.frame_notes])
    return pitch


def frames_of(pitch: np.ndarray, envelope_db: np.ndarray, periodicity: np.ndarray) -> Frames:
    """From features as analysis gives them, with a fade at both ends."""
    voicing = np.clip((periodicity[:, :1] - VOICED_FROM) / (FULL_AT[0] - VOICED_FROM), 0, 1)
    share = voicing * np.clip(periodicity / FULL_AT, 0, 1) * FULL_PERIODICITY
    from_end = np.minimum(np.arange(len(pitch)), np.arange(len(pitch))[::-1]) + 0.5
    fade_db = 20 * np.log10(np.minimum(from_end / FADE_FRAMES, 1), dtype=np.float32)
    return Frames(hertz_of(pitch), envelope_db + fade_db[:, None], share.astype(np.float32))
