-- The splits and artifacts that hold `asked_pieces`, or their copies, excerpts and renders.
WITH copied AS (
    SELECT piece_id, 'itself' AS held_as FROM asked_pieces
    UNION ALL
    SELECT piece_id, 'a copy or excerpt' FROM family_rows ANTI JOIN asked_pieces USING (piece_id)
    WHERE rights_group_id IN (SELECT rights_group_id FROM family_rows SEMI JOIN asked_pieces USING (piece_id))
), bound AS (
    FROM copied
    UNION
    SELECT piece_id, 'a render' FROM renders WHERE rendered_from IN (SELECT piece_id FROM copied)
), uses AS (
    SELECT 'split' AS kind, name || ', version ' || version AS name, part, piece_id, true AS is_present
    FROM split_log WHERE part != 'excluded'
    UNION ALL
    SELECT kind, coalesce(location, artifact_id), part, piece_id, is_present FROM lineage
)
SELECT kind, name, part, held_as, count(DISTINCT piece_id) AS n_pieces, is_present
FROM uses JOIN bound USING (piece_id)
GROUP BY kind, name, part, held_as, is_present
ORDER BY list_position(['split', 'shards', 'checkpoint', 'harmonizer', 'analyzer', 'generation'], kind), name, part, held_as DESC
