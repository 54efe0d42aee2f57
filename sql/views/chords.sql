-- On the clock of the file, in Harte's syntax: those that are given, and for other pieces those found.
SELECT *, 1.0::FLOAT AS confidence FROM given_chords
UNION ALL
SELECT piece_id, unnest(chord_start_s), unnest(chord_end_s), unnest(chord_label), chords_source,
       unnest(chord_confidence)
FROM latest_music ANTI JOIN given_chords USING (piece_id)
UNION ALL
SELECT piece_id, start_s, end_s, text, source, NULL FROM labels WHERE kind = 'chords' AND source != 'annotation'
