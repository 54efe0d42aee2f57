-- A piece that several corpora hold counts for each.
SELECT held.corpus, license_tier, count(*) AS n_pieces, sum(seconds) / 3600 AS hours
FROM (SELECT DISTINCT corpus, piece_id FROM files) held JOIN pieces USING (piece_id)
GROUP BY held.corpus, license_tier
ORDER BY sum(sum(seconds)) OVER (PARTITION BY held.corpus) DESC, held.corpus,
         list_position(['open', 'research', 'unknown', 'blocked'], license_tier)
