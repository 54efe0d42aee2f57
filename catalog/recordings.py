"""Recordings in the lake. Each file is kept whole in `audio/`, under its SHA-256, and a recording's
content is the list of its files with their roles: a mix, stems, or both."""

import json
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..support.errors import NotelakeError
from ..support.store import Store
from . import audio_prints

AUDIO_FOLDER = "audio"
MIX, VOCAL, BACKING = "mix", "vocal", "backing"
MIN_SECONDS, MAX_STEM_DIFFERENCE_S = 1.0, 2.0


class Part(NamedTuple):
    role: str
    sha256: str


def manifest_of(parts: Iterable[Part]) -> bytes:
    """Names play no part, so a renamed folder is the same recording."""
    return json.dumps({"recording": sorted(parts)}).encode()


def parts_of(manifest: bytes) -> list[Part]:
    return [Part(*part) for part in json.loads(manifest)["recording"]]


def separated_name(piece_id: str, role: str) -> str:
    return f"{AUDIO_FOLDER}/{piece_id}.{role}.flac"


def summed(store: Store, parts: Iterable[Part], rate: int, n_channels: int = 1) -> np.ndarray:
    """As (samples, channels); empty if there are no parts."""
    from ..music.audio import read_audio  # a lake of MIDI files need not load it

    total = np.zeros((0, n_channels), np.float32)
    for part in parts:
        if not store.exists(name := f"{AUDIO_FOLDER}/{part.sha256}"):
            raise NotelakeError("purged")
        audio = read_audio(store.read(name), rate, n_channels=n_channels)
        if len(total) and abs(len(total) - len(audio)) > MAX_STEM_DIFFERENCE_S * rate:
            raise NotelakeError("stems of different lengths")
        total, audio = sorted((total, audio), key=len, reverse=True)
        total[: len(audio)] += audio
    return total


def recording_columns(store: Store, manifest: bytes) -> dict[str, object]:
    """What the `contents` table says of a recording, or why it is refused."""
    parts = parts_of(manifest)
    stems = [part for part in parts if part.role != MIX]
    try:
        whole = summed(store, stems or parts, audio_prints.RATE)[:, 0]
    except NotelakeError as error:
        return {"reason": str(error).removeprefix("The audio ").partition(":")[0].rstrip(".")}
    words, seconds = audio_prints.audio_print(whole), len(whole) / audio_prints.RATE
    if seconds < MIN_SECONDS or not words.any():
        return {"reason": "silent" if seconds >= MIN_SECONDS else "shorter than a second"}
    return {
        "reason": None,
        "kind": "stems" if stems else "mix",
        "seconds": seconds,
        "audio_print": words.tobytes(),
    }
