-- The `chosen` pieces of one part of a split, shuffled by $salt, with one of each family before any second.
SELECT piece_id, family_id, sha256, medium, path, coalesce(concat_ws(': ', composer, title).nullif(''), parse_filename(path, true)) AS title
FROM splits
SEMI JOIN chosen USING (piece_id)
JOIN (SELECT piece_id, sha256, medium FROM pieces
      WHERE medium IN ('midi', 'sheet') AND license_tier != 'blocked' AND NOT is_heavily_repaired) USING (piece_id)
JOIN (SELECT piece_id, min(path) AS path, min(composer) AS composer, min(title) AS title
      FROM files GROUP BY piece_id) USING (piece_id)
LEFT JOIN families USING (piece_id)
WHERE name = $split AND part = $part
ORDER BY row_number() OVER (PARTITION BY family_id ORDER BY md5($salt || piece_id)),
         md5($salt || coalesce(family_id::VARCHAR, piece_id))
