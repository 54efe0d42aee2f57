-- Each held-out file of `listed` that has family in an earlier part, beside the closest of those.
WITH placed AS (
    SELECT *, list_position(['train', 'validation', 'test'], part) AS rank
    FROM listed JOIN families USING (piece_id)
), both_ways AS (
    SELECT piece_a, piece_b, kind, score FROM links WHERE is_joined
    UNION ALL SELECT piece_b, piece_a, kind, score FROM links WHERE is_joined
    UNION ALL SELECT piece_id, piece_id, 'same_bytes', 1 FROM listed
), candidates AS (
    SELECT held.part, held.path, other.part AS other_part, other.path AS other_path, kind, score
    FROM placed held JOIN both_ways ON piece_a = held.piece_id
    JOIN placed other ON piece_b = other.piece_id AND other.rank < held.rank
    UNION ALL
    SELECT held.part, held.path, other.part, other.path, 'same_family', NULL
    FROM placed held
    JOIN (SELECT family_id, part, rank, min(path) AS path FROM placed GROUP BY ALL) other
        ON other.family_id = held.family_id AND other.rank < held.rank
)
SELECT * REPLACE (round(score::DOUBLE, 3) AS score) FROM candidates
QUALIFY row_number() OVER (PARTITION BY part, path ORDER BY
    list_position(['same_bytes', 'same_notes', 'copy', 'excerpt', 'relative'], kind), score DESC,
    other_part, other_path) = 1
ORDER BY part, path
