"""The harmoniser's model, and fitting it from a lake."""
