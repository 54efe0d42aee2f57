SELECT piece_id,
       unnest(key_time_us) / 1e6 AS time_s,
       unnest(key_sharps) AS sharps,
       unnest(key_is_minor) = 1 AS is_minor
FROM readable_contents
