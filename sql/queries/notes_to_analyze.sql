-- The pieces with notes that may be analysed. `inputs` names all that decides a piece's analysis:
-- the `$stamp` of the code and the weights, and its annotation files.
WITH annotations AS (
    SELECT piece_id, md5(string_agg(sha256, '' ORDER BY recorded_at, sha256)) AS checksum
    FROM sidecar_log WHERE piece_id IS NOT NULL GROUP BY piece_id
), wanted AS (
    SELECT piece_id, sha256, $stamp || coalesce('/' || checksum, '') AS inputs,
           checksum IS NOT NULL OR kind = 'sheet' AS is_annotated
    FROM contents SEMI JOIN (FROM piece_tiers WHERE license_tier != 'blocked') USING (piece_id)
    LEFT JOIN annotations USING (piece_id)
    WHERE reason IS NULL AND kind IN ('midi', 'sheet')
)
SELECT wanted.*, wanted.inputs IS DISTINCT FROM latest_music.inputs AS is_due
FROM wanted LEFT JOIN latest_music USING (piece_id) ORDER BY piece_id
