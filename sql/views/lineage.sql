-- Every piece that went into every artifact. A checkpoint learns from the train part alone,
-- and a harmoniser from those pieces of it that it lists.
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
          FROM artifact_log WHERE kind != 'harmonizer')
    JOIN split_log USING (name, version) WHERE part != 'excluded'
    UNION
    SELECT artifact_id, unnest(piece_ids), if(kind = 'prompt', 'prompt', 'train') FROM artifact_log
)
SELECT DISTINCT artifact_id, kind, location, is_present, piece_id, part
FROM artifacts JOIN ancestry USING (artifact_id) JOIN sources USING (ancestor_id)
WHERE kind != 'prompt' AND (artifact_id = ancestor_id OR part IN ('train', 'prompt'))
