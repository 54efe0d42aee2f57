"""Musical analysis of notes: beats, harmony, bars and form. It needs no lake."""
