-- Outside files beside the pieces that they were linked to, the closest first.
WITH closest AS (
    FROM pairs QUALIFY row_number() OVER (PARTITION BY sha256, piece_id ORDER BY closeness) = 1
), named AS (
    SELECT piece_id, min(corpus || '/' || path) AS lake_file
    FROM files SEMI JOIN pairs USING (piece_id) GROUP BY piece_id
), placed AS (
    SELECT piece_id, string_agg(name || ': ' || part, ', ' ORDER BY name) AS splits
    FROM splits SEMI JOIN pairs USING (piece_id) GROUP BY piece_id
)
SELECT path,
       CASE WHEN coalesce(f.reason, c.reason) IS NOT NULL THEN 'unreadable: ' || coalesce(f.reason, c.reason)
            WHEN starts_with(sha256, piece_id) THEN 'same_bytes'
            WHEN kind = 'excerpt' AND NOT is_smaller THEN 'holds_excerpt'
            ELSE kind END AS kind,
       round(score::DOUBLE, 3) AS score, lake_file, piece_id, license_tier, splits
FROM outside_files f LEFT JOIN outside_contents c USING (sha256) LEFT JOIN closest USING (sha256)
LEFT JOIN named USING (piece_id) LEFT JOIN placed USING (piece_id) LEFT JOIN piece_tiers USING (piece_id)
ORDER BY path, starts_with(sha256, piece_id) DESC, closeness, score DESC, lake_file
