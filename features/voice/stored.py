"""Takes in voice shards. Reading them needs no lake."""

from pathlib import Path

import numpy as np

from ...support.provenance import check_format
from ..shard_format import Shards, open_shards
from ..shard_samples import read_sample
from .takes import Take
from .utterance import VERSION, Arrays, Utterance
from .vocoder import FRAME_RATE

TIMES = ("edges", "held", "note_starts")
SOUND = ("envelope_db", "periodicity", "residual")


def arrays_of(take: Take) -> Arrays:
    arrays = {name: getattr(take.sung, name).astype("<i4") for name in TIMES}
    arrays |= {name: getattr(take, name).astype("<f2") for name in SOUND}
    return arrays | {"note_pitch": take.sung.note_pitch.astype("<f4")}


def read_take(shards: Shards, row: int) -> Take:
    arrays, about = read_sample(shards, row)
    times = (arrays[name].astype(int) for name in TIMES)
    sung = Utterance(tuple(about["phonemes"]), *times, note_pitch=arrays["note_pitch"])
    sound = (arrays[name].astype(np.float32) for name in SOUND)
    return Take(round(about["start_s"] * FRAME_RATE), sung, *sound)


def open_voice_shards(location: str | Path) -> Shards:
    shards = open_shards(location, "voice")
    check_version(shards.manifest["voice_version"], str(location))
    return shards


def check_version(found: int, name: str) -> None:
    check_format(found, VERSION, f"{name} holds a voice")
