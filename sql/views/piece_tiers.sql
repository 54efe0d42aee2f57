-- The most restricted tier declared for a piece or any copy of it; an undeclared copy changes
-- nothing. An excerpt can restrict the piece that holds it, and the reverse, but never free it.
WITH ranked AS NOT MATERIALIZED (
    SELECT piece_id, corpus,
           CASE license_tier WHEN 'open' THEN 1 WHEN 'research' THEN 2 WHEN 'blocked' THEN 3 ELSE 0 END AS rank,
           CASE quality_tier WHEN 'gold' THEN 1 WHEN 'silver' THEN 2 WHEN 'bronze' THEN 3 END AS quality
    FROM files WHERE piece_id IS NOT NULL
), declared AS (
    SELECT piece_id, max(rank) AS rank, min(quality) AS quality, min(corpus) AS corpus
    FROM ranked GROUP BY piece_id
), inherited AS (
    SELECT piece_id,
           greatest(max(max(rank)) OVER (PARTITION BY copy_set_id),
                    max(max(rank) FILTER (rank > 1)) OVER (PARTITION BY rights_group_id)) AS rank
    FROM ranked JOIN family_rows USING (piece_id) WHERE rights_group_id IS NOT NULL
    GROUP BY piece_id, copy_set_id, rights_group_id
), of_source AS (
    -- A render is bound by its source, and never the reverse.
    SELECT renders.piece_id, max(greatest(declared.rank, inherited.rank)) AS rank
    FROM renders JOIN declared ON declared.piece_id = rendered_from
    LEFT JOIN inherited ON inherited.piece_id = rendered_from GROUP BY ALL
), of_render AS (
    -- So are the copies and excerpts of a render.
    SELECT theirs.piece_id, max(rank) AS rank
    FROM of_source JOIN family_rows ours USING (piece_id)
    JOIN family_rows theirs USING (rights_group_id) WHERE rank > 1 GROUP BY ALL
)
SELECT piece_id,
       CASE greatest(declared.rank, inherited.rank, of_source.rank, of_render.rank)
           WHEN 0 THEN 'unknown' WHEN 1 THEN 'open' WHEN 2 THEN 'research' ELSE 'blocked'
       END AS license_tier,
       CASE quality WHEN 1 THEN 'gold' WHEN 2 THEN 'silver' WHEN 3 THEN 'bronze' END AS declared_quality_tier,
       corpus
FROM declared LEFT JOIN inherited USING (piece_id) LEFT JOIN of_source USING (piece_id)
LEFT JOIN of_render USING (piece_id)
