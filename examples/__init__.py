"""Synthetic example corpora, for the demo and the tests."""
