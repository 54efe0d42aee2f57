"""A split of the lake into a harmoniser."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...catalog.lake import Lake, Snapshot
from ...music.song import ChordSpan, Song
from ...support.errors import NotelakeError
from ...support.progress import progress
from ...support.provenance import Provenance, made_from
from ..fitted_folder import Fit, fit_into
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

    def fit(snapshot: Snapshot, version: int) -> Fit:
        pieces = pieces_with_chords(snapshot, split, version)
        train = part_of(pieces, "train")
        if not train.num_rows:
            raise NotelakeError(
                f"No piece in the train part of {split} has chords. Ingest lead sheets, or MIDI files "
                "with timed chords in NAME.lab beside NAME.mid, and run `notelake split` again."
            )
        data, piece_ids = _fitted(snapshot, train, seed)
        unnamed = Harmonizer(weights_from(data), made_from("harmonizer", [], {}))
        details = {"n_unusable": train.num_rows - len(piece_ids)} | _scores(
            unnamed, snapshot, pieces
        )
        return Fit({WEIGHTS_FILE: data}, piece_ids, details)

    settings = {"seed": seed, "harmonizer_format": FORMAT}
    location, made = fit_into(lake, split, out, "harmonizer", settings, overwrite, fit)
    figures = (
        made.details[name] for name in ("n_unusable", "n_held_out", "agreement", "tonic_agreement")
    )
    return FittedHarmonizer(location, made, len(made.details["piece_ids"]), *figures)


def part_of(pieces: pa.Table, part: str) -> pa.Table:
    return pieces.filter(pc.field("part") == part)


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
