-- The chords of annotations and lead sheets, on the clock of the file, in Harte's syntax.
SELECT piece_id, try_cast(fields[1] AS DOUBLE) AS start_s, try_cast(fields[2] AS DOUBLE) AS end_s,
       fields[3] AS label, 'annotation' AS source
FROM annotation_lines
WHERE role = 'pop909_chord_midi' AND start_s IS NOT NULL
UNION ALL
SELECT piece_id, unnest(chord_start_us) / 1e6, unnest(chord_end_us) / 1e6, unnest(chord_label), 'score'
FROM readable_contents
UNION ALL
SELECT piece_id, start_s, end_s, text, source FROM labels WHERE kind = 'chords' AND source = 'annotation'
