"""Checkpoints into music."""
