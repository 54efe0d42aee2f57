-- For each piece and kind of label, the set in force: the latest given, or else the latest worked out.
WITH offered AS (
    SELECT piece_id, role AS kind, 'annotation' AS source, NULL AS inputs, items, recorded_at, path
    FROM sidecar_log WHERE items IS NOT NULL
    UNION ALL
    SELECT piece_id, kind, source, inputs, items, recorded_at, '' FROM analysis_log WHERE items IS NOT NULL
)
SELECT piece_id, kind, source, inputs, items FROM offered SEMI JOIN file_log USING (piece_id)
QUALIFY row_number() OVER (
    PARTITION BY piece_id, kind ORDER BY source = 'annotation' DESC, recorded_at DESC, path) = 1
