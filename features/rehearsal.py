"""A first build compiles its later stages on another core, since a process compiles one at a time.

That core calls their kernels on a toy piece, the last stage first, and leaves the result on disk.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from ..catalog.candidates import build_index, propose
from ..catalog.compare import compare
from ..catalog.fingerprint import N_VIEWS, SKETCH_SIZE
from ..music.piece import Notes, Piece, batch_of, columns
from ..support.kernel_cache import at_first_compilation
from ..support.parallel import N_CORES
from .epc.encoder import encode_batch

ANALYSIS = "--analysis"


@contextmanager
def rehearsing(with_analysis: bool) -> Iterator[None]:
    """Nothing is started unless a kernel turns out to need compiling."""
    command = [sys.executable, "-P", "-m", __name__, *[ANALYSIS] * with_analysis]

    def start() -> None:
        if N_CORES > 1:
            process = running.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            running.callback(process.kill)

    with ExitStack() as running, at_first_compilation(start):
        yield


def rehearse(with_analysis: bool) -> None:
    """The arrays have the types that a real build gives, or else its kernels would be others."""
    random, n = np.random.default_rng(0), 200
    onset_us, same = random.integers(100_000, 500_000, n).cumsum(), np.ones(n)
    pitch = random.integers(40, 80, n)
    piece = Piece(columns(Notes, onset_us, 300_000 * same, pitch, 80 * same, 0 * same))
    (tokens,) = encode_batch(batch_of([piece]), [0])
    if with_analysis:
        from .analysis.stored import row_of
        from .analysis.whole import analyze_piece
        from .epc.decoder import decode

        decode(tokens)
        row_of(analyze_piece(piece))
    rows, n_shingles = np.arange(2), np.ones((2, N_VIEWS), np.int32)
    compare(np.zeros(2, np.uint32), np.arange(3), n_shingles, rows[:1], rows[1:])
    sketches = np.zeros((2, SKETCH_SIZE), np.uint32)
    index = build_index(sketches, rows)
    propose(sketches, n_shingles.astype(np.int64), index, rows, rows, rows, 1)


if __name__ == "__main__":
    rehearse(ANALYSIS in sys.argv)
