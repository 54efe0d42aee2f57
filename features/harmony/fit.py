"""A split of the lake into a harmoniser."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...catalog.artifacts import register, split_checksum, terms_of
from ...catalog.audits import refuse_if_blocking, run_audits
from ...catalog.families import up_to_date
from ...catalog.lake import Lake, Snapshot, open_lake
from ...catalog.splits import existing_version
from ...music.song import ChordSpan, Song
from ...support import provenance as origins
from ...support.errors import NotelakeError
from ...support.output_folder import claim
from ...support.progress import progress
from ...support.provenance import Provenance, digest, most_restricted
from ...support.store import Store, store_at
from .agreement import agreement
from .corpus import pieces_with_chords, songs_of
from .harmonizing import FORMAT, WEIGHTS_FILE, Harmonizer, harmonize, weights_bytes, weights_from
from .learning import learned_weights
from .lessons import counted_tables, lesson_of
from .unsung import tonic_chord

MAX_SCORED_SONGS = 300


@dataclass(frozen=True)
class FittedHarmonizer:
    location: str
    provenance: Provenance
    n_songs: int
    n_unusable: int  # pieces with chords, but with no melody or bars
    n_held_out: int  # songs of the validation part that were scored
    agreement: float | None  # their mean, without their keys
    tonic_agreement: float | None  # of always playing the tonic


def fit_harmonizer(
    lake: Lake | str | Path,
    out: str | Path,
    split: str = "main",
    seed: int = 0,
    overwrite: bool = False,
) -> FittedHarmonizer:
    """Learn from the train part's pieces that have chords, if the blocking audits pass."""
    lake = open_lake(lake)
    snapshot = up_to_date(lake)
    version = existing_version(snapshot, split)
    refuse_if_blocking(run_audits(snapshot, blocking_only=True), split)
    pieces = pieces_with_chords(snapshot, split, version)
    train = part_of(pieces, "train")
    if not train.num_rows:
        raise NotelakeError(
            f"No piece in the train part of {split} has chords. Ingest lead sheets, or MIDI files "
            "with timed chords in NAME.lab beside NAME.mid, and run `notelake split` again."
        )
    tier = most_restricted(train["license_tier"].to_pylist())
    terms = terms_of(snapshot, train.select(["piece_id"]))
    about = {"split": split, "split_version": version, "seed": seed, "harmonizer_format": FORMAT}
    about["split_checksum"] = split_checksum(snapshot, split, version)
    job = {"kind": "harmonizer", "license_tier": tier, "terms": digest(terms)}
    store = store_at(out)
    claim(store, about | job | {"annotations": _annotations_checksum(snapshot, train)}, overwrite)

    if not _is_whole(store):
        store.delete(origins.FILE_NAME)
        data, piece_ids = _fitted(snapshot, train, seed)
        store.write(WEIGHTS_FILE, data)
        details = about | {"checksums": {WEIGHTS_FILE: hashlib.sha256(data).hexdigest()}}
        made = Provenance(digest(details), "harmonizer", tier, lake.store.location, **terms)
        details |= _scores(Harmonizer(weights_from(data), made), snapshot, pieces)
        # Last, since it marks the folder as finished.
        origins.write_provenance(store, replace(made, details=details | {"piece_ids": piece_ids}))
    made = register(lake, store.location)
    n_songs = len(made.details["piece_ids"])
    scores = (made.details[name] for name in ("n_held_out", "agreement", "tonic_agreement"))
    return FittedHarmonizer(store.location, made, n_songs, train.num_rows - n_songs, *scores)


def part_of(pieces: pa.Table, part: str) -> pa.Table:
    return pieces.filter(pc.field("part") == part)


def _annotations_checksum(snapshot: Snapshot, pieces: pa.Table) -> str | None:
    """Chords can be corrected without any change to the split."""
    query = (
        "SELECT md5(string_agg(piece_id || sha256, '' ORDER BY piece_id, sha256)) "
        "FROM other_files SEMI JOIN used_pieces USING (piece_id)"
    )
    return snapshot.query(query, used_pieces=pieces)[0][0].as_py()


def _is_whole(store: Store) -> bool:
    return (
        store.exists(origins.FILE_NAME)
        and store.sha256(WEIGHTS_FILE)
        == origins.read_provenance(store).details["checksums"][WEIGHTS_FILE]
    )


def _usable(label: str, snapshot: Snapshot, pieces: pa.Table) -> Iterator[tuple[str, Song]]:
    with progress(label, pieces.num_rows) as advance:
        for piece_id, song in songs_of(snapshot, pieces):
            advance()
            if song:
                yield piece_id, song


def _fitted(snapshot: Snapshot, train: pa.Table, seed: int) -> tuple[bytes, list[str]]:
    random = np.random.default_rng(abs(seed))
    songs = _usable("Reading songs", snapshot, train)
    by_id = {piece_id: lesson_of(song, random) for piece_id, song in songs}
    if not by_id:
        raise NotelakeError("No piece that has chords also has a melody of two bars or more.")
    lessons = list(by_id.values())
    return weights_bytes(counted_tables(lessons) | learned_weights(lessons, random)), list(by_id)


def _scores(harmonizer: Harmonizer, snapshot: Snapshot, pieces: pa.Table) -> dict[str, Any]:
    held_out, scores = part_of(pieces, "validation").slice(0, MAX_SCORED_SONGS), []
    for _, song in _usable("Scoring held-out songs", snapshot, held_out):
        found = harmonize(replace(song, keys=(), chords=()), harmonizer)
        tonic = ChordSpan(0, song.timeline.end_q, tonic_chord(found.key_at(0)))
        if (score := agreement(song, found.chords)) is not None:
            scores.append((score, agreement(song, [tonic])))
    means = np.mean(scores, axis=0).round(4).tolist() if scores else [None, None]
    return {"n_held_out": len(scores), "agreement": means[0], "tonic_agreement": means[1]}
