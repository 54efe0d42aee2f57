"""Fit the weights of the audio analysers. It takes about 18 minutes of one core.

Usage: python benchmarks/fit_listener.py CORPORA FluidR3_GM.sf2

Needs the fluidsynth program. It replaces features/audio/data/listener.safetensors.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from listener_sets import SOURCES
from safetensors.numpy import save_file

from notelake.features.audio.hearing import WEIGHTS_PATH
from notelake.training.listener.fitting import fit, render_examples

N_EXAMPLES, STEPS, SEED = 6000, 6600, 0

if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    corpora, soundfont = (Path(argument).resolve() for argument in sys.argv[1:])
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    sources = [(list(read(corpora, "fitting")), share) for read, share in SOURCES.values()]
    weights = fit(render_examples(sources, N_EXAMPLES, soundfont, SEED), STEPS, SEED)
    save_file({name: each.astype(np.float16) for name, each in weights.items()}, WEIGHTS_PATH)
