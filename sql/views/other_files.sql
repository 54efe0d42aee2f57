-- Every file seen that is not music. Annotations and indexes have a role, and keep their bytes.
SELECT corpus, path, role, piece_id, size_bytes, sha256, bytes, run_id, recorded_at
FROM sidecar_log
QUALIFY row_number() OVER (PARTITION BY corpus, path, piece_id ORDER BY recorded_at DESC) = 1
