-- One row per piece of a split, under the name of its most telling file: a declared one first.
SELECT piece_id, part, family_id, files.corpus, path, files.sha256, title, composer, performer,
       license, rights, credit, pieces.license_tier, pieces.quality_tier, seconds, n_notes
FROM split_log JOIN pieces USING (piece_id) JOIN families USING (piece_id) JOIN files USING (piece_id)
WHERE name = $name AND version = $version AND part != 'excluded'
QUALIFY row_number() OVER (PARTITION BY piece_id ORDER BY
    files.license_tier != pieces.license_tier, files.corpus, path) = 1
ORDER BY list_position(['train', 'validation', 'test'], part), files.corpus, path
