"""Synthetic example corpora, and the demo that runs on them."""
