"""A fitted harmoniser, and what it does for a song."""

import io
import zipfile
from dataclasses import dataclass, replace

import numpy as np

from ...music.keys import Key
from ...music.song import Song
from ...music.timeline import EPSILON_Q
from ...support.errors import NotelakeError
from ...support.provenance import Provenance, check_format, read_provenance
from ...support.store import Store
from .grid import grid_of
from .key_finding import Keys, keys_and_probabilities
from .network import Weights
from .spans import filled, gaps, joined
from .sung import with_sung_chords
from .unsung import with_unsung_chords

FORMAT = 1
WEIGHTS_FILE = "harmonizer.npz"
EARLY_Q = 0.125  # a played note may begin this long before its chord


@dataclass(frozen=True, eq=False)
class Harmonizer:
    weights: Weights
    provenance: Provenance


def weights_bytes(weights: Weights) -> bytes:
    small = {k: v.astype(np.float16) if v.dtype.kind == "f" else v for k, v in weights.items()}
    np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, format=FORMAT, **small)
    return buffer.getvalue()


def weights_from(data: bytes) -> Weights:
    with np.load(io.BytesIO(data), allow_pickle=False) as stored:
        return {k: v.astype(np.float32) if v.dtype.kind == "f" else v for k, v in stored.items()}


def read_harmonizer(store: Store) -> Harmonizer:
    if not store.exists(WEIGHTS_FILE):
        raise NotelakeError(
            f"{store.location} is not a harmoniser: it has no {WEIGHTS_FILE}. Give default, open, "
            "or a folder made by `notelake fit-harmonizer`."
        )
    try:
        weights = weights_from(store.read(WEIGHTS_FILE))
        found = int(weights["format"])
    except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise NotelakeError(f"{store.location}/{WEIGHTS_FILE} is damaged. Fit it again.") from error
    check_format(found, FORMAT, f"{store.location} is a harmoniser")
    return Harmonizer(weights, read_provenance(store))


def needs_harmonizer(song: Song) -> bool:
    """Whether any note begins where no chord is given. A pickup before the first chord needs none."""
    timeline, starts_q = song.timeline, song.melody.start_q + EARLY_Q
    if song.chords and len(starts_q):
        bar_start_q, bar_end_q = timeline.bar_starts_q[timeline.bar_at(starts_q[0]) :][:2]
        if (
            starts_q[0] > bar_start_q + 2 * EARLY_Q
            and song.chords[0].start_q < bar_end_q + EPSILON_Q
        ):
            starts_q = starts_q[starts_q >= min(bar_end_q, song.chords[0].start_q)]
    return any(
        ((starts_q >= start_q + EARLY_Q - EPSILON_Q) & (starts_q < end_q + EARLY_Q * is_last)).any()
        for start_q, end_q in gaps(song.chords, timeline.end_q)
        for is_last in [end_q == timeline.end_q]
    )


def key_probabilities(song: Song, harmonizer: Harmonizer | None) -> dict[Key, float]:
    """Of the key that lasts longest. `song.keys` is only a hint."""
    return keys_and_probabilities(song, _weights_for(song, harmonizer))[1]


def find_keys(song: Song, harmonizer: Harmonizer | None) -> Keys:
    """Each key with its start, which is a bar line. `song.keys` is only a hint."""
    return keys_and_probabilities(song, _weights_for(song, harmonizer))[0]


def harmonize(song: Song, harmonizer: Harmonizer | None) -> Song:
    """The song with keys, and with chords from end to end. Those that it had are not touched."""
    weights, grid = _weights_for(song, harmonizer), grid_of(song)
    song = replace(song, keys=song.keys or keys_and_probabilities(song, weights)[0])
    sung = with_sung_chords(song, grid, weights) if weights else song
    own = set(song.chords)
    return filled(song, joined(s for s in with_unsung_chords(sung, grid).chords if s not in own))


def _weights_for(song: Song, harmonizer: Harmonizer | None) -> Weights | None:
    """None when the writer's chords are enough, so that nothing fitted has a part in the song."""
    if not needs_harmonizer(song):
        return None
    if harmonizer is None:
        raise NotelakeError("Some sung bars have no chords. Give chords for them, or a harmoniser.")
    return harmonizer.weights
