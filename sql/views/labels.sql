-- Every label in force, a row each. The views named after the kinds are easier to read.
SELECT piece_id, kind, source, label.start_s,
       CASE WHEN isinf(label.end_s) THEN seconds ELSE label.end_s END AS end_s, label.text, label.value
FROM (SELECT piece_id, kind, source, unnest(items) AS label FROM label_sets)
JOIN (SELECT piece_id, seconds FROM contents) USING (piece_id)
