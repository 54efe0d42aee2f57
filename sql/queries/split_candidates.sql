-- Every piece, with what decides its part. `chosen` holds the ids that pass the user's condition.
WITH official AS (
    SELECT piece_id, max(list_position(['train', 'validation', 'test'], official_split)) - 1 AS part
    FROM files WHERE official_split IS NOT NULL GROUP BY piece_id
), earlier AS (
    SELECT piece_id, max(list_position(['train', 'validation', 'test'], part)) - 1 AS part,
           arg_max(reason, version) AS reason
    FROM split_log WHERE name = $name AND version >= $since_version GROUP BY piece_id
), judged AS (
    SELECT piece_id, family_id, copy_set_id, corpus, medium, seconds, quality_tier, n_notes, n_pedal_events,
           official.part AS official_part, earlier.part AS earlier_part,
           CASE WHEN license_tier = 'blocked' THEN 'blocked'
                WHEN earlier.reason IS NOT NULL THEN earlier.reason
                WHEN list_position($tiers, license_tier) > list_position($tiers, $max_tier)
                    THEN 'license tier'
                WHEN $has_condition AND piece_id NOT IN (SELECT piece_id FROM chosen) THEN 'condition'
                WHEN is_heavily_repaired THEN 'heavily repaired'
           END AS reason
    FROM pieces JOIN families USING (piece_id)
    LEFT JOIN official USING (piece_id) LEFT JOIN earlier USING (piece_id)
), ranked AS (
    SELECT piece_id, family_id, corpus, seconds, official_part, earlier_part,
           CASE WHEN reason IS NOT NULL THEN reason
                WHEN coalesce(official_part, 0) = 0 AND row_number() OVER (
                    PARTITION BY copy_set_id, reason IS NULL
                    ORDER BY coalesce(official_part, 0) DESC, earlier_part IS NULL, medium = 'mix',
                             list_position(['gold', 'silver', 'bronze'], quality_tier),
                             n_notes DESC, n_pedal_events DESC, piece_id
                ) > 1 THEN 'copy'
           END AS reason
    FROM judged
)
SELECT piece_id, family_id, seconds, reason, dense_rank() OVER (ORDER BY corpus) AS corpus,
       coalesce(official_part, -1) AS official_part, coalesce(earlier_part, -1) AS earlier_part,
       (md5_number($seed || ':' || family_id) >> 65)::BIGINT AS lot
FROM ranked ORDER BY piece_id
