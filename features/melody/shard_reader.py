"""Melody shards, read whole. It needs no lake."""

from pathlib import Path

import numpy as np

from ...support.provenance import check_format
from ..shard_format import Shards, open_shards
from ..shard_samples import read_sample
from .lead import VERSION, Lead, lead_from
from .prints import records_in


def open_melody_shards(location: str | Path) -> Shards:
    shards = open_shards(location, "melody")
    check_format(shards.manifest["melody_version"], VERSION, f"{location} holds melodies")
    return shards


def read_leads(shards: Shards, part: str) -> list[Lead]:
    return [lead_from(read_sample(shards, int(row))[0]) for row in shards.rows_of(part)]


def read_prints(shards: Shards) -> list[np.ndarray]:
    """A record for each piece in the families of the train part."""
    samples = (read_sample(shards, int(row))[0] for row in shards.rows_of("train"))
    return [record for arrays in samples for record in records_in(arrays["prints"])]
