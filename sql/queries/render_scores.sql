-- The file, and the given beats and chords, of each of `asked_pieces`.
WITH its_beats AS (
    SELECT piece_id, list(time_s ORDER BY time_s) AS beats_s, list(is_downbeat ORDER BY time_s) AS is_downbeat
    FROM (SELECT piece_id, time_s, bool_or(is_downbeat IS TRUE) AS is_downbeat
          FROM given_beats SEMI JOIN asked_pieces USING (piece_id) GROUP BY ALL)
    GROUP BY piece_id
), its_chords AS (
    SELECT piece_id, list({start_s: start_s, end_s: end_s, label: label} ORDER BY start_s) AS spans
    FROM given_chords SEMI JOIN asked_pieces USING (piece_id) WHERE end_s > start_s GROUP BY piece_id
)
SELECT piece_id, kind, original, beats_s, is_downbeat, its_chords.spans
FROM contents SEMI JOIN asked_pieces USING (piece_id)
LEFT JOIN its_beats USING (piece_id) LEFT JOIN its_chords USING (piece_id)
