-- What makes a sung melody of each of `asked_pieces`. Only annotated beats and keys are taken, so
-- that no fitted analyser has a part in it. TeleMelody's sixteenths keep to no bars.
WITH its_beats AS (
    SELECT piece_id, list(time_s ORDER BY time_s) AS beats_s,
           list(is_downbeat IS TRUE ORDER BY time_s) AS is_downbeat
    FROM given_beats SEMI JOIN asked_pieces USING (piece_id)
    WHERE source = 'annotation' GROUP BY piece_id
), its_key AS (
    SELECT piece_id, any_value(text) AS key FROM labels SEMI JOIN asked_pieces USING (piece_id)
    WHERE kind = 'keys' AND source = 'annotation' GROUP BY piece_id HAVING count(DISTINCT text) = 1
)
SELECT piece_id, about, kind, original, track_name, lyrics IS NOT NULL AS has_lyrics, beats_s,
       is_downbeat, key, piece_id IN (SELECT piece_id FROM files WHERE layout = 'telemelody' AND piece_id IS NOT NULL) AS is_free
FROM readable_contents JOIN asked_pieces USING (piece_id)
LEFT JOIN its_beats USING (piece_id) LEFT JOIN its_key USING (piece_id)
ORDER BY piece_id
