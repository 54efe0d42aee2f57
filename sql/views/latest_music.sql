-- The stored columns of each piece's latest analysis, unless it was purged.
FROM music_log
SEMI JOIN (SELECT piece_id, max(recorded_at) AS recorded_at FROM music_log GROUP BY piece_id)
    USING (piece_id, recorded_at)
WHERE meter IS NOT NULL
