"""`notelake build` beside the peer stack, EPC beside MidiTok, and the time of `--help`.

Usage: python benchmarks/build_speed.py CORPORA
"""

import shutil
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import symusic
from measure import CORPORA, NOTELAKE, measure
from peer_build import remi

from notelake.features.epc.encoder import encode
from notelake.features.epc.performance import performance_of
from notelake.music.midi_reader import read_midi

N_RUNS = 5


def whole_builds(sources: list[Path], scratch: Path) -> None:
    def ours():
        cost = measure(
            NOTELAKE, "build", scratch / "ours/lake", *sources, "--out", scratch / "ours/shards"
        )
        shutil.rmtree(scratch / "ours")
        return cost

    ours()  # warms the compiled code and the file cache
    costs = sorted((ours() for _ in range(N_RUNS)), key=lambda cost: cost.seconds)
    median = costs[N_RUNS // 2]
    print(f"notelake build: {median} (median; {costs[0].seconds:.2f} to {costs[-1].seconds:.2f} s)")
    peer = measure(
        sys.executable, Path(__file__).with_name("peer_build.py"), scratch / "peer", *sources
    )
    print(f"peer stack:     {peer}\nratio:          {peer.seconds / median.seconds:.1f}")


def encoding(source: Path) -> None:
    """One core, from parsed files to token ids, one call per file on both sides."""
    pieces, scores = [], []
    for path in sorted(source.rglob("*.mid"))[::10]:
        with suppress(RuntimeError):  # symusic refuses some files
            scores.append(symusic.Score(path))
            pieces.append(read_midi(path))
    n_notes, speeds = sum(len(piece.notes.pitch) for piece in pieces), []
    for inputs, tokenize in (
        (pieces, lambda p: encode(performance_of(p))),
        (scores, remi().encode),
    ):
        tokenize(inputs[0])
        started = time.perf_counter()
        for item in inputs:
            tokenize(item)
        speeds.append(n_notes / (time.perf_counter() - started))
    print(
        f"{source.name}: EPC {speeds[0]:,.0f} notes/s, MidiTok REMI {speeds[1]:,.0f}, "
        f"ratio {speeds[0] / speeds[1]:.0f}"
    )


if __name__ == "__main__":
    corpora = [Path(sys.argv[1]) / name for name in CORPORA]
    with tempfile.TemporaryDirectory() as folder:
        whole_builds(corpora, Path(folder))
    for corpus in corpora:
        encoding(corpus)
    print(
        f"notelake --help: {statistics.median(measure(NOTELAKE, '--help').seconds for _ in range(9)):.2f} s"
    )
