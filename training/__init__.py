"""Shards into checkpoints: one loop, and a small task per model."""
