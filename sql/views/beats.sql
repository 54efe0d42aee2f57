-- From the corpora's annotations and the bars of lead sheets, on the clock of the file.
SELECT piece_id, try_cast(fields[1] AS DOUBLE) AS time_s,
       CASE role WHEN 'asap_beats' THEN fields[3] LIKE 'db%'
                 ELSE try_cast(fields[3] AS DOUBLE) = 1 END AS is_downbeat,
       'annotation' AS source
FROM annotation_lines
WHERE role IN ('asap_beats', 'pop909_beat_midi') AND time_s IS NOT NULL
UNION ALL
SELECT piece_id, unnest(beat_time_us) / 1e6, unnest(beat_is_downbeat), 'score'
FROM readable_contents
