"""Singing as data: the vocoder, phonemes, phrases and voice shards."""
