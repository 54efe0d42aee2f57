"""The voice bank: some minutes of speech as vocoder frames, with the place of every phone."""

import io
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from ....features.voice.vocoder import (
    BANDS_HZ,
    FLOOR_DB,
    N_BANDS,
    PERIODICITY_HZ,
    level_db,
    product,
    with_air,
)
from ....support.arrays import read_arrays
from .phones import PHONES

BANK_PATH = Path(__file__).with_name("voice_bank.npz")
N_STORED_BANDS = int(np.sum(BANDS_HZ < 10_300))  # the speaker has nothing above
N_STORED_PERIODICITIES = 3
PERIODICITY_STEPS = 15
N_CEPSTRA = 16


@dataclass(frozen=True, eq=False)
class Bank:
    """A unit is one spoken phone. Units are in the order of speaking, with a pause between lines."""

    envelopes: np.ndarray  # (frames, N_STORED_BANDS) uint8, in dB above FLOOR_DB
    periodicities: np.ndarray  # (frames, N_STORED_PERIODICITIES) uint8, up to PERIODICITY_STEPS
    phone: np.ndarray  # (units,), its place in PHONES
    is_strong: np.ndarray  # (units,)
    edges: np.ndarray  # (units, 3): the first frame, the one to join or hold at, and the end
    oddness: np.ndarray  # (units,): how unlike the others of its phone, about 0 when typical

    def frames(self, at: np.ndarray | slice) -> np.ndarray:
        """Each row is an envelope of full width, then the periodicities."""
        stored = self.envelopes[at] + np.float32(FLOOR_DB)
        rows = np.zeros((len(stored), N_BANDS + len(PERIODICITY_HZ)), np.float32)
        rows[:, :N_BANDS] = with_air(stored)
        rows[:, N_BANDS:][:, :N_STORED_PERIODICITIES] = self.periodicities[at] / PERIODICITY_STEPS
        return rows

    @cached_property
    def units_of(self) -> dict[str, np.ndarray]:
        return {name: np.flatnonzero(self.phone == at) for at, name in enumerate(PHONES)}

    @cached_property
    def edge_cepstra(self) -> np.ndarray:
        """(units, 3, N_CEPSTRA): the sound at each of `edges`."""
        return cepstra(self.envelopes[np.minimum(self.edges, len(self.envelopes) - 1)])

    def to_bytes(self) -> bytes:
        changes = np.diff(self.envelopes, axis=0, prepend=np.uint8(0))  # they compress better
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **{**asdict(self), "envelopes": changes}, names=PHONES)
        return buffer.getvalue()


@cache
def typical_envelope(bank: Bank, phone: str) -> np.ndarray:
    """Where the phone is held, at a level of 0 dB."""
    held = bank.frames(bank.edges[bank.units_of[phone], 1])[:, :N_BANDS]
    held -= level_db(held)[:, None]
    # The mean of all would blur the formants, so take those that are most alike.
    distance = np.square(held - np.median(held, 0))[:, : N_BANDS // 2].sum(1)
    mean = held[np.argsort(distance, kind="stable")[: len(held) // 4 + 2]].mean(0)
    return mean - level_db(mean)


def cepstra(envelopes: np.ndarray) -> np.ndarray:
    """Scaled so that the distance between two is their root mean square difference in dB."""
    angles = np.outer(np.arange(N_STORED_BANDS) + 0.5, np.arange(N_CEPSTRA)) * np.pi
    basis = np.cos(angles / N_STORED_BANDS)
    basis /= np.linalg.norm(basis, axis=0) * N_STORED_BANDS**0.5
    return product(envelopes.astype(np.float32), basis.astype(np.float32))


@cache
def load_bank(path: Path = BANK_PATH) -> Bank:
    arrays = read_arrays(path)
    places = np.array([PHONES.index(name) for name in arrays.pop("names")])
    arrays["phone"] = places[arrays["phone"]]
    arrays["envelopes"] = np.cumsum(arrays["envelopes"], 0, np.uint8)
    return Bank(**arrays)
