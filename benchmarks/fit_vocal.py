"""Fit the weights of the analysers of solo singing. It takes about 15 minutes of one core.

Usage: python benchmarks/fit_vocal.py CORPORA

It replaces features/audio/data/vocal.safetensors.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from vocal_sets import TUNES, pjs_singing, synthetic_singing

from notelake.features.audio.vocal_network import RHYTHM, SYLLABLES, WEIGHTS_PATH
from notelake.training.vocal_fitting import fit
from notelake.training.vocal_rhythm import rhythm_batch
from notelake.training.vocal_syllables import frames_of, syllable_batch

PJS_VARIANTS, SYLLABLE_STEPS, RHYTHM_STEPS, SEED = 8, 2500, 9000, 0

if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    corpora, rng = Path(sys.argv[1]).resolve(), np.random.default_rng(SEED)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    singing = (list(pjs_singing(corpora)) * PJS_VARIANTS, synthetic_singing(corpora, rng))
    frames = [frames_of(takes, rng) for takes in singing]
    tunes = [(list(read(corpora, "fitting")), share) for read, share in TUNES.values()]
    weights = fit(SYLLABLES, partial(syllable_batch, frames), SYLLABLE_STEPS, SEED)
    weights |= fit(RHYTHM, partial(rhythm_batch, tunes), RHYTHM_STEPS, SEED)
    save_file({name: each.astype(np.float16) for name, each in weights.items()}, WEIGHTS_PATH)
