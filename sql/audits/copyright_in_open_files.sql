-- advisory: A file is declared open, but carries a copyright notice. Check who holds the rights.
SELECT files.corpus, path, piece_id, license, copyright
FROM files JOIN readable_contents USING (piece_id)
WHERE license_tier = 'open' AND copyright IS NOT NULL
  AND NOT regexp_matches(copyright, '^\W*(public domain|cc0|no rights reserved)\W*$', 'i')
