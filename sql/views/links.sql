-- Why two pieces are related. In an excerpt link, piece_a is the excerpt.
SELECT * FROM link_rows
WHERE piece_a IN (SELECT piece_id FROM family_rows) AND piece_b IN (SELECT piece_id FROM family_rows)
