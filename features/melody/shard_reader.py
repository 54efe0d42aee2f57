"""Melody shards, read whole. It needs no lake."""

from pathlib import Path

from ...support.provenance import check_format
from ..sag.shard_reader import read_window
from ..shard_format import Shards, open_shards
from .lead import VERSION, Lead, lead_from


def open_melody_shards(location: str | Path) -> Shards:
    shards = open_shards(location, "melody")
    check_format(shards.manifest["melody_version"], VERSION, f"{location} holds melodies")
    return shards


def read_leads(shards: Shards, part: str) -> list[Lead]:
    return [lead_from(read_window(shards, int(row))[0]) for row in shards.rows_of(part)]
