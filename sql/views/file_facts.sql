-- Each readable file with its piece, family and analysis: the columns that a --where condition can use.
FROM (SELECT * EXCLUDE (sha256, license_tier, quality_tier) FROM files)
JOIN (SELECT * EXCLUDE (corpus) FROM pieces) USING (piece_id)
LEFT JOIN families USING (piece_id)
LEFT JOIN analysis USING (piece_id)
