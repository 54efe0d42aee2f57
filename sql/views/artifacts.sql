-- Shard sets, checkpoints, harmonisers, generations and prompts, with the tier that they had when they were made.
-- One is no longer present once it is reported deleted, or another takes its location.
FROM (
    SELECT artifact_id, kind, location, license_tier, split_name, split_version, parent_ids,
           location IS NULL OR recorded_at = max(recorded_at) OVER (PARTITION BY location) AS is_present,
           provenance::JSON AS provenance, recorded_at
    FROM artifact_log
    QUALIFY row_number() OVER (PARTITION BY artifact_id, location ORDER BY recorded_at DESC) = 1
        -- One that was first known only as an ancestor may have been found since.
        AND (location IS NOT NULL OR count(location) OVER (PARTITION BY artifact_id) = 0)
) WHERE artifact_id IS NOT NULL
