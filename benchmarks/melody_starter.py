"""Make the starter composer that ships, or its shards alone.

    python benchmarks/melody_starter.py CORPORA WORK [--shards-only]

benchmarks/melody.py reads WORK/lake and WORK/melody.
"""

import argparse
from pathlib import Path

from shipping import ship_weights

from notelake.catalog.splits import split
from notelake.features.shard_writer import write_shards
from notelake.inference.song.composer.loading import STARTER
from notelake.ingest.run import ingest
from notelake.training.run import train

SOURCES = ("telemelody", "lakh_clean", "pop909", "openewld")
# Of the songs without words, only POP909's final versions, which bring the rhythms of Mandarin pop.
SUNG = "length(lyrics) > 60 OR (corpus = 'pop909' AND quality_tier = 'silver')"
STEPS = 2237


def ingest_karaoke(corpora, work):
    paths = (path.relative_to(corpora / "karaoke") for path in (corpora / "karaoke").rglob("*.mid"))
    rows = "".join(
        f"{path.as_posix()}\tTegridy MIDI Dataset, Project Los Angeles\n" for path in paths
    )
    (work / "karaoke.tsv").write_text(f"path\tcredit\n{rows}")
    ingest(
        work / "lake", corpora / "karaoke", license="CC-BY-NC-SA-4.0", metadata=work / "karaoke.tsv"
    )


def make_split(work):
    return split(work / "lake", name="melody", ratios=(85, 5, 10), where=SUNG)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--shards-only", action="store_true")
    options = parser.parse_args()
    if not (options.work / "melody" / "manifest.json").exists():
        ingest(options.work / "lake", *(options.corpora / name for name in SOURCES))
        ingest_karaoke(options.corpora, options.work)
        make_split(options.work)
        write_shards(options.work / "lake", "melody", options.work / "melody", kind="melody")
    if not options.shards_only:
        train(options.work / "melody", "melody-1m", options.work / "starter", STEPS)
        ship_weights(options.work / "starter", STARTER / "model.safetensors")
