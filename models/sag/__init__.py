"""MIDI-SAG's accompanist: Stable Audio's diffusion transformer, adapted to follow a score."""
