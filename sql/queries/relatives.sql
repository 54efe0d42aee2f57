-- Every piece in the families of `asked_pieces`, beside the least of those in its family.
SELECT song_id, piece_id
FROM (
    SELECT family_id, min(piece_id) AS song_id
    FROM families SEMI JOIN asked_pieces USING (piece_id) GROUP BY family_id
) JOIN families USING (family_id)
ORDER BY piece_id
