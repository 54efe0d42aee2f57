-- From the corpora's annotations, on the clock of the MIDI file. Labels are in Harte's syntax.
SELECT piece_id, try_cast(fields[1] AS DOUBLE) AS start_s, try_cast(fields[2] AS DOUBLE) AS end_s,
       fields[3] AS label, 'annotation' AS source
FROM annotation_lines
WHERE role = 'pop909_chord_midi' AND start_s IS NOT NULL
