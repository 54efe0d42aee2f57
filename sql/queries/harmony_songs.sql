-- What makes a song of each of `asked_pieces`. A MIDI file comes whole, since its words and track
-- names tell which track is the melody; a lead sheet's notes are its melody.
WITH its_beats AS (
    SELECT piece_id, list(time_s ORDER BY time_s) AS beats_s,
           list(is_downbeat IS TRUE ORDER BY time_s) AS is_downbeat
    FROM beats SEMI JOIN asked_pieces USING (piece_id) GROUP BY piece_id
), its_chords AS (
    SELECT piece_id, list(start_s ORDER BY start_s, end_s) AS starts_s,
           list(end_s ORDER BY start_s, end_s) AS ends_s, list(label ORDER BY start_s, end_s) AS labels
    FROM chords SEMI JOIN asked_pieces USING (piece_id)
    WHERE end_s IS NOT NULL AND label IS NOT NULL GROUP BY piece_id
)
SELECT piece_id, beats_s, is_downbeat, starts_s, ends_s, labels, key_time_us,
       list_transform(key_sharps, lambda sharps, i: [sharps, key_is_minor[i]]) AS keys,
       if(beat_time_us IS NULL, original, NULL) AS midi,
       if(beat_time_us IS NULL, NULL, note_onset_us) AS onset_us,
       if(beat_time_us IS NULL, NULL, note_duration_us) AS duration_us,
       if(beat_time_us IS NULL, NULL, note_pitch) AS pitch
FROM readable_contents JOIN its_chords USING (piece_id) LEFT JOIN its_beats USING (piece_id)
ORDER BY piece_id
