"""What a user would assemble today: symusic, MidiTok REMI, datasketch and webdataset in a pool.

Usage: python benchmarks/peer_build.py OUT SOURCE...
"""

import hashlib
import os
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import symusic
import webdataset
from datasketch import MinHash, MinHashLSH
from miditok import REMI, TokenizerConfig
from scipy.cluster.hierarchy import DisjointSet

INTERVALS_PER_SHINGLE = 6


@cache
def remi() -> REMI:
    """MidiTok's defaults, with all tracks in one stream as a model needs them."""
    return REMI(TokenizerConfig(use_programs=True))


def shingles(score) -> set[bytes]:
    found = set()
    for track in score.tracks:
        if not track.is_drum:
            notes = track.notes.numpy()
            pitches = notes["pitch"][np.lexsort((-notes["pitch"], notes["time"]))]
            steps = np.diff(pitches).astype(np.int8).tobytes()
            starts = range(len(steps) - INTERVALS_PER_SHINGLE + 1)
            found.update(steps[i : i + INTERVALS_PER_SHINGLE] for i in starts)
    return found


def process(path: Path):
    data = path.read_bytes()
    try:
        score = symusic.Score.from_midi(data)
        sketch = MinHash(num_perm=128)
        sketch.update_batch(shingles(score))
        tokens = np.array(remi().encode(score).ids, np.uint16)
    except Exception:
        return None
    return hashlib.sha256(data).hexdigest(), sketch, tokens


def main(out: Path, sources: list[Path]) -> None:
    paths = sorted(path for source in sources for path in source.rglob("*.mid"))
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        pieces = {row[0]: row[1:] for row in pool.map(process, paths, chunksize=16) if row}

    index, families = MinHashLSH(threshold=0.5, num_perm=128), DisjointSet(pieces)
    for key, (sketch, _) in pieces.items():
        for other in index.query(sketch):
            families.merge(key, other)
        index.insert(key, sketch)

    chance = random.Random(0)
    parts = {"train": [], "validation": [], "test": []}
    for family in families.subsets():
        parts[chance.choices(list(parts), (90, 5, 5))[0]].extend(family)

    out.mkdir(parents=True)
    for part, keys in parts.items():
        chance.shuffle(keys)
        with webdataset.ShardWriter(str(out / f"{part}-%06d.tar"), verbose=0) as writer:
            for key in keys:
                writer.write({"__key__": key, "tokens.npy": pieces[key][1]})
    print(f"{len(pieces)} pieces of {len(paths)} files")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(source) for source in sys.argv[2:]])
