-- On the clock of the file: those that are given, and for other pieces those that `analyze` found.
SELECT *, 1.0::FLOAT AS confidence, 1.0::FLOAT AS downbeat_confidence FROM given_beats
UNION ALL
SELECT piece_id, unnest(beat_time_s), unnest(beat_is_downbeat), beats_source,
       unnest(beat_confidence), unnest(beat_downbeat_confidence)
FROM latest_music ANTI JOIN given_beats USING (piece_id)
UNION ALL
SELECT piece_id, start_s, value = 1, source, NULL, NULL FROM labels WHERE kind = 'beats' AND source != 'annotation'
