-- Recordings with phonemes, each with its singer and any MIDI file of the same performance and terms.
WITH labelled AS (
    SELECT piece_id, md5(list(items ORDER BY kind)::VARCHAR) AS labels
    FROM label_sets SEMI JOIN asked_pieces USING (piece_id)
    WHERE kind IN ('phonemes', 'vocal_notes') AND source = 'annotation'
    GROUP BY piece_id HAVING bool_or(kind = 'phonemes')
), scores AS (
    SELECT recorded.piece_id, arg_max(played.piece_id, (played.recorded_at, played.path)) AS score_id
    FROM files recorded JOIN files played USING (corpus, recording_id, license_tier)
    JOIN contents ON contents.piece_id = played.piece_id
    WHERE kind = 'midi' AND played.license IS NOT DISTINCT FROM recorded.license
    GROUP BY ALL
), singers AS (
    SELECT piece_id, coalesce(min(performer), min(corpus)) AS singer FROM files GROUP BY piece_id
)
SELECT piece_id, singer, labels, score_id, original AS manifest
FROM labelled JOIN singers USING (piece_id) JOIN contents USING (piece_id) LEFT JOIN scores USING (piece_id)
ORDER BY piece_id
