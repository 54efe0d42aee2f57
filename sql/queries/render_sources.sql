-- The `chosen` pieces that have notes, shuffled: one of each copy set, preferring one with chords.
SELECT piece_id, license, rights, coalesce(credit, if(license IS NULL, NULL, files.corpus)) AS credit,
       title, composer, performer
FROM pieces SEMI JOIN chosen USING (piece_id) JOIN families USING (piece_id) JOIN files USING (piece_id)
WHERE medium IN ('midi', 'sheet') AND pieces.license_tier != 'blocked' AND NOT is_heavily_repaired
QUALIFY row_number() OVER (PARTITION BY copy_set_id ORDER BY
    piece_id NOT IN (SELECT piece_id FROM given_chords), files.license_tier != pieces.license_tier, piece_id, path) = 1
ORDER BY md5($seed || '/' || piece_id)
