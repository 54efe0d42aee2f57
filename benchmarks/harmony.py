"""The harmoniser on songs that it has not seen.

    python benchmarks/harmony.py CORPORA WORK [--part test] [--ship]

builds a lake of POP909 and OpenEWLD in WORK, and scores the shipped harmonisers on one part of its
split. `--ship` first fits them again. The songs that song_sets.py holds out are in no part.
"""

import argparse
import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from song_sets import in_part, lead_sheets

from notelake.catalog.lake import open_lake
from notelake.catalog.splits import split
from notelake.features.harmony.agreement import agreement
from notelake.features.harmony.corpus import pieces_with_chords, songs_of
from notelake.features.harmony.fit import fit_harmonizer, part_of
from notelake.features.harmony.grid import major_tonic
from notelake.features.harmony.harmonizing import WEIGHTS_FILE
from notelake.features.harmony.unsung import tonic_chord
from notelake.inference.song import harmonizer as stage
from notelake.ingest.run import ingest
from notelake.music.keys import parse_key
from notelake.music.song import ChordSpan
from notelake.music.timeline import Timeline
from notelake.support.provenance import write_provenance
from notelake.support.store import store_at

RATIOS = (84, 7, 9)


def build(corpora, lake):
    """The split `open` is the open pieces of `default`, in the same parts."""
    ingest(lake, corpora / "pop909", corpora / "openewld")
    numbers = in_part((p.parent.name for p in corpora.glob("pop909/**/beat_midi.txt")), "tuning")
    paths = [f"POP909/{number}/{number}.mid" for number in numbers]
    paths += [
        p.relative_to(corpora / "openewld").as_posix() for p in lead_sheets(corpora, "tuning")
    ]
    split(lake, "default", RATIOS, where=f"path IN ({listed(paths)})")
    train = open_lake(lake).sql(
        "SELECT piece_id FROM splits WHERE name = 'default' AND part = 'train'"
    )
    split(lake, "open", (1, 0, 0), "open", f"piece_id IN ({listed(train[0].to_pylist())})")


def listed(texts):
    return ", ".join("'" + text.replace("'", "''") + "'" for text in sorted(texts))


def ship(lake, work):
    for name in stage.SHIPPED:
        fitted = fit_harmonizer(lake, work / name, name, overwrite=True)
        folder, made = stage.SHIPPED_FOLDER / name, fitted.provenance
        # It belongs to no user's lake, but a takedown there still finds its pieces by their ids.
        details = {key: value for key, value in made.details.items() if "split" not in key}
        write_provenance(store_at(folder), replace(made, lake=None, details=details))
        shutil.copy(work / name / WEIGHTS_FILE, folder)


def unseen_songs(corpora, lake, part):
    """By corpus: each song with its chords, and with the key that the corpus gives for it."""
    snapshot = open_lake(lake).snapshot()
    version = snapshot.query("SELECT max(version) FROM splits WHERE name = 'default'")[0][0].as_py()
    files = {row["piece_id"]: row for row in snapshot.query("FROM files").to_pylist()}
    found = {"pop909": [], "openewld": []}
    pieces = part_of(pieces_with_chords(snapshot, "default", version), part)
    # The split is made anew, so it is the weights' own record that says what they have seen.
    family_of = dict(
        zip(
            *snapshot.query("SELECT piece_id, family_id FROM families").to_pydict().values(),
            strict=True,
        )
    )
    seen = {
        family_of[each] for each in stage.load_harmonizer("default").provenance.details["piece_ids"]
    }
    for piece_id, song in songs_of(snapshot, pieces):
        if family_of[piece_id] in seen:
            continue
        corpus, path = files[piece_id]["corpus"], files[piece_id]["path"]
        if song and corpus == "pop909":
            lines = (corpora / corpus / path).with_name("key_audio.txt").read_text().splitlines()
            longest = max(map(str.split, lines), key=lambda row: float(row[1]) - float(row[0]))
            song = replace(song, keys=((0.0, parse_key(longest[2])),))
        found[corpus] += [song] * bool(song)
    return found


def with_bars_moved(song, n_beats):
    meters = song.timeline.meters
    return replace(song, timeline=Timeline(((n_beats, 4), *meters)) if n_beats else song.timeline)


def scores(song, harmonizer):
    bare, started = replace(song, keys=(), chords=()), time.process_time()
    found = stage.harmonize(bare, harmonizer)
    row = {"CPU s": time.process_time() - started, "majmin": agreement(song, found.chords)}
    for n_beats in (1, 2):
        moved = stage.harmonize(with_bars_moved(bare, n_beats), harmonizer)
        row[f"bars {n_beats} late"] = agreement(song, moved.chords)
    chances = stage.key_probabilities(bare, harmonizer)
    key = max(chances, key=chances.get)
    row["tonic"] = agreement(song, [ChordSpan(0, song.timeline.end_q, tonic_chord(key))])
    if song.keys:
        row["signature"] = major_tonic(key) == major_tonic(song.keys[0][1])
        row["key"] = key == song.keys[0][1]
    return row | {"confidence": chances[key]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--part", default="validation", choices=["validation", "test"])
    parser.add_argument("--ship", action="store_true")
    options = parser.parse_args()
    corpora, lake = options.corpora.resolve(), options.work / "lake"
    build(corpora, lake)
    if options.ship:
        ship(lake, options.work)
    for corpus, songs in unseen_songs(corpora, lake, options.part).items():
        for name in stage.SHIPPED:
            harmonizer = stage.load_harmonizer(name)
            rows = [scores(song, harmonizer) for song in songs]
            columns = {key: [r[key] for r in rows if r.get(key) is not None] for key in rows[0]}
            means = ", ".join(f"{key} {np.mean(values):.3f}" for key, values in columns.items())
            error = np.std(columns["majmin"]) / np.sqrt(len(songs))
            print(f"{corpus}, {len(songs)} songs, {name}: {means}")
            print(f"  standard error of majmin {error:.3f}, slowest {max(columns['CPU s']):.3f} s")


if __name__ == "__main__":
    main()
