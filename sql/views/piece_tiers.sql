-- The most restricted tier declared for a piece or any copy of it; an undeclared copy changes
-- nothing. An excerpt can restrict the piece that holds it, and the reverse, but never free it.
WITH declared AS (
    SELECT piece_id,
           max(CASE license_tier WHEN 'open' THEN 1 WHEN 'research' THEN 2 WHEN 'blocked' THEN 3
                                 ELSE 0 END) AS rank,
           min(list_position(['gold', 'silver', 'bronze'], quality_tier)) AS quality,
           min(corpus) AS corpus
    FROM files WHERE piece_id IS NOT NULL GROUP BY piece_id
), grouped AS (
    SELECT piece_id, copy_set_id, rights_group_id FROM family_rows WHERE rights_group_id IS NOT NULL
), inherited AS (
    SELECT piece_id,
           max(rank) OVER (PARTITION BY copy_set_id) AS from_copies,
           max(rank) FILTER (rank > 1) OVER (PARTITION BY rights_group_id) AS from_excerpts
    FROM grouped JOIN declared USING (piece_id)
)
SELECT piece_id,
       ['unknown', 'open', 'research', 'blocked'][1 + greatest(rank, from_copies, from_excerpts)]
           AS license_tier,
       ['gold', 'silver', 'bronze'][coalesce(quality, 3)] AS declared_quality_tier,
       corpus
FROM declared LEFT JOIN inherited USING (piece_id)
