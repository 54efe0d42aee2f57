-- Shard sets, checkpoints and generations, with the tier that they had when they were made.
SELECT artifact_id, kind, location, license_tier, split_name, split_version, parent_ids,
       provenance::JSON AS provenance, recorded_at
FROM artifact_log
