SELECT part, reason, license_tier, count(*) AS n_pieces, sum(seconds) / 3600 AS hours
FROM split_log JOIN pieces USING (piece_id)
WHERE name = $name AND version = $version
GROUP BY ALL ORDER BY n_pieces DESC, reason
