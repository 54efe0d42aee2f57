"""Fitting the listener of `features/audio` on music that is rendered from labelled scores."""
