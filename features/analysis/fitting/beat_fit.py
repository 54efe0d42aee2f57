"""A split of the lake into the weights that track beats and bars."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....catalog.families import up_to_date
from ....catalog.lake import Lake, open_lake
from ....catalog.splits import existing_version
from ....music.piece import Piece
from ....support.errors import NotelakeError
from ....support.store import store_at
from ..beat_network import FORMAT, WEIGHTS_FILE, Weights
from ..beats import find_beats
from ..results import Beats
from .beat_corpus import FEWEST_BEATS, Known, known_pieces, lessons_of
from .beat_learning import COURSES, learned

ONSETS_PER_STEP = 100  # a small lake gets fewer steps, since more would only learn it by heart
FEWEST_STEPS = 30


class FittedBeats(NamedTuple):
    piece_ids: list[str]
    scores: dict[str, float]  # on the annotated pieces of the validation part, from the notes alone


def fit_beats(
    lake: Lake | str | Path, out: str | Path, split: str = "main", seed: int = 0
) -> FittedBeats:
    """Learn from the train part, and write WEIGHTS_FILE into the folder `out`."""
    snapshot = up_to_date(open_lake(lake))
    version = existing_version(snapshot, split)
    train = list(known_pieces(snapshot, split, version, "train"))
    if not train:
        raise NotelakeError(
            f"No MIDI file in the train part of {split} has {FEWEST_BEATS} known beats in bars. "
            "Ingest asap, pop909, quantised files, or files with NAME.beats.txt, and run "
            "`notelake split` again."
        )
    lessons, shares = lessons_of(train)
    most_steps = max(course.n_steps for course in COURSES.values())
    effort = min(sum(len(lesson.firsts) for lesson in lessons) / ONSETS_PER_STEP / most_steps, 1)
    weights: Weights = {}
    for network, course in COURSES.items():
        n_steps = max(round(effort * course.n_steps), FEWEST_STEPS)
        weights |= learned(network, lessons, shares, n_steps, abs(seed))
    store_at(out).write(WEIGHTS_FILE, weights_bytes(weights))

    held_out = [k for k in known_pieces(snapshot, split, version, "validation") if k.is_annotated]
    return FittedBeats([known.piece_id for known in train], _scores(held_out, weights))


def weights_bytes(weights: Weights) -> bytes:
    halved = {name: values.astype(np.float16) for name, values in weights.items()}
    np.savez_compressed(data := io.BytesIO(), allow_pickle=False, format=FORMAT, **halved)
    return data.getvalue()


def notes_alone(piece: Piece) -> Piece:
    """Without the file's tempos and meters."""
    blank = Piece(piece.notes)
    return replace(piece, tempos=blank.tempos, meters=blank.meters)


def f_measures(known: Known, found: Beats) -> tuple[float, float]:
    """Of beats and of downbeats, by mir_eval: within 70 ms, and after the first five seconds."""
    from mir_eval.beat import f_measure, trim_beats

    def score(given_s: np.ndarray, found_s: np.ndarray) -> float:
        given_s, found_s = trim_beats(given_s), trim_beats(found_s)
        if not (len(given_s) and len(found_s)):
            return float(len(given_s) == len(found_s))
        return float(f_measure(given_s, found_s))

    downbeats = score(known.beats_s[known.is_downbeat], found.time_s[found.is_downbeat])
    return score(known.beats_s, found.time_s), downbeats


def _scores(pieces: Sequence[Known], weights: Weights) -> dict[str, float]:
    if not pieces:
        return {}
    scores = [f_measures(k, find_beats(notes_alone(k.piece), weights)) for k in pieces]
    beat, downbeat = np.mean(scores, axis=0).round(4).tolist()
    return {"beat_f1": beat, "downbeat_f1": downbeat}
