"""`notelake build` on the three corpora, and on ten times as much.

Usage: python benchmarks/ten_times.py CORPORA

Nine more sets are made by shuffling the twelve pitch classes and changing the tempo. Each keeps
the corpora's layouts, annotations and families, and is no copy of another set. They lose their text.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import smf
from measure import CORPORA, NOTELAKE, measure

from notelake.music.midi_reader import read_midi
from notelake.music.piece import DRUM_CHANNEL, Piece, select
from notelake.support.errors import NotelakeError

N_SETS = 10


def varied(piece: Piece, number: int) -> bytes:
    classes, us_per_ms = np.random.default_rng(number).permutation(12), 950 + 10 * number
    tracks = []
    for track, (_, channel, program) in enumerate(
        zip(*(c.tolist() for c in piece.tracks), strict=True)
    ):
        onset_us, duration_us, pitch, velocity, _ = select(piece.notes, piece.notes.track == track)
        if channel != DRUM_CHANNEL:
            pitch = np.minimum(127, pitch - pitch % 12 + classes[pitch % 12])
        onset_ms = onset_us // us_per_ms
        end_ms = onset_ms + np.maximum(1, duration_us // us_per_ms)
        tracks.append(smf.note_track(onset_ms, end_ms, pitch, velocity, channel, program))
    time_us, controller, value, channel = piece.pedals
    return smf.file(
        [*tracks, smf.track(time_us // us_per_ms, 0xB0 | channel.astype(int), controller, value)]
    )


def write_sets(corpora: Path, folder: Path) -> None:
    for number in range(N_SETS):
        for name in CORPORA:
            shutil.copytree(corpora / name, folder / f"set{number}" / name)
    for path in (path for name in CORPORA for path in (corpora / name).rglob("*.mid")):
        try:
            piece = read_midi(path)
        except NotelakeError:
            continue
        for number in range(1, N_SETS):
            (folder / f"set{number}" / path.relative_to(corpora)).write_bytes(varied(piece, number))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        write_sets(Path(sys.argv[1]), scratch / "sets")
        costs = []
        for run, source in enumerate(["sets/set0", "sets/set0", "sets"]):  # the first warms up
            costs.append(
                measure(NOTELAKE, "build", scratch / f"lake{run}", scratch / source, quiet=run < 2)
            )
        print(
            f"once: {costs[1]}\nten times: {costs[2]}\nratio: {costs[2].seconds / costs[1].seconds:.1f}"
        )
