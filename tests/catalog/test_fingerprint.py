from dataclasses import replace

import numpy as np
import pytest
from datasketch import MinHash
from lakes import rows
from midi_files import piano, random_piece

from notelake.catalog.fingerprint import fingerprint, shingle
from notelake.examples.corpus import altered
from notelake.music.piece import Tracks, batch_of, columns


def shingles_of(trace):
    hashes, places = np.empty(len(trace), np.uint32), np.empty(len(trace), np.int32)
    n_texture, n = shingle(trace, hashes, places)
    return set(hashes[:n_texture].tolist()), set(hashes[n_texture:n].tolist())


def datasketch_of(trace):
    values = []
    for shingles in shingles_of(trace):
        sketch = MinHash(num_perm=128, hashfunc=int, scheme="affine32")
        sketch.update_batch(list(shingles))
        values += sketch.hashvalues.tolist()
    return values


@pytest.mark.parametrize("n_notes", [1, 7, 200, 3000])
def test_the_stored_minhash_equals_datasketchs(add, lake, n_notes):
    add({"a.mid": (piece := random_piece(0, n_notes))})
    [(stored, *counts)] = rows(
        lake, "SELECT minhash, n_texture_shingles, n_melody_shingles FROM fingerprints"
    )
    trace = fingerprint(batch_of([piece])).traces
    assert np.frombuffer(stored, "<u4").tolist() == datasketch_of(trace)
    assert counts == [len(shingles) for shingles in shingles_of(trace)]


def test_on_real_files_too(real_build):
    for stored, trace in rows(
        real_build / "lake", "SELECT minhash, trace FROM contents WHERE piece_id < '02'"
    ):
        assert np.frombuffer(stored, "<u4").tolist() == datasketch_of(
            np.frombuffer(trace, np.uint32).copy()
        )


def test_a_texture_shingle_is_six_intervals():
    piece = random_piece(0, 3000)
    intervals = np.lib.stride_tricks.sliding_window_view(np.diff(piece.notes.pitch), 6)
    assert fingerprint(batch_of([piece])).n_shingles[0, 0] == len(np.unique(intervals, axis=0))


def test_key_and_tempo_change_no_sketch():
    prints = fingerprint(
        batch_of([random_piece(0), altered(random_piece(0), 5, 1.3), random_piece(1)])
    )
    assert np.array_equal(prints.sketches[0], prints.sketches[1])
    assert (prints.sketches[0] == prints.sketches[2]).mean() < 0.02


def test_the_texture_ignores_how_chords_are_rolled_or_divided_among_tracks():
    tops = random_piece(0, 50).notes.pitch
    together = piano(
        [(300 * i, 99, top - drop, 64) for i, top in enumerate(tops) for drop in (0, 5, 16)]
    )
    rolled = piano(
        [
            (300 * i + 30 - drop, 99, top - drop, 64)
            for i, top in enumerate(tops)
            for drop in (0, 5, 16)
        ]
    )
    hands = replace(
        rolled,
        notes=rolled.notes._replace(track=np.arange(150, dtype=np.int16) % 2),
        tracks=columns(Tracks, [0, 1], [0, 1], [0, 0]),
    )
    sketches = fingerprint(batch_of([together, hands])).sketches
    assert np.array_equal(sketches[0, :128], sketches[1, :128])
