-- The beats of annotations and lead sheets, on the clock of the file.
SELECT piece_id, try_cast(fields[1] AS DOUBLE) AS time_s,
       CASE role WHEN 'asap_beats' THEN fields[3] LIKE 'db%'
                 ELSE try_cast(fields[3] AS DOUBLE) = 1 END AS is_downbeat,
       'annotation' AS source
FROM annotation_lines
WHERE role IN ('asap_beats', 'pop909_beat_midi') AND time_s IS NOT NULL
UNION ALL
SELECT piece_id, unnest(beat_time_us) / 1e6, unnest(beat_is_downbeat), 'score'
FROM readable_contents
UNION ALL
-- Where the beats that were given mark no bars, downbeats are found among them.
SELECT piece_id, start_s, value = 1 OR (NOT has_bars AND is_found IS TRUE), source
FROM (SELECT *, bool_or(value = 1) OVER (PARTITION BY piece_id) AS has_bars FROM labels
      WHERE kind = 'beats' AND source = 'annotation')
LEFT JOIN (SELECT piece_id, start_s, true AS is_found FROM labels WHERE kind = 'downbeats') USING (piece_id, start_s)
