-- The notes that are sung in a recording.
SELECT piece_id, start_s AS onset_s, end_s - start_s AS duration_s, round(value)::INTEGER AS pitch, source
FROM labels WHERE kind = 'vocal_notes'
