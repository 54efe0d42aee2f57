SELECT piece_id,
       unnest(tempo_time_us) / 1e6 AS time_s,
       6e7 / unnest(tempo_us_per_quarter) AS quarters_per_minute
FROM readable_contents
