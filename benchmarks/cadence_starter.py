"""Make the starter checkpoint that ships, or its shards alone.

    python benchmarks/cadence_starter.py CORPORA WORK [--shards-only]

The other CADENCE benchmarks read WORK/piano, and the batch in the docs reads WORK/lake.
"""

import argparse
import shutil
from pathlib import Path

from shipping import ship_weights

from notelake.catalog.families import dedup
from notelake.catalog.splits import split
from notelake.features.analyze import analyze
from notelake.features.shard_writer import write_shards
from notelake.inference.piano.player import STARTER
from notelake.ingest.run import ingest
from notelake.training.run import train

# POP909-CL has no pedalling, so it only helps to tie a song's versions together.
SOURCES = ("asap", "pop909_cl", "pop909", "pop909_structure")
PERFORMANCES = "(corpus = 'pop909' AND quality_tier = 'silver') OR quality_tier = 'gold'"
# ASAP has three times POP909's notes, in a quarter of the works.
SETTINGS = {"gold_weight": 0.35, "silver_weight": 1, "join_share": 0.15, "edge_share": 0.2}
SETTINGS |= {"reconstruction_share": 0.05}


def make_shards(corpora, work):
    for name in SOURCES:
        ingest(work / "lake", corpora / name)
    dedup(work / "lake")
    analyze(work / "lake")
    split(work / "lake", name="piano", where=PERFORMANCES)
    write_shards(work / "lake", "piano", out=work / "piano")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--shards-only", action="store_true")
    options = parser.parse_args()
    if not (options.work / "piano" / "manifest.json").exists():
        make_shards(options.corpora, options.work)
    if not options.shards_only:
        run = options.work / "starter"
        train(options.work / "piano", "cadence-3m", run, 2800, batch_size=4, settings=SETTINGS)
        ship_weights(run, STARTER / "model.safetensors")
        shutil.copy(run / "metrics.jsonl", STARTER)  # for the curves in a report
