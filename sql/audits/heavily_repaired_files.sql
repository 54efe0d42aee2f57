-- advisory: A file is so damaged that its notes may be noise. A split leaves such pieces out.
SELECT files.corpus, path, piece_id, n_notes
FROM files JOIN pieces USING (piece_id)
WHERE is_heavily_repaired AND pieces.license_tier != 'blocked'
  AND piece_id NOT IN (SELECT piece_id FROM splits GROUP BY piece_id HAVING bool_and(part = 'excluded'))
