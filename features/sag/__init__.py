"""What MIDI-SAG learns from: conditions, codecs and shards."""
