"""The manual's batch: the starter at two temperatures beside held-out humans, and held-out songs.

python benchmarks/batch.py CORPORA WORK

WORK is cadence_starter.py's. The batch goes into WORK/batch, and its figures are printed.
"""

import argparse
from itertools import islice
from pathlib import Path

from measure import NOTELAKE, measure
from song_sets import english_sheets

from notelake.inference.batch.folder import read_batch
from notelake.inference.report.comparison import comparisons
from notelake.support.tables import csv_bytes

# The whole test part: by default POP909 would be left out, since it keeps to a grid.
PIANO = "--split piano --where true --limit 10 --seconds 20 --bars 32"
SYSTEMS = "--temperature 0.9 --temperature 0.7"
STYLES = ("piano ballad", "pop", "bossa nova")
LONGEST_SONG_S = 50  # Whisper is slow


def write_songs(corpora, table):
    sheets = english_sheets(corpora, "held-out")
    short = (path for path, song in sheets if song.timeline.end_s <= LONGEST_SONG_S)
    chosen = zip(islice(short, len(STYLES)), STYLES, strict=True)
    rows = (["song", path, style, path.stem.replace("_", " ")] for path, style in chosen)
    table.write_bytes(csv_bytes([["task", "prompt", "style", "title"], *rows]))


def print_figures(folder):
    batch = read_batch(folder)
    for comparison in comparisons(batch):
        systems = comparison["systems"]
        print(f"\n| {comparison['task']} |", *(f"{batch.systems[i].name} |" for i in systems))
        for name, row in comparison["cuts"][""]["rows"].items():
            print(f"| {name} |", *(f"{cell(row['means'].get(i))} |" for i in systems))


def cell(estimate):
    if estimate is None or estimate.low is None:
        return f"{estimate.mean:.2f}" if estimate else ""
    return f"{estimate.mean:.2f} ({estimate.low:.2f} to {estimate.high:.2f}; {estimate.n})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    lake, songs, out = (options.work / name for name in ("lake", "songs.csv", "batch"))
    if not songs.exists():
        write_songs(options.corpora.resolve(), songs)
    title = "The starter and the song pipeline"
    command = (
        "batch",
        lake,
        songs,
        *PIANO.split(),
        *SYSTEMS.split(),
        "--title",
        title,
        "--out",
        out,
    )
    print(measure(NOTELAKE, *command, quiet=False))
    print_figures(out)
