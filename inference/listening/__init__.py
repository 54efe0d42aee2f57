"""Blind listening tests: made from a batch, frozen, answered in a browser, and analysed."""
