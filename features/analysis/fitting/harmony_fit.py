"""A split of the lake into the weights that find chords, keys and form."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....catalog.families import up_to_date
from ....catalog.lake import Lake, open_lake
from ....catalog.splits import existing_version
from ....support.errors import NotelakeError
from ....support.store import store_at
from ...activations import softmax
from ..context_network import WEIGHTS_FILE, Weights, shipped_weights
from ..harmony import chord_scores, key_evidence
from ..harmony_frames import frames_of
from .harmony_corpus import Annotated, annotated_pieces
from .harmony_drills import drill
from .harmony_learning import learned_keys, learned_network, phrase_lengths
from .harmony_lessons import Lesson, chord_lesson, form_lesson, key_numbers
from .harmony_scores import scores_of

PARTS = ("chords", "keys", "phrases")
CHORD_VARIANTS, FORM_VARIANTS = 2, 5  # of each piece, beside the piece as it stands
CHORD_DRILLS, KEY_DRILLS = 0.8, 0.4  # for each piece


class FittedHarmonyAndForm(NamedTuple):
    piece_ids: list[str]  # with copies of the train part's pieces, where those have the labels
    scores: dict[str, float]  # on the validation part, with its annotated beats
    kept: list[str]  # those of PARTS that no piece has, whose weights are still the shipped ones


def fit_harmony_and_form(
    lake: Lake | str | Path, out: str | Path, split: str = "main", seed: int = 0
) -> FittedHarmonyAndForm:
    """Learn from the train part, and write WEIGHTS_FILE into the folder `out`."""
    snapshot = up_to_date(open_lake(lake))
    version = existing_version(snapshot, split)
    train = annotated_pieces(snapshot, split, version, "train")
    having = {part: [known for known in train if getattr(known, part)] for part in PARTS}
    kept = [part for part in PARTS if not having[part]]
    if len(kept) == len(PARTS):
        raise NotelakeError(
            f"No MIDI file in the train part of {split} has beats with chords, keys or phrases. "
            "Ingest pop909, pop909_cl and pop909_structure, or files with NAME.beats.txt and "
            "NAME.lab, and run `notelake split` again."
        )
    weights = dict(shipped_weights()) if kept else {}
    if having["chords"]:
        weights |= chord_weights(having["chords"], np.random.default_rng(abs(seed)))
    if having["keys"]:
        weights |= key_weights(having["keys"], weights, np.random.default_rng(abs(seed)))
    if having["phrases"]:
        weights |= form_weights(having["phrases"], np.random.default_rng(abs(seed)))
    np.savez_compressed(data := io.BytesIO(), allow_pickle=False, **weights)
    store_at(out).write(WEIGHTS_FILE, data.getvalue())

    held_out = annotated_pieces(snapshot, split, version, "validation")
    scores = scores_of(held_out, weights, lambda known: known.phrase_beats or known.beats)
    piece_ids = sorted({known.piece_id for pieces in having.values() for known in pieces})
    return FittedHarmonyAndForm(piece_ids, scores, kept)


def chord_weights(pieces: Sequence[Annotated], random: np.random.Generator) -> Weights:
    lessons = [
        chord_lesson(known, variant)
        for known in _with_drills(pieces, random, CHORD_DRILLS)
        for variant in (None, *[random] * CHORD_VARIANTS)
    ]
    return learned_network("chords", lessons, random)


def key_weights(
    pieces: Sequence[Annotated], weights: Weights, random: np.random.Generator
) -> Weights:
    """`weights` hold those for chords, which are evidence of keys."""

    def lesson(known: Annotated) -> Lesson:
        assert known.keys
        frames = frames_of(known.piece, known.beats)
        evidence = key_evidence(frames, softmax(chord_scores(frames, weights)))
        is_heard = ~frames.is_silent
        return Lesson(evidence[is_heard], key_numbers(known.keys, frames.edges_s)[is_heard])

    keyed = (known for known in _with_drills(pieces, random, KEY_DRILLS) if known.keys)
    return {"keys": learned_keys(map(lesson, keyed), random)}


def form_weights(pieces: Sequence[Annotated], random: np.random.Generator) -> Weights:
    lessons = [
        form_lesson(known, variant)
        for known in pieces
        for variant in (None, *[random] * FORM_VARIANTS)
    ]
    return learned_network("form", lessons, random) | {"phrase_lengths": phrase_lengths(lessons)}


def _with_drills(
    pieces: Sequence[Annotated], random: np.random.Generator, share: float
) -> list[Annotated]:
    return [*pieces, *(drill(random) for _ in range(round(share * len(pieces))))]
