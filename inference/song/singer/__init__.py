"""The default singer: speech, stretched and tuned to the notes."""
