-- Every piece that went into every artifact. A checkpoint learns from the train part alone.
-- Harmonisers and SAG shards list their pieces; EPC shards hold all of their split that have notes.
WITH RECURSIVE ancestry(artifact_id, ancestor_id) AS (
    SELECT artifact_id, artifact_id FROM artifact_log
    UNION
    SELECT artifact_id, parent_id
    FROM ancestry
    JOIN (SELECT artifact_id AS ancestor_id, unnest(parent_ids) AS parent_id FROM artifact_log)
        USING (ancestor_id)
), sources AS (
    SELECT artifact_id AS ancestor_id, piece_id, part
    FROM (SELECT DISTINCT artifact_id, split_name AS name, split_version AS version
          FROM artifact_log WHERE len(piece_ids) = 0)
    JOIN split_log USING (name, version)
    ANTI JOIN (SELECT piece_id FROM contents WHERE kind IN ('mix', 'stems')) USING (piece_id)
    WHERE part != 'excluded'
    UNION
    SELECT artifact_id, piece_id,
           CASE WHEN kind IN ('prompt', 'generation') THEN 'prompt' WHEN kind = 'shards' THEN part ELSE 'train' END
    FROM (SELECT artifact_id, kind, split_name AS name, split_version AS version, unnest(piece_ids) AS piece_id
          FROM artifact_log)
    LEFT JOIN split_log USING (name, version, piece_id)
)
SELECT DISTINCT artifact_id, kind, location, is_present, piece_id, part
FROM artifacts JOIN ancestry USING (artifact_id) JOIN sources USING (ancestor_id)
WHERE kind != 'prompt' AND (artifact_id = ancestor_id OR part IN ('train', 'prompt'))
