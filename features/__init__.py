"""Catalog into shards: the EPC codec and the shard format."""
