"""One pass of the listener over a recording, from which beats, chords and keys are all read."""

from dataclasses import dataclass

import numpy as np

from .network import CONTEXT_STEPS, DATA, Logits, forward, network_inputs, weights_in
from .spectra import FRAMES_PER_STEP, Spectra, spectra_of

WEIGHTS_PATH = DATA / "listener.safetensors"
STEPS_AT_ONCE = 1500
AUDIBLE_LEVEL = 0.01  # 40 dB below the loud passages


@dataclass(frozen=True)
class Hearing:
    logits: Logits
    level: np.ndarray  # of each frame, relative to the loud passages
    seconds: float

    @property
    def is_audible(self) -> np.ndarray:
        return self.level > AUDIBLE_LEVEL

    @property
    def is_step_audible(self) -> np.ndarray:
        return np.asarray(self.is_audible.reshape(-1, FRAMES_PER_STEP).any(axis=1))


def hear(audio: np.ndarray, rate: int) -> Hearing:
    """Audio is (samples,) or (samples, channels), at any rate and level."""
    return hearing_of(spectra_of(audio, rate))


def hearing_of(spectra: Spectra) -> Hearing:
    margin = CONTEXT_STEPS * FRAMES_PER_STEP
    bands = np.pad(spectra.bands, ((margin, margin), (0, 0)))
    pitches = np.pad(spectra.pitches, ((CONTEXT_STEPS, CONTEXT_STEPS), (0, 0)))
    parts = []
    for start in range(0, len(spectra.pitches), STEPS_AT_ONCE):
        end = start + STEPS_AT_ONCE + 2 * CONTEXT_STEPS
        frames = slice(start * FRAMES_PER_STEP, end * FRAMES_PER_STEP)
        inputs = network_inputs(bands[frames], pitches[start:end])
        beat, downbeat, *harmony = forward(weights_in(WEIGHTS_PATH), *inputs)
        harmony = [each[CONTEXT_STEPS:-CONTEXT_STEPS] for each in harmony]
        parts.append([beat[margin:-margin], downbeat[margin:-margin], *harmony])
    logits = Logits(*(np.concatenate(each, dtype=float) for each in zip(*parts, strict=True)))
    return Hearing(logits, spectra.level, spectra.seconds)
