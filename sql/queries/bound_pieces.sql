-- `asked_pieces`, and the pieces that a takedown of them also covers.
WITH copied AS (
    SELECT piece_id, 'itself' AS held_as FROM asked_pieces
    UNION ALL
    SELECT piece_id, 'a copy or excerpt' FROM family_rows ANTI JOIN asked_pieces USING (piece_id)
    WHERE rights_group_id IN (SELECT rights_group_id FROM family_rows SEMI JOIN asked_pieces USING (piece_id))
), rendered AS (
    SELECT piece_id FROM renders WHERE rendered_from IN (SELECT piece_id FROM copied)
)
FROM copied
UNION
SELECT piece_id, 'a render' FROM rendered
UNION
SELECT piece_id, 'a render' FROM family_rows
WHERE rights_group_id IN (SELECT rights_group_id FROM family_rows SEMI JOIN rendered USING (piece_id))
