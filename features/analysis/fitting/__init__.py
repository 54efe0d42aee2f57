"""Fitting the analyser's weights on the annotations of a lake."""
