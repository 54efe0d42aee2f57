"""EPC's records per note on whole corpora. tests/features/test_epc.py holds the other gates.

Usage: python benchmarks/epc_steps.py CORPORA
"""

import sys
from pathlib import Path

import numpy as np
from measure import CORPORA

from notelake.features.epc.contract import is_note
from notelake.features.epc.encoder import encode_batch
from notelake.music.midi_reader import read_many

if __name__ == "__main__":
    for name in CORPORA:
        paths = sorted((Path(sys.argv[1]) / name).rglob("*.mid"))
        batch = read_many([path.read_bytes() for path in paths]).batch
        tokens = np.concatenate(encode_batch(batch, np.arange(len(paths))))
        print(f"{name}: {len(tokens) / is_note(tokens).sum():.3f} records per note")
