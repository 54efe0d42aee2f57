-- From the corpora's annotations, on the clock of the MIDI file.
SELECT piece_id, try_cast(fields[1] AS DOUBLE) AS time_s,
       CASE role WHEN 'asap_beats' THEN fields[3] LIKE 'db%'
                 ELSE try_cast(fields[3] AS DOUBLE) = 1 END AS is_downbeat,
       'annotation' AS source
FROM annotation_lines
WHERE role IN ('asap_beats', 'pop909_beat_midi') AND time_s IS NOT NULL
