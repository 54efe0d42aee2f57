-- What annotators and scores say of each of `asked_pieces`, as lists in order of time.
WITH its_beats AS (
    SELECT piece_id, list(time_s ORDER BY time_s) AS beats_time_s,
           list(is_downbeat ORDER BY time_s) AS beats_is_downbeat, min(source) AS beats_source
    FROM (SELECT piece_id, time_s, bool_or(is_downbeat IS TRUE) AS is_downbeat, min(source) AS source
          FROM given_beats SEMI JOIN asked_pieces USING (piece_id) GROUP BY ALL)
    GROUP BY piece_id
), spans AS (
    SELECT piece_id, kind, list(start_s ORDER BY start_s, text) AS start_s, list(end_s ORDER BY start_s, text) AS end_s,
           list(text ORDER BY start_s, text) AS text, min(source) AS source
    FROM (SELECT piece_id, 'chords' AS kind, start_s, end_s, label AS text, source FROM given_chords
          UNION ALL
          SELECT piece_id, kind, start_s, end_s, text, source FROM labels WHERE kind IN ('keys', 'phrases'))
    SEMI JOIN asked_pieces USING (piece_id)
    WHERE end_s > start_s AND text IS NOT NULL GROUP BY piece_id, kind
)
SELECT piece_id, beats_time_s, beats_is_downbeat, beats_source,
       c.start_s AS chords_start_s, c.end_s AS chords_end_s, c.text AS chords_text, c.source AS chords_source,
       k.start_s AS keys_start_s, k.end_s AS keys_end_s, k.text AS keys_text, k.source AS keys_source,
       p.start_s AS phrases_start_s, p.end_s AS phrases_end_s, p.text AS phrases_text, p.source AS phrases_source
FROM asked_pieces LEFT JOIN its_beats USING (piece_id)
LEFT JOIN (FROM spans WHERE kind = 'chords') c USING (piece_id)
LEFT JOIN (FROM spans WHERE kind = 'keys') k USING (piece_id)
LEFT JOIN (FROM spans WHERE kind = 'phrases') p USING (piece_id)
