"""A fitted harmoniser, and what it does for a song."""

import io
import zipfile
from dataclasses import dataclass, replace

import numpy as np

from ...music.keys import Key
from ...music.song import Song, joined
from ...music.timeline import EPSILON_Q
from ...support.arrays import read_arrays
from ...support.errors import NotelakeError
from ...support.provenance import Provenance, check_format, read_provenance
from ...support.store import Store
from .grid import grid_of
from .key_finding import Keys, keys_and_probabilities
from .network import Weights
from .spans import filled, is_open
from .sung import with_sung_chords
from .unsung import EARLY_Q, pickup_bars, with_unsung_chords

FORMAT = 1
WEIGHTS_FILE = "harmonizer.npz"


@dataclass(frozen=True, eq=False)
class Harmonizer:
    weights: Weights
    provenance: Provenance


def weights_bytes(weights: Weights) -> bytes:
    small = {k: v.astype(np.float16) if v.dtype.kind == "f" else v for k, v in weights.items()}
    np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, format=FORMAT, **small)
    return buffer.getvalue()


def weights_from(data: bytes) -> Weights:
    stored = read_arrays(io.BytesIO(data))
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
    """Whether any note begins where no chord is given. A pickup into a given chord needs none."""
    starts_q = song.melody.start_q
    is_bare = is_open(song, starts_q + EPSILON_Q)
    is_bare &= is_open(song, np.minimum(starts_q + EARLY_Q, song.timeline.end_q - EPSILON_Q))
    return not np.isin(song.timeline.bar_at(starts_q[is_bare]), pickup_bars(song)).all()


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
