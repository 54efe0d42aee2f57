"""Make the starter checkpoint that ships, or its shards alone.

    python benchmarks/cadence_starter.py CORPORA WORK [--shards-only]

The other CADENCE benchmarks read WORK/piano, and the batch in the docs reads WORK/lake.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from notelake.catalog.families import dedup
from notelake.catalog.splits import split
from notelake.features.analyze import analyze
from notelake.features.shard_writer import write_shards
from notelake.inference.piano.player import STARTER
from notelake.ingest.run import ingest
from notelake.support.provenance import made_from
from notelake.support.store import store_at
from notelake.training.checkpoints import (
    Checkpoint,
    read_checkpoint,
    weights_sha256,
    write_checkpoint,
)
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


def ship(run):
    """In float16, and with no path of the machine that made it."""

    def portable(provenance):
        return replace(provenance, lake=None, parents=[*map(portable, provenance.parents)])

    trained = read_checkpoint(run)
    weights = {name: array.astype(np.float16) for name, array in trained.weights.items()}
    details = trained.provenance.details | {"sha256": weights_sha256(weights)}
    provenance = made_from("checkpoint", portable(trained.provenance).parents, details)
    write_checkpoint(store_at(STARTER), Checkpoint(weights, trained.model, provenance))
    shutil.copy(Path(run) / "metrics.jsonl", STARTER)  # for the curves in a report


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
        ship(run)
