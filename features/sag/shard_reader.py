"""SAG shards, opened for reading. It needs no lake."""

from pathlib import Path

from ...support.provenance import check_format
from ..shard_format import Shards, open_shards
from .conditions import VERSION


def open_sag_shards(location: str | Path) -> Shards:
    shards = open_shards(location, "sag")
    check_format(shards.manifest["conditions_version"], VERSION, f"{location} holds conditions")
    return shards
