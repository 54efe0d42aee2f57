"""Notes a second of the whole analysis: from the notes alone, on one core.

python benchmarks/analysis_speed.py CORPORA
"""

import sys
import time
from pathlib import Path

from measure import CORPORA
from threadpoolctl import threadpool_limits

from notelake.features.analysis.stored import row_of
from notelake.features.analysis.whole import analyze_piece
from notelake.music.midi_reader import read_midi

if __name__ == "__main__":
    corpora = Path(sys.argv[1])
    for name in CORPORA:
        pieces = [
            read_midi(path)
            for path in sorted((corpora / name).rglob("*.mid"))[::5]
            if path.stat().st_size > 1000
        ]
        with threadpool_limits(1):
            for piece in pieces[:20]:
                analyze_piece(piece)
            started = time.process_time()
            for piece in pieces:
                row_of(analyze_piece(piece))
            seconds = time.process_time() - started
        print(
            f"{name}: {sum(len(piece.notes.pitch) for piece in pieces) / seconds:,.0f} notes a second"
        )
