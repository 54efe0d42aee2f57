-- A row for each split, render and artifact that holds any of `bound_pieces`.
WITH uses AS (
    SELECT 'split' AS kind, name || ', version ' || version AS name, part, piece_id, true AS is_present
    FROM split_log WHERE part != 'excluded'
    UNION ALL
    SELECT kind, coalesce(location, artifact_id), part, piece_id, is_present FROM lineage
    UNION ALL
    SELECT 'render', min(corpus || '/' || path), NULL, piece_id, piece_id IN (SELECT piece_id FROM readable_contents)
    FROM file_log SEMI JOIN (FROM bound_pieces WHERE held_as = 'a render') USING (piece_id) GROUP BY piece_id
)
SELECT kind, name, string_agg(DISTINCT part, ', ' ORDER BY part) AS part,
       string_agg(DISTINCT held_as, ', ' ORDER BY held_as DESC) AS held_as,
       count(DISTINCT piece_id) AS n_pieces, bool_or(is_present) AS is_present
FROM uses JOIN bound_pieces USING (piece_id)
GROUP BY kind, name
ORDER BY list_position(['render', 'split', 'shards', 'checkpoint', 'harmonizer', 'analyzer', 'batch', 'generation'], kind),
         kind, name
