-- Those of `asked_pieces` that still have notes, each under its first path, with today's terms.
-- `inputs` names all that decides a piece's entry in an index of quotations.
SELECT piece_id, title, files.corpus || '/' || path AS path, license, piece_tiers.license_tier, n_notes,
       contents.parser_version || coalesce('/' || latest_music.inputs, '') AS inputs
FROM contents SEMI JOIN asked_pieces USING (piece_id)
JOIN files USING (piece_id) JOIN piece_tiers USING (piece_id) LEFT JOIN latest_music USING (piece_id)
WHERE contents.reason IS NULL AND kind IN ('midi', 'sheet')
QUALIFY row_number() OVER (
    PARTITION BY piece_id
    ORDER BY files.license_tier != piece_tiers.license_tier, license IS NULL, files.corpus, path
) = 1
ORDER BY piece_id
