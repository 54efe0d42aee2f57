-- The phonemes that are sung in a recording, as its labels spell them.
SELECT piece_id, start_s, end_s, text AS phoneme FROM labels WHERE kind = 'phonemes'
