SELECT piece_id,
       unnest(meter_time_us) / 1e6 AS time_s,
       unnest(meter_numerator) AS numerator,
       unnest(meter_denominator) AS denominator
FROM readable_contents
