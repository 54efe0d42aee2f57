"""Precision and recall of families from the notes alone, with all three corpora in one lake.

Usage: python benchmarks/families.py CORPORA [--tuning]

Works are halved by a hash of their name. Thresholds were chosen on the half that --tuning shows.
"""

import re
import sys
import tempfile
import unicodedata
import zlib
from pathlib import Path

import numpy as np
from measure import CORPORA

from notelake.catalog.families import dedup
from notelake.catalog.lake import open_lake
from notelake.examples.corpus import altered, excerpt
from notelake.ingest.run import ingest
from notelake.music.midi_reader import read_midi
from notelake.music.midi_writer import write_midi
from notelake.music.piece import DRUM_CHANNEL

EXCERPTS_PER_CORPUS = 200
PIECES = """
    SELECT files.corpus, path, title, composer, piece_id, family_id, rights_group_id
    FROM files JOIN family_rows USING (piece_id)
    QUALIFY row_number() OVER (PARTITION BY piece_id ORDER BY files.corpus, path) = 1
    ORDER BY piece_id
"""


def work_of(piece: dict) -> str:
    if piece["corpus"] == "asap":
        return piece["composer"] + re.sub("_repeat$", "", piece["title"].replace(" ", "_"))
    if piece["corpus"] == "pop909":
        return Path(piece["path"]).name[:3]
    title = unicodedata.normalize("NFKD", re.sub(r"(?<=.)\(.*?\)", "", piece["title"]))
    return re.sub("[^a-z0-9]", "", title.lower())


def score_pairs(pieces: list[dict]) -> None:
    """A false pair counts against the corpora of both its pieces."""
    corpus = np.array([piece["corpus"] for piece in pieces])
    family = np.unique([piece["family_id"] for piece in pieces], return_inverse=True)[1]
    work = np.unique([p["corpus"] + work_of(p) for p in pieces], return_inverse=True)[1]
    for name in CORPORA:
        mine = np.flatnonzero(corpus == name)
        found, true = family[mine, None] == family, work[mine, None] == work
        right, n_found, n_true = (pairs.sum() - len(mine) for pairs in (found & true, found, true))
        print(
            f"{name}: precision {right / n_found:.3f}, recall {right / n_true:.3f} ({n_true // 2:,} pairs)"
        )


def score_excerpts(pieces: list[dict], corpora: Path, scratch: Path) -> None:
    """Thirty seconds from a random pitched note on, transposed and 10% faster."""
    chance, sources = np.random.default_rng(0), {}
    for name in CORPORA:
        mine = [piece for piece in pieces if piece["corpus"] == name]
        for number in chance.permutation(len(mine))[:EXCERPTS_PER_CORPUS]:
            whole = read_midi(corpora / name / mine[number]["path"])
            onsets_s = (
                whole.notes.onset_us[whole.tracks.channel[whole.notes.track] != DRUM_CHANNEL] / 1e6
            )
            start_s = chance.choice(onsets_s[onsets_s <= max(onsets_s[0], onsets_s[-1] - 30)])
            part = altered(
                excerpt(whole, start_s, 30), chance.choice([-5, -3, -2, -1, 1, 2, 3, 5]), 1.1
            )
            write_midi(part, scratch / "excerpts" / f"{len(sources)}.mid")
            sources[f"{len(sources)}.mid"] = mine[number]
    ingest(scratch / "lake", scratch / "excerpts")
    dedup(scratch / "lake", notes_only=True)
    now = open_lake(scratch / "lake").sql(PIECES).to_pylist()
    by_id = {piece["piece_id"]: piece for piece in now}
    pairs = [(p, by_id[sources[p["path"]]["piece_id"]]) for p in now if p["corpus"] == "excerpts"]
    for name in (*CORPORA, None):
        chosen = [(part, whole) for part, whole in pairs if name in (None, whole["corpus"])]
        joined = np.mean([part["family_id"] == whole["family_id"] for part, whole in chosen])
        bound = np.mean(
            [None is not a["rights_group_id"] == b["rights_group_id"] for a, b in chosen]
        )
        print(
            f"excerpts of {name or 'all'}: {joined:.1%} joined to their source, {bound:.1%} share its tier"
        )


if __name__ == "__main__":
    corpora, half = Path(sys.argv[1]), 0 if "--tuning" in sys.argv else 1
    with tempfile.TemporaryDirectory() as folder:
        lake = Path(folder) / "lake"
        ingest(lake, *(corpora / name for name in CORPORA))
        print(dedup(lake, notes_only=True))
        everything = open_lake(lake).sql(PIECES).to_pylist()
        scored = [piece for piece in everything if zlib.crc32(work_of(piece).encode()) % 2 == half]
        score_pairs(scored)
        score_excerpts(scored, corpora, Path(folder))
