-- advisory: A shard file is missing, or differs from what was written. After deleting shards, run `notelake register --deleted`.
-- `stored_shard_files` is made for this audit, by reading the files.
SELECT location, name, CASE WHEN found_sha256 IS NULL THEN 'missing' ELSE 'altered' END AS problem
FROM stored_shard_files WHERE found_sha256 IS DISTINCT FROM sha256
