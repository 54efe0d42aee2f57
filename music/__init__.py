"""The shared musical vocabulary and its file formats."""
