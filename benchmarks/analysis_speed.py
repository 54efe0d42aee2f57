"""Notes a second of the whole analysis: from the notes alone on one core, and as a command.

python benchmarks/analysis_speed.py CORPORA WORK
"""

import shutil
import sys
import time
from pathlib import Path

from measure import CORPORA, NOTELAKE, measure
from threadpoolctl import threadpool_limits

from notelake.catalog.lake import open_lake
from notelake.features.analysis.stored import row_of
from notelake.features.analysis.whole import analyze_piece
from notelake.music.midi_reader import read_midi

if __name__ == "__main__":
    corpora, work = map(Path, sys.argv[1:])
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

    shutil.rmtree(lake := work / "analysis-lake", ignore_errors=True)
    measure(NOTELAKE, "ingest", lake, *(corpora / name for name in CORPORA))
    n_notes = open_lake(lake).sql("SELECT sum(n_notes) FROM pieces")[0][0]
    first, again = (measure(NOTELAKE, "analyze", lake) for _ in range(2))
    print(f"analyze, {n_notes} notes: {first}; again: {again}")
    measure(NOTELAKE, "split", lake)
    print(f"shards with plans: {measure(NOTELAKE, 'shards', lake)}")
