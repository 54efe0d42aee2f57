-- The recordings among `asked_pieces` that may be analysed, with what decides their analysis and,
-- as `inputs`, the digest of that when it was last done.
WITH given AS (
    SELECT piece_id, list(sha256 ORDER BY role, recorded_at) AS label_files
    FROM sidecar_log WHERE items IS NOT NULL GROUP BY piece_id
), declared AS (
    SELECT piece_id, list(DISTINCT metadata ORDER BY metadata) AS metadata
    FROM files WHERE metadata IS NOT NULL GROUP BY piece_id
), done AS (
    SELECT piece_id, inputs, source = 'refused' AND contains(items[1].text, 'Demucs') AS is_unseparated
    FROM label_sets WHERE kind = 'stems'
)
SELECT piece_id, sha256, kind, seconds, original AS manifest, label_files, metadata, inputs, is_unseparated
FROM contents SEMI JOIN asked_pieces USING (piece_id)
SEMI JOIN (FROM piece_tiers WHERE license_tier != 'blocked') USING (piece_id)
LEFT JOIN given USING (piece_id) LEFT JOIN declared USING (piece_id) LEFT JOIN done USING (piece_id)
WHERE reason IS NULL AND kind IN ('mix', 'stems')
ORDER BY piece_id
