"""The neural backing: MIDI-SAG's accompanist, over a whole song."""
